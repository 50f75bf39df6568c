platform(
    name = "platform",
    constraint_values = ["@platforms//cpu:wasm32"],
)

toolchain(
    name = "toolchain",
    tags = ["manual"],
    target_compatible_with = ["@platforms//cpu:wasm32"],
    toolchain = "@emscripten//:cc_toolchain",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
