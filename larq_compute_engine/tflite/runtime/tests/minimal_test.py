"""Runs the example program, which also shows what a fresh process prints and loads."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from larq_compute_engine.tflite.runtime.tests import models


def minimal(*arguments):
    return subprocess.run(["examples/lce_minimal", *arguments], capture_output=True, text=True)


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "a modèl.tflite"
    path.write_bytes(models.binary())
    return path


def test_prints_the_answer_and_no_log(model):
    result = minimal(model)
    ones = np.ones((1, models.SIZE, models.SIZE, models.CHANNELS))
    values = " ".join(f"{value:g}" for value in models.binary_answer(ones).flat[:10])
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == f"result: float32 [1, 6, 6, 32] {values}\n"


def test_a_faulty_layer_is_one_error_line(model):
    model.write_bytes(models.binary(channels_in=777))
    result = minimal(model)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert line.startswith("error: ") and "777" in line


def test_usage():
    assert minimal("--help").returncode == 0
    assert minimal().returncode == 2


@pytest.mark.parametrize(
    ("library", "cause"),
    [
        (Path("larq_compute_engine/tflite/runtime/tests/libOtherLiteRt.so"), "is 9.8.7"),
        (
            "libSystem.B.dylib" if sys.platform == "darwin" else "libm.so.6",
            "lacks LiteRtGetRuntimeAbiVersion",
        ),
        ("libAbsent.so", "cannot load LiteRT"),
    ],
)
def test_refuses_another_litert(model, monkeypatch, library, cause):
    monkeypatch.setenv("LCE_LITERT_LIBRARY", str(library))
    result = minimal(model)
    assert result.returncode == 1
    assert cause in result.stderr and "ai-edge-litert 2.4.1" in result.stderr
