load("//configs:defs.bzl", "lce_cc_binary")

lce_cc_binary(
    name = "time_products",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    tags = ["manual"],
    deps = [
        "//larq_compute_engine/core/base",
        "//larq_compute_engine/core/kernels",
    ],
)
