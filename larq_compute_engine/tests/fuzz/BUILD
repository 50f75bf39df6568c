load("//configs:defs.bzl", "lce_cc_test")

CORE = [
    "//larq_compute_engine/core/base",
    "//larq_compute_engine/core/graph",
    "//larq_compute_engine/core/testing",
]

# These need --config=fuzz, and libFuzzer's main() takes the place of GoogleTest's. As a test, each
# runs the inputs in its folder, which include all that ever found a fault, and then a short search.
[
    lce_cc_test(
        name = name,
        srcs = glob([name + "_fuzzer.cc"]),
        args = [
            "-seed=1",
            "-runs=%d" % runs,
            "-timeout=30",
            "%s/inputs/%s" % (
                package_name(),
                name,
            ),
        ] + more_arguments,
        data = glob(["inputs/%s/*" % name]) + ["//larq_compute_engine/tests:conformance_data"],
        linkopts = ["-fsanitize=fuzzer"],
        tags = ["manual"],
        deps = deps,
    )
    for name, runs, more_arguments, deps in [
        ("options", 300000, [], CORE),
        (
            "model_reader",
            100000,
            [
                "larq_compute_engine/tests/data/conformance",
                "-max_len=4096",
            ],
            ["//larq_compute_engine/wasm/fuzz:model_reader_fuzzer"],
        ),
        (
            "program",
            1000,
            [
                "-max_len=32",
                "-len_control=0",
            ],
            CORE,
        ),
    ]
]

test_suite(
    name = "fuzz",
    tags = ["manual"],
    tests = [
        ":model_reader",
        ":options",
        ":program",
    ],
)
