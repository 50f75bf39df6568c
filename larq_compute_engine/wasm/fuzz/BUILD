load("//configs:defs.bzl", "lce_cc_library")

lce_cc_library(
    name = "model_reader_fuzzer",
    srcs = ["model_reader_fuzzer.cc"],
    visibility = ["//larq_compute_engine:__subpackages__"],
    deps = [
        "//larq_compute_engine/core/base",
        "//larq_compute_engine/wasm/model",
    ],
    alwayslink = True,
)
