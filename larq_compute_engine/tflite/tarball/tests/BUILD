load("//configs:defs.bzl", "lce_py_test")

lce_py_test(
    name = "tarball_test",
    size = "small",
    srcs = ["tarball_test.py"],
    data = [
        "//:manual",
        "//larq_compute_engine/tflite/tarball",
    ],
    deps = ["//larq_compute_engine/tflite/runtime/tests:models"],
)
