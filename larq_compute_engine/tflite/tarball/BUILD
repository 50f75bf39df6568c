load("//configs:defs.bzl", "lce_py_binary")

# Each target's files, and the folder of the archive that they go to.
CONTENTS = {
    "//:LICENSE": ".",
    "//examples:lce_minimal": "bin",
    "//examples:lce_minimal.cc": "examples",
    "//larq_compute_engine/tflite/benchmark:lce_benchmark_model": "bin",
    "//larq_compute_engine/tflite/kernels:liblce_delegate.so": "lib",
    "//larq_compute_engine/tflite/runtime:headers": "include/larq_compute_engine/tflite/runtime",
    "//larq_compute_engine/tflite/runtime:liblce.so": "lib",
    ":README.md": ".",
    "@litert//:LICENSE": "licenses/litert",
    "@litert//:library_file": "lib",
}

lce_py_binary(
    name = "pack",
    srcs = ["pack.py"],
)

genrule(
    name = "tarball",
    srcs = CONTENTS.keys(),
    outs = ["lce-native.tar.gz"],
    cmd = "$(execpath :pack) $@ " + " ".join([
        "--into %s $(execpaths %s)" % (folder, label)
        for label, folder in CONTENTS.items()
    ]),
    tools = [":pack"],
    visibility = ["//visibility:public"],
)
