workspace(name = "larq_compute_engine")

load("//third_party:repositories.bzl", "lce_repositories")

lce_repositories()

register_toolchains("//configs:python_toolchain")
