load("//configs:defs.bzl", "lce_cc_library")

lce_cc_library(
    name = "base",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//larq_compute_engine/core:users"],
)

filegroup(
    name = "sources",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//larq_compute_engine/core:users"],
)
