load("//configs:defs.bzl", "lce_cc_binary")

# Needs --config=wasm. benchmarks/wasm/compare builds and times it.
lce_cc_binary(
    name = "products.wasm",
    srcs = ["products.cc"],
    tags = ["manual"],
    target_compatible_with = ["@platforms//cpu:wasm32"],
    deps = ["//larq_compute_engine/wasm:kernels"],
)
