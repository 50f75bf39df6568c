load("//configs:defs.bzl", "lce_py_library")

lce_py_library(
    name = "helpers",
    testonly = True,
    srcs = glob(
        ["*.py"],
        exclude = ["*_test.py"],
    ),
    data = glob(["data/**"]),
    visibility = ["//larq_compute_engine:__subpackages__"],
    deps = [
        "//larq_compute_engine:runtime",
        "//larq_compute_engine/mlir",
    ],
)
