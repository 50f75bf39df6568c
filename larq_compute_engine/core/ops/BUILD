load("//configs:defs.bzl", "lce_cc_library")

# With base, this needs no heap, exceptions or threads.
lce_cc_library(
    name = "ops",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//larq_compute_engine/core:users"],
    deps = ["//larq_compute_engine/core/base"],
)

filegroup(
    name = "sources",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//larq_compute_engine/core:users"],
)
