exports_files([
    ".bazelversion",
    "LICENSE",
    "README.md",
    "pyproject.toml",
])
