load("//configs:defs.bzl", "lce_py_library")

lce_py_library(
    name = "init",
    srcs = ["__init__.py"],
    visibility = [":__subpackages__"],
    deps = ["//larq_compute_engine:base"],
)
