"""The Arm platforms and their C++ toolchains, whose programs tools/locate supplies as scripts."""

load(
    "@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl",
    "feature",
    "flag_group",
    "flag_set",
    "tool_path",
    "with_feature_set",
)
load("@rules_cc//cc:defs.bzl", "cc_toolchain")

_COMPILE = ["c-compile", "c++-compile"]
_LINK = ["c++-link-executable", "c++-link-dynamic-library", "c++-link-nodeps-dynamic-library"]

def _flags(actions, flags, mode = None):
    return flag_set(
        actions = actions,
        flag_groups = [flag_group(flags = flags)],
        with_features = [with_feature_set(features = [mode])] if mode else [],
    )

def _always(name, actions, groups):
    return feature(
        name = name,
        enabled = True,
        flag_sets = [flag_set(actions = actions, flag_groups = groups)],
    )

def _toolchain_config(ctx):
    origin = "@loader_path" if ctx.attr.macos else "$ORIGIN"
    features = [
        feature(name = "dbg"),
        feature(name = "opt"),
        feature(name = "supports_pic", enabled = True),
        feature(name = "default_compile_flags", enabled = True, flag_sets = [
            _flags(_COMPILE, ["-g"], "dbg"),
            _flags(_COMPILE, ["-O2", "-DNDEBUG"], "opt"),
        ]),
        # Programs open LiteRT themselves, and must start where the loader would not find it.
        _always("default_link_flags", _LINK, [flag_group(
            flags = ["-Wl,-dead_strip_dylibs" if ctx.attr.macos else "-Wl,--as-needed"],
        )]),
        # Bazel's own forms of the next two suit the host, and differ between its versions.
        _always("archiver_flags", ["c++-link-static-library"], [
            flag_group(flags = ["rcs", "%{output_execpath}"]),
            flag_group(iterate_over = "libraries_to_link", flags = ["%{libraries_to_link.name}"]),
        ]),
        _always("runtime_library_search_directories", _LINK, [flag_group(
            expand_if_available = "runtime_library_search_directories",
            iterate_over = "runtime_library_search_directories",
            flags = ["-Wl,-rpath," + origin + "/%{runtime_library_search_directories}"],
        )]),
    ]
    if ctx.attr.macos:
        # Every Mach-O program is position independent, and Zig refuses the flag that says so.
        features.append(feature(name = "force_pic_flags"))
    unused = ["cpp", "gcov", "ld", "nm", "objdump", "strip"]

    # buildifier: disable=native-cc-common
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = ctx.label.workspace_name,
        host_system_name = "local",
        target_system_name = "arm",
        target_cpu = "arm",
        target_libc = "macosx" if ctx.attr.macos else "glibc",
        compiler = "clang" if ctx.attr.macos else "gcc",
        abi_version = "local",
        abi_libc_version = "local",
        features = features,
        cxx_builtin_include_directories = ctx.attr.include_directories,
        tool_paths = [tool_path(name = "gcc", path = "c++"), tool_path(name = "ar", path = "ar")] +
                     [tool_path(name = name, path = "/usr/bin/false") for name in unused],
    )

_config = rule(
    implementation = _toolchain_config,
    attrs = {"include_directories": attr.string_list(), "macos": attr.bool()},
    provides = [CcToolchainConfigInfo],
)

def script_toolchain(name, include_directories, macos):
    """Declares the toolchain of a package that holds the scripts `c++` and `ar`.

    Args:
      name: The name of the cc_toolchain.
      include_directories: The folders of the compiler's own headers.
      macos: Whether it makes Mach-O files.
    """
    _config(name = name + "_config", include_directories = include_directories, macos = macos)
    native.filegroup(name = name + "_files", srcs = ["ar", "c++"])
    kinds = ["all", "ar", "compiler", "dwp", "linker", "objcopy", "strip"]
    cc_toolchain(
        name = name,
        toolchain_config = name + "_config",
        visibility = ["//visibility:public"],
        **{kind + "_files": name + "_files" for kind in kinds}
    )

def arm_port(name, cpu, os):
    """Declares NAME_platform, its toolchain, and NAME for select().

    Args:
      name: The name of the --config.
      cpu: A name in @platforms//cpu.
      os: A name in @platforms//os.
    """
    native.constraint_value(name = name + "_port", constraint_setting = ":port")
    constraints = [name + "_port", "@platforms//cpu:" + cpu, "@platforms//os:" + os]
    native.platform(name = name + "_platform", constraint_values = constraints)
    native.config_setting(name = name, constraint_values = constraints)
    native.toolchain(
        name = name + "_toolchain",
        target_compatible_with = constraints,
        toolchain = "@%s_toolchain//:toolchain" % name,
        toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
    )
