load("//configs:defs.bzl", "lce_py_binary", "lce_py_library", "lce_py_test")

lce_py_library(
    name = "cli",
    srcs = glob(["*.py"]),
    visibility = [
        "//benchmarks:__subpackages__",
        "//examples:__subpackages__",
        "//larq_compute_engine/mlir:__subpackages__",
        "//larq_compute_engine/tests:__subpackages__",
    ],
    deps = [
        "//larq_compute_engine:runtime",
        "//larq_compute_engine/mlir",
    ],
)

lce_py_binary(
    name = "lce",
    srcs = ["main.py"],
    main = "main.py",
    deps = [":cli"],
)

[
    lce_py_test(
        name = test[len("tests/"):-len(".py")],
        srcs = [test] + glob(
            ["tests/*.py"],
            exclude = ["tests/*_test.py"],
        ),
        deps = [":cli"],
    )
    for test in glob(["tests/*_test.py"])
]
