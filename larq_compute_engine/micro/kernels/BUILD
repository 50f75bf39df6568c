load("//configs:defs.bzl", "lce_cc_library")

# lce_micro_kernels compiles these against the user's TFLite Micro.
ADAPTER = [
    "micro_ops.cc",
    "micro_ops.h",
]

exports_files(ADAPTER)

# The part that knows nothing of TFLite Micro.
lce_cc_library(
    name = "kernels",
    srcs = glob(
        ["*.cc"],
        exclude = ADAPTER,
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ADAPTER,
    ),
    visibility = ["//visibility:public"],
    deps = ["//larq_compute_engine/core/ops"],
)

filegroup(
    name = "sources",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//larq_compute_engine/micro:__subpackages__"],
)
