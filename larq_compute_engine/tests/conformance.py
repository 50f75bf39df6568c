"""The conformance models, and the rule by which a host's results are compared with the answers."""

import functools
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

FOLDER = Path(__file__).parent / "data" / "conformance"
NAMES = sorted(path.stem for path in FOLDER.glob("*.tflite"))


@functools.cache
def _answers():
    return dict(np.load(FOLDER / "answers.npz"))


def model(name):
    return (FOLDER / f"{name}.tflite").read_bytes()


def sample(name):
    return _answers()[f"{name}.input"]


def check(name, actual):
    expected = _answers()[f"{name}.output"]
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
    if expected.dtype == np.float32:
        assert_allclose(actual, expected, rtol=0, atol=1e-4, err_msg=name)
    elif expected.dtype == np.int8:
        # A tie may round either way.
        steps = np.abs(actual.astype(int) - expected)
        assert steps.max() <= 1, name
        assert steps.mean() <= 0.01, name
    else:
        assert_array_equal(actual, expected, err_msg=name)


def run(interpreter, value):
    """Runs a LiteRT or TensorFlow Lite interpreter that has one input and one output."""
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], value)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
