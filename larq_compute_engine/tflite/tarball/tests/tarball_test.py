"""Unpacks the tarball away from the build tree, and follows its README."""

import json
import os
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

from larq_compute_engine.tflite.runtime.tests import models

C_PROGRAM = r"""
#include <stdio.h>
#include "larq_compute_engine/tflite/runtime/c_api.h"

int main(void) {
  LceModel* model;
  if (LceModelFromFile("model.tflite", NULL, &model) || LceModelRun(model)) return 1;
  printf("%s %zu\n", LceModelOutput(model, 0)->name, LceModelOutput(model, 0)->bytes);
  LceModelDestroy(model);
  return 0;
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    parent = tmp_path_factory.mktemp("any folder")
    with tarfile.open("larq_compute_engine/tflite/tarball/lce-native.tar.gz") as archive:
        archive.extractall(parent, filter="data")
    (parent / "lce-native" / "model.tflite").write_bytes(models.binary())
    return parent / "lce-native"


def shell(command, cwd):
    environment = {"PATH": os.environ["PATH"]}
    return subprocess.check_output(command, shell=True, cwd=cwd, env=environment, text=True)


def test_programs_run_from_another_folder(folder):
    command = "lce-native/bin/lce_benchmark_model --graph=lce-native/model.tflite --json"
    assert json.loads(shell(f"{command} --min_secs=0", folder.parent))["runs"] == 50


def test_the_example_builds_as_the_readme_says(folder):
    lines = (folder / "README.md").read_text().splitlines()
    [build] = [line for line in lines if line.startswith("    c++")]
    shell(build, folder)
    output = shell("./program model.tflite", folder)
    assert output.startswith("result: float32")
    assert output == shell("bin/lce_minimal model.tflite", folder)


def test_the_header_is_c(folder):
    (folder / "plain.c").write_text(C_PROGRAM)
    flags = '-std=c99 -pedantic -Wall -Werror -Iinclude -Llib -llce -Wl,-rpath,"$PWD/lib"'
    assert shell(f"cc plain.c {flags} -o plain && ./plain", folder) == f"result {6 * 6 * 32 * 4}\n"


def test_the_example_in_the_manual_runs(folder):
    [example] = re.findall(r"```cpp\n(.*?)```", Path("docs/native.md").read_text(), re.S)
    include, body = example.split("\n", 1)
    program = f"#include <iostream>\n{include}\nint main() {{{body}\nreturn !(image && scores);}}"
    (folder / "manual.cc").write_text(program)
    flags = '-std=c++17 -Iinclude -Llib -llce -Wl,-rpath,"$PWD/lib"'
    assert shell(f"c++ manual.cc {flags} -o manual && ./manual", folder) == ""
