load("//configs:defs.bzl", "lce_cc_binary", "lce_cc_test", "lce_py_binary", "lce_py_library", "lce_py_test")

lce_py_library(
    name = "models",
    testonly = True,
    srcs = ["models.py"],
    visibility = [
        "//benchmarks/tests:__pkg__",
        "//larq_compute_engine/cli:__subpackages__",
        "//larq_compute_engine/tflite:__subpackages__",
    ],
    deps = ["//larq_compute_engine/tflite/python/tests:models"],
)

lce_py_binary(
    name = "write_models",
    testonly = True,
    srcs = ["models.py"],
    main = "models.py",
    deps = [":models"],
)

genrule(
    name = "model_files",
    testonly = True,
    outs = [
        "binary.answer",
        "binary.input",
        "binary.tflite",
        "dequantize.tflite",
        "difference_and_product.tflite",
        "faulty.tflite",
        "fixed_batch.tflite",
        "unknown_op.tflite",
    ],
    cmd = "$(execpath :write_models) $(RULEDIR)",
    tools = [":write_models"],
)

lce_cc_test(
    name = "model_test",
    size = "small",
    srcs = ["model_test.cc"],
    data = [":model_files"],
    visibility = ["//larq_compute_engine/tests:__pkg__"],
    deps = ["//larq_compute_engine/tflite/runtime"],
)

lce_cc_binary(
    name = "libOtherLiteRt.so",
    testonly = True,
    srcs = ["other_litert.cc"],
    linkshared = True,
)

lce_py_test(
    name = "minimal_test",
    size = "small",
    srcs = ["minimal_test.py"],
    data = [
        ":libOtherLiteRt.so",
        "//examples:lce_minimal",
    ],
    deps = [":models"],
)
