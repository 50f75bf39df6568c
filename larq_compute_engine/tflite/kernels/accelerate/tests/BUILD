load("//configs:defs.bzl", "lce_py_test")

# One test needs --config=accelerate and the other its absence; each build skips one of them.
[
    lce_py_test(
        name = name,
        size = "small",
        srcs = [name + ".py"],
        target_compatible_with = select({
            "//configs/arm:accelerate": with_it,
            "//conditions:default": without_it,
        }),
        deps = [
            "//larq_compute_engine:runtime",
            "//larq_compute_engine/tflite/benchmark:python",
            "//larq_compute_engine/tflite/runtime/tests:models",
        ],
    )
    for name, with_it, without_it in [
        (
            "accelerate_test",
            [],
            ["//configs/arm:never"],
        ),
        (
            "refusal_test",
            ["//configs/arm:never"],
            [],
        ),
    ]
]
