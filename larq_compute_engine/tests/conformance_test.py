import pytest

import larq_compute_engine as lce
from larq_compute_engine.tests import conformance
from larq_compute_engine.tflite.python import delegate


def test_every_model_is_there():
    assert len(conformance.NAMES) == 117


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("kernel", delegate.supported_kernels())
def test_every_model(kernel, threads, monkeypatch):
    monkeypatch.setenv("LCE_KERNEL", kernel)
    for name in conformance.NAMES:
        interpreter = lce.Interpreter(conformance.model(name), num_threads=threads)
        assert interpreter.kernel == kernel
        conformance.check(name, interpreter.predict(conformance.sample(name)))
