"""A build without --config=accelerate says so."""

import pytest
from ai_edge_litert import interpreter as litert

from larq_compute_engine.errors import LceError
from larq_compute_engine.tflite.benchmark import program
from larq_compute_engine.tflite.python.delegate import delegate_path
from larq_compute_engine.tflite.runtime.tests import models

CAUSE = "use_accelerate needs a build with --config=accelerate"


def test_the_plug_in_refuses():
    with pytest.raises(ValueError, match=CAUSE):
        litert.load_delegate(delegate_path(), {"use_accelerate": "true"})


def test_the_benchmark_refuses(tmp_path):
    model = tmp_path / "model.tflite"
    model.write_bytes(models.binary())
    assert program.measure(model, {"min_secs": 0})["use_accelerate"] is False
    with pytest.raises(LceError, match=CAUSE):
        program.measure(model, {"use_accelerate": True})
