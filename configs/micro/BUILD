load("//configs/arm:toolchain.bzl", "arm_port")

package(default_visibility = ["//visibility:public"])

constraint_setting(name = "port")

arm_port(
    name = "cortex_m4",
    cpu = "arm",  # Debian's Bazel knows no armv7e-mf.
    os = "none",
)
