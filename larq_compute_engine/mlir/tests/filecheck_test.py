"""Runs the RUN lines of filecheck/*.mlir, in this process because starting xDSL takes a while.

A function whose name starts with `keeps_` is a case where the pass must not fire.
"""

import re
import shlex
from pathlib import Path

import pytest
from filecheck.matcher import Matcher
from filecheck.options import parse_argv_options

from larq_compute_engine.cli.main import main
from larq_compute_engine.mlir import pipeline

FOLDER = Path(__file__).parent / "filecheck"
RUNS = [
    pytest.param(path, line, id=f"{path.stem}-{index}")
    for path in sorted(FOLDER.glob("*.mlir"))
    for index, line in enumerate(re.findall(r"^// RUN: (.*)", path.read_text(), re.MULTILINE))
]


def kept_functions(path):
    return re.findall(r"func\.func @keeps_.*?^  }", path.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(("path", "line"), RUNS)
def test_run_line(path, line, tmp_path):
    before, after = tmp_path / "before.mlir", tmp_path / "after.mlir"
    opt, check = (
        shlex.split(part.replace("%s", shlex.quote(str(path)))) for part in line.split("|")
    )
    assert main([*opt[1:], "-o", str(after)]) == 0
    assert Matcher.from_opts(parse_argv_options([*check, "--input-file", str(after)])).run() == 0

    assert main(["opt", str(path), "-o", str(before)]) == 0
    assert kept_functions(before)
    assert kept_functions(after) == kept_functions(before)


@pytest.mark.parametrize("name", pipeline.OWN_PASSES)
def test_every_pass_has_a_module_and_a_test_of_its_name(name):
    stem = name.partition("-")[2].replace("-", "_")
    assert pipeline.OWN_PASSES[name].__module__.endswith(f".{stem}")
    assert re.search(f"RUN: lce opt -p '?{name}", (FOLDER / f"{stem}.mlir").read_text())
