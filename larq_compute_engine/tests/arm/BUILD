load("//configs:defs.bzl", "lce_cc_test")

# On ARMv7 there is no LiteRT to load the conformance models, so this takes them as constants.
lce_cc_test(
    name = "neon_test",
    size = "small",
    srcs = ["neon_test.cc"],
    visibility = ["//larq_compute_engine/tests:__pkg__"],
    deps = [
        "//larq_compute_engine/core/base",
        "//larq_compute_engine/core/graph",
        "//larq_compute_engine/core/kernels",
        "//larq_compute_engine/core/threads",
        "//larq_compute_engine/tests/embedded",
    ],
)
