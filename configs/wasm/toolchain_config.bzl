"""Describes Emscripten to Bazel's C++ rules."""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES")
load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "tool_path")

# Exceptions let a failed allocation unwind. Every engine that has SIMD has them too.
_FEATURES = ["-msimd128", "-fwasm-exceptions"]

# A module without Emscripten's JavaScript: larq_compute_engine/wasm/js/module.ts is its loader.
# Within 2 GB, addresses reach JavaScript as positive numbers.
_LINK = [
    "-O3",
    "-Wno-version-check",  # The pinned binaryen is a little older than Emscripten expects.
    "--no-entry",
    "-sSTANDALONE_WASM",
    "-sALLOW_MEMORY_GROWTH",
    "-sMAXIMUM_MEMORY=2GB",
    "-sTOTAL_STACK=1MB",
]

def _flags(name, actions, flags):
    return feature(
        name = name,
        enabled = True,
        flag_sets = [flag_set(actions = actions, flag_groups = [flag_group(flags = flags)])],
    )

def _toolchain_config(ctx):
    programs = {"ar": "emar", "cpp": "em++", "gcc": "em++", "ld": "em++"}

    # buildifier: disable=native-cc-common
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = "emscripten",
        host_system_name = "local",
        target_system_name = "wasm32-unknown-emscripten",
        target_cpu = "wasm32",
        target_libc = "musl",
        compiler = "emscripten",
        abi_version = "wasm32",
        abi_libc_version = "musl",
        cxx_builtin_include_directories = ctx.attr.include_directories,
        tool_paths = [
            tool_path(name = name, path = "%s/%s" % (ctx.attr.scripts, programs.get(name, "none")))
            for name in ["ar", "cpp", "gcc", "gcov", "ld", "nm", "objdump", "strip"]
        ],
        features = [
            _flags("wasm_compile", [ACTION_NAMES.cpp_compile], _FEATURES),
            _flags("wasm_link", [ACTION_NAMES.cpp_link_executable], _FEATURES + _LINK),
        ],
    )

toolchain_config = rule(
    implementation = _toolchain_config,
    attrs = {
        "include_directories": attr.string_list(),
        "scripts": attr.string(doc = "The folder that `tools/locate emscripten` prints."),
    },
    provides = [CcToolchainConfigInfo],
)
