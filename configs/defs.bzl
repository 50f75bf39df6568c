"""The project's rules: Bazel's own, with the settings that all our targets share."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("@rules_python//python:defs.bzl", "py_binary", "py_library", "py_test")

# setup.py compiles the plug-in with the same flags. Unoptimised kernels are too slow even for
# tests, and a contracted multiply-add would make results depend on the CPU.
_COPTS = ["-std=c++17", "-O2", "-Wall", "-Wextra", "-ffp-contract=off", "-fvisibility=hidden"]

# Hidden symbols do not cross shared libraries, so everything links statically.

def lce_cc_library(name, copts = [], linkstatic = True, **kwargs):
    cc_library(name = name, copts = _COPTS + copts, linkstatic = linkstatic, **kwargs)

def lce_cc_binary(name, copts = [], linkstatic = True, **kwargs):
    cc_binary(name = name, copts = _COPTS + copts, linkstatic = linkstatic, **kwargs)

def lce_cc_test(name, copts = [], deps = [], linkstatic = True, **kwargs):
    """A GoogleTest program; GoogleMock and main() are linked in."""
    cc_test(
        name = name,
        copts = _COPTS + copts,
        deps = deps + ["@googletest//:gtest_main"],
        linkstatic = linkstatic,
        **kwargs
    )

def lce_py_library(name, **kwargs):
    py_library(name = name, **kwargs)

def lce_py_binary(name, **kwargs):
    py_binary(name = name, legacy_create_init = False, **kwargs)

def lce_py_test(name, srcs, args = [], data = [], **kwargs):
    """Runs pytest on those of `srcs` that are named *_test.py; the others are helpers."""
    py_test(
        name = name,
        srcs = srcs + ["//configs:pytest_main.py"],
        main = "//configs:pytest_main.py",
        args = ["$(rootpath %s)" % src for src in srcs if src.endswith("_test.py")] + args,
        data = data + ["//:pyproject.toml"],
        legacy_create_init = False,
        **kwargs
    )
