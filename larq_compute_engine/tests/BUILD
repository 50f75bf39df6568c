# Single-op models. answers.npz holds NAME.input and NAME.output, from a ±1 NumPy computation.
filegroup(
    name = "conformance_data",
    srcs = glob(["data/conformance/*"]),
    visibility = ["//larq_compute_engine:__subpackages__"],
)

test_suite(
    name = "cc_tests",
    tests = [
        "//larq_compute_engine/core/tests",
        "//larq_compute_engine/tflite/benchmark/tests:timing_test",
        "//larq_compute_engine/tflite/runtime/tests:model_test",
    ],
)
