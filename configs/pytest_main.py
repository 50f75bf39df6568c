"""The main program of every lce_py_test: runs pytest the way Bazel expects of a test."""

import os
import sys
from pathlib import Path

import pytest


def main() -> int:
    # Tests may call the environment's programs, as they could after activating it.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    options = ["--quiet", "--config-file=pyproject.toml", "--rootdir=."]
    if report := os.environ.get("XML_OUTPUT_FILE"):
        options.append(f"--junitxml={report}")
    if scratch := os.environ.get("TEST_TMPDIR"):
        options.append(f"--basetemp={scratch}/pytest")
    if pattern := os.environ.get("TESTBRIDGE_TEST_ONLY"):
        options += ["-k", pattern]
    return int(pytest.main([*options, *sys.argv[1:]]))


if __name__ == "__main__":
    sys.exit(main())
