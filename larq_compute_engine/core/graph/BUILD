load("//configs:defs.bzl", "lce_cc_library")

lce_cc_library(
    name = "graph",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//larq_compute_engine/core:users"],
    deps = [
        "//larq_compute_engine/core/base",
        "//larq_compute_engine/core/kernels",
        "//larq_compute_engine/core/ops",
        "//larq_compute_engine/core/steps",
        "//larq_compute_engine/core/threads",
    ],
)
