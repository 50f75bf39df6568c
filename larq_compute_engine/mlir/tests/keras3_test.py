"""Keras 3 models, which cannot use Larq and so write their quantizers themselves."""

import runpy

import keras
import numpy as np
import pytest
from keras import layers, ops

import larq_compute_engine as lce
from larq_compute_engine.cli.main import main
from larq_compute_engine.mlir.tests import running

X = np.random.default_rng(0).normal(size=(3, 8, 8, 40)).astype(np.float32)
DEFINITIONS = """
import keras
from keras import ops

def sign(x):
    return x + ops.stop_gradient(ops.where(x >= 0, 1.0, -1.0) - x)

class BinaryConv(keras.layers.Conv2D):
    def convolution_op(self, inputs, kernel):
        return super().convolution_op(sign(inputs), sign(kernel))

class BinaryDense(keras.layers.Dense):
    def call(self, inputs):
        return ops.matmul(sign(inputs), sign(self.kernel)) + self.bias
"""


@ops.custom_gradient
def with_gradient(x):
    return ops.sign(ops.sign(x) + 0.1), lambda *args, upstream=None: args[0]


SIGNS = {
    "where": lambda x: ops.where(x >= 0, 1.0, -1.0),
    "where of integers": lambda x: ops.cast(ops.where(x < 0, -1, 1), "float32"),
    "ones_like": lambda x: ops.where(x >= 0, ops.ones_like(x), -ops.ones_like(x)),
    "cast": lambda x: ops.cast(ops.greater_equal(x, 0), "float32") * 2 - 1,
    "custom gradient": with_gradient,
    "rounded hard sigmoid": lambda x: 2 * ops.round(ops.hard_sigmoid(x)) - 1,
}


@pytest.fixture(scope="module")
def definitions(tmp_path_factory):
    path = tmp_path_factory.mktemp("keras3") / "binary.py"
    path.write_text(DEFINITIONS)
    return path


@pytest.fixture(scope="module")
def model(definitions):
    own = runpy.run_path(str(definitions))
    keras.utils.set_random_seed(0)
    return keras.Sequential(
        [
            keras.Input(X.shape[1:]),
            own["BinaryConv"](32, 3, padding="same", bias_initializer="random_normal"),
            layers.MaxPool2D(),
            layers.BatchNormalization(gamma_initializer="random_normal"),
            layers.Flatten(),
            own["BinaryDense"](10, bias_initializer="random_normal"),
        ]
    )


def check(model, converted, count):
    assert running.binary_layers(converted) == count
    running.assert_close(lce.Interpreter(converted).predict(X), model(X).numpy())


def signs(shape, dtype=None):
    return np.random.default_rng(0).choice([-1.0, 1.0], shape).astype(np.float32)


@pytest.mark.parametrize("name", SIGNS)
def test_spellings(name):
    conv = layers.Conv2D(8, 3, kernel_initializer=signs)
    model = keras.Sequential([keras.Input(X.shape[1:]), layers.Lambda(SIGNS[name]), conv])
    check(model, lce.convert_keras_model(model, strict=True), 1)


def test_other_layers():
    sign, x = SIGNS["where"], keras.Input(X.shape[1:])
    y = layers.Conv2D(8, 3, groups=4, dilation_rate=2, kernel_initializer=signs)(sign(x))
    y = layers.DepthwiseConv2D(3, padding="same", depthwise_initializer=signs)(sign(y))
    y = layers.Reshape((16, 8))(sign(y))
    y = layers.Conv1D(6, 2, padding="causal", kernel_initializer=signs)(y)
    y = layers.EinsumDense("abc,cd->abd", (16, 5), kernel_initializer=signs)(sign(y))
    model = keras.Model(x, y)
    check(model, lce.convert_keras_model(model, strict=True), 4)


def test_own_layers(model):
    converted = lce.convert_keras_model(model, strict=True)
    check(model, converted, 2)
    assert running.op_names(converted) == [
        *("LceQuantize", "LceBconv2d", "LceBMaxPool2d", "LceBconv2d", "RESHAPE")
    ]


def test_dictionaries_of_inputs_and_outputs():
    inputs = {key: keras.Input((40,), name=key) for key in "ba"}
    dense = layers.Dense(3, kernel_initializer=signs)
    model = keras.Model(inputs, {"y": dense(SIGNS["where"](inputs["b"])), "x": inputs["a"] * 2})
    values = {"a": X[0, 0, :1], "b": X[0, 1, :1]}
    actual = running.interpreter(lce.convert_keras_model(model)).get_signature_runner()(**values)
    for key, expected in model(values).items():
        running.assert_close(actual[key], expected.numpy())


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_files(name, model, definitions, tmp_path, capsys, monkeypatch):
    with monkeypatch.context() as patch:  # Saving needs NumPy 2, which Larq forbids.
        patch.setattr(keras.Variable, "__array__", lambda self, *_, **__: self.numpy())
        model.save(tmp_path / name)
    words = ["convert", str(tmp_path / name), "-o", str(tmp_path / "out.tflite")]
    assert main(words) == 1
    assert "custom object 'BinaryConv'" in capsys.readouterr().err
    assert main([*words, "--custom-objects", str(definitions)]) == 0
    check(model, (tmp_path / "out.tflite").read_bytes(), 2)


def test_an_exported_saved_model(model, tmp_path):
    model.export(str(tmp_path), verbose=False)
    check(model, lce.convert_saved_model(tmp_path), 4)  # Keras writes two signatures.
