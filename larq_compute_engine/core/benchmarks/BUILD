load("//configs:defs.bzl", "lce_cc_binary")

[
    lce_cc_binary(
        name = source[:-len(".cc")],
        testonly = True,
        srcs = [source],
        deps = [
            "//larq_compute_engine/core/base",
            "//larq_compute_engine/core/graph",
            "//larq_compute_engine/core/kernels",
            "//larq_compute_engine/core/testing",
            "@google_benchmark//:benchmark",
        ],
    )
    for source in glob(["*_benchmark.cc"])
]
