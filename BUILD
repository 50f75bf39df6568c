exports_files([
    ".bazelversion",
    "LICENSE",
    "README.md",
    "docs/dialect.md",
    "pyproject.toml",
])

filegroup(
    name = "manual",
    srcs = ["README.md"] + glob(["docs/*.md"]),
    visibility = ["//larq_compute_engine:__subpackages__"],
)
