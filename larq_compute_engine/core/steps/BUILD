load("//configs:defs.bzl", "lce_cc_library")

lce_cc_library(
    name = "steps",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//larq_compute_engine/core:__subpackages__"],
    deps = [
        "//larq_compute_engine/core/base",
        "//larq_compute_engine/core/kernels",
        "//larq_compute_engine/core/ops",
    ],
)
