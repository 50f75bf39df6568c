load("//configs:defs.bzl", "lce_cc_library")

lce_cc_library(
    name = "blas",
    srcs = ["blas.cc"],
    hdrs = ["blas.h"],
    linkopts = select({
        "//configs/arm:accelerate_on_macos": ["-framework Accelerate"],
        "//conditions:default": [],
    }),
    local_defines = select({
        "//configs/arm:accelerate": ["LCE_ACCELERATE"],
        "//conditions:default": [],
    }),
    visibility = ["//larq_compute_engine/tflite/kernels:__pkg__"],
    deps = select({
        "//configs/arm:accelerate_on_linux": ["@openblas"],
        "//conditions:default": [],
    }),
)

lce_cc_library(
    name = "accelerate",
    srcs = [
        "float_layer.cc",
        "float_layer.h",
        "nodes.cc",
    ],
    hdrs = ["nodes.h"],
    visibility = ["//larq_compute_engine/tflite/kernels:__pkg__"],
    deps = [
        ":blas",
        "//larq_compute_engine/core/base",
        "//larq_compute_engine/core/ops",
        "//larq_compute_engine/tflite/kernels:partition",
        "//third_party/litert:tflite_abi",
    ],
)
