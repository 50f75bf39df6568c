exports_files(["pytest_main.py"])

toolchain(
    name = "python_toolchain",
    toolchain = "@python_env//:runtimes",
    toolchain_type = "@bazel_tools//tools/python:toolchain_type",
)
