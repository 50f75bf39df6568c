load("//configs:defs.bzl", "lce_py_library")

# For the tests. The benchmarks themselves run outside Bazel, through benchmarks/run.
lce_py_library(
    name = "benchmarks",
    srcs = glob(["*.py"]),
    visibility = [":__subpackages__"],
    deps = [
        "//larq_compute_engine:runtime",
        "//larq_compute_engine/mlir",
        "//larq_compute_engine/tflite/benchmark:python",
        "//tools:support",
    ],
)
