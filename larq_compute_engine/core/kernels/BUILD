load("//configs:defs.bzl", "lce_cc_library")

# A file for another architecture compiles to nothing.
lce_cc_library(
    name = "kernels",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = ["*-inl.h"],
    ),
    textual_hdrs = glob(["*-inl.h"]),
    visibility = ["//larq_compute_engine/core:users"],
    deps = ["//larq_compute_engine/core/base"],
)
