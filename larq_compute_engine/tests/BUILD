# Single-op models. answers.npz holds NAME.input and NAME.output, from a ±1 NumPy computation.
filegroup(
    name = "conformance_data",
    srcs = glob(["data/conformance/*"]),
    visibility = ["//larq_compute_engine:__subpackages__"],
)
