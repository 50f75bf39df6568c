exports_files([
    ".bazelversion",
    "LICENSE",
    "README.md",
    "docs/dialect.md",
    "pyproject.toml",
])
