load("//configs:defs.bzl", "lce_cc_binary", "lce_cc_library", "lce_py_library")

lce_cc_library(
    name = "benchmark",
    srcs = glob(
        ["*.cc"],
        exclude = ["main.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = [":__subpackages__"],
    deps = ["//larq_compute_engine/tflite/runtime"],
)

lce_cc_binary(
    name = "lce_benchmark_model",
    srcs = ["main.cc"],
    visibility = ["//visibility:public"],
    deps = [":benchmark"],
)

lce_py_library(
    name = "python",
    srcs = glob(["*.py"]),
    data = [":lce_benchmark_model"],
    visibility = [
        ":__subpackages__",
        "//benchmarks:__subpackages__",
        "//larq_compute_engine/cli:__subpackages__",
        "//larq_compute_engine/tflite/kernels/accelerate/tests:__pkg__",
    ],
    deps = ["//larq_compute_engine/tflite:init"],
)
