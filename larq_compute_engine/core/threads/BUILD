load("//configs:defs.bzl", "lce_cc_library")

lce_cc_library(
    name = "threads",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-pthread"],
    visibility = ["//larq_compute_engine/core:users"],
    deps = ["//larq_compute_engine/core/base"],
)
