load(":toolchain.bzl", "arm_port")

package(default_visibility = ["//visibility:public"])

# No host has a value of this, so tools are built by the host's compiler even on an Arm machine.
constraint_setting(name = "port")

# Bazel skips a target that is compatible only with this.
constraint_value(
    name = "never",
    constraint_setting = ":port",
)

arm_port(
    name = "aarch64",
    cpu = "aarch64",
    os = "linux",
)

arm_port(
    name = "rpi3",
    cpu = "armv7",
    os = "linux",
)

arm_port(
    name = "macos_arm64",
    cpu = "aarch64",
    os = "osx",
)

# With --config=macos_arm64, or on a Mac without it.
config_setting(
    name = "macos",
    constraint_values = ["@platforms//os:osx"],
)

config_setting(
    name = "accelerate",
    define_values = {"lce_accelerate": "true"},
)

config_setting(
    name = "accelerate_on_linux",
    constraint_values = ["@platforms//os:linux"],
    define_values = {"lce_accelerate": "true"},
)

config_setting(
    name = "accelerate_on_macos",
    constraint_values = ["@platforms//os:osx"],
    define_values = {"lce_accelerate": "true"},
)
