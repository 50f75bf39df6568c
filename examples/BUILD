load("//configs:defs.bzl", "lce_cc_binary")

exports_files(["lce_minimal.cc"])

lce_cc_binary(
    name = "lce_minimal",
    srcs = ["lce_minimal.cc"],
    visibility = ["//visibility:public"],
    deps = ["//larq_compute_engine/tflite/runtime"],
)
