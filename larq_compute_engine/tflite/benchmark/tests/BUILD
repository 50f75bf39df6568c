load("//configs:defs.bzl", "lce_cc_test", "lce_py_test")

lce_cc_test(
    name = "timing_test",
    size = "small",
    srcs = ["timing_test.cc"],
    visibility = ["//larq_compute_engine/tests:__pkg__"],
    deps = ["//larq_compute_engine/tflite/benchmark"],
)

lce_py_test(
    name = "program_test",
    size = "small",
    srcs = ["program_test.py"],
    deps = [
        "//larq_compute_engine/tflite/benchmark:python",
        "//larq_compute_engine/tflite/runtime/tests:models",
    ],
)
