"""What the tests of generated sources share."""

import os
import shlex
import subprocess
from pathlib import Path

from larq_compute_engine.micro.wheel.interpreter import INCLUDE
from larq_compute_engine.tflite.python.tests.models import Graph

DOUBLE = Path(__file__).with_name("double")


def compile_cxx(*arguments):
    """Compiles against the test double, with every warning an error."""
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{DOUBLE}", f"-I{INCLUDE}"]
    command = [*shlex.split(os.environ.get("CXX", "c++")), *flags, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stderr


def run_cxx(folder, text, *sources):
    (folder / "main.cc").write_text(f"#include <cstdio>\n{text}\n")
    compile_cxx(folder / "main.cc", *sources, "-o", folder / "main")
    return subprocess.check_output([folder / "main"])


def graph_of(*ops):
    """A graph that has these ops, but need not make sense. Builtin ones are given by number."""
    graph = Graph()
    x = graph.tensor("x", [1])
    for op in ops:
        graph.op(op, [x], x)
    return graph


def model_of(*ops):
    return graph_of(*ops).finish([0], [0])
