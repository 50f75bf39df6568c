"""Compares the float layers that CBLAS runs with LiteRT's reference kernels."""

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema

from larq_compute_engine.tflite.benchmark import program
from larq_compute_engine.tflite.python.delegate import delegate_path
from larq_compute_engine.tflite.runtime.tests import models

OPS = schema.BuiltinOperator
ACT = schema.ActivationFunctionType
SAME, VALID = schema.Padding.SAME, schema.Padding.VALID


def noise(*shape):
    return np.random.RandomState(sum(shape)).normal(size=shape).astype(np.float32)


def add_layer(graph, source, weights, options, bias=True):
    dense = isinstance(options, schema.FullyConnectedOptionsT)
    offsets = graph.constant("bias", noise(weights[0])) if bias else -1
    result = graph.tensor("result", [1] * len(weights))
    filters = graph.constant("weights", noise(*weights) / np.float32(np.prod(weights[1:]) ** 0.5))
    graph.op(OPS.FULLY_CONNECTED if dense else OPS.CONV_2D, [source, filters, offsets], result)
    graph.set_options(options)
    return result


def layer(shape, weights, options, bias=True):
    graph = models.Graph()
    source = graph.tensor("source", shape)
    return graph.finish([source], [add_layer(graph, source, weights, options, bias)])


def conv(padding=SAME, stride=(1, 1), dilation=(1, 1), activation=ACT.NONE):
    return schema.Conv2DOptionsT(
        padding=padding,
        strideH=stride[0],
        strideW=stride[1],
        dilationHFactor=dilation[0],
        dilationWFactor=dilation[1],
        fusedActivationFunction=activation,
    )


def dense(keep=False, activation=ACT.NONE):
    return schema.FullyConnectedOptionsT(keepNumDims=keep, fusedActivationFunction=activation)


def load(model, **options):
    """Without options there is no plug-in, and LiteRT's plainest kernels run the model."""
    return litert.Interpreter(
        model_content=model,
        experimental_delegates=[litert.load_delegate(delegate_path(), options)] if options else [],
        experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF,
    )


def predict(interpreter, values):
    interpreter.resize_tensor_input(0, values.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, values)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def check(model, *shapes, taken=1):
    ours, reference = load(model, use_accelerate=True), load(model)
    for shape in shapes:
        values = 4 * noise(*shape)
        actual, expected = predict(ours, values), predict(reference, values)
        assert actual.shape == expected.shape
        np.testing.assert_allclose(actual, expected, atol=1e-4)
    assert [op["op_name"] for op in ours._get_ops_details()].count("DELEGATE") == taken


@pytest.mark.parametrize("padding", [SAME, VALID])
@pytest.mark.parametrize(
    ("size", "stride", "dilation"),
    [
        ((1, 1), (1, 1), (1, 1)),
        ((1, 1), (1, 2), (1, 1)),
        ((3, 3), (1, 1), (1, 1)),
        ((3, 3), (2, 2), (1, 1)),
        ((2, 5), (3, 1), (1, 1)),
        ((3, 2), (1, 1), (2, 3)),
    ],
)
def test_convolutions_also_after_resizing(padding, size, stride, dilation):
    model = layer([1, 9, 8, 5], (7, *size, 5), conv(padding, stride, dilation))
    check(model, (1, 9, 8, 5), (3, 6, 11, 5))


def test_a_filter_larger_than_the_image():
    check(layer([1, 2, 3, 4], (3, 7, 7, 4), conv()), (1, 2, 3, 4))


@pytest.mark.parametrize("size", [1, 3])
def test_an_image_of_several_blocks(size):
    check(layer([2, 60, 50, 24], (40, size, size, 24), conv()), (2, 60, 50, 24))


@pytest.mark.parametrize("activation", [ACT.RELU, ACT.RELU6, ACT.RELU_N1_TO_1])
def test_activations(activation):
    check(layer([1, 6, 6, 3], (8, 3, 3, 3), conv(activation=activation)), (1, 6, 6, 3))
    check(layer([9, 20], (30, 20), dense(activation=activation)), (9, 20))


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("keep", [False, True])
def test_dense_layers(bias, keep):
    check(layer([1, 33], (10, 33), dense(keep), bias), (1, 33), (2, 3, 33))


def test_a_dense_layer_flattens_its_input():
    check(layer([2, 3, 4], (5, 12), dense()), (2, 3, 4))


def test_a_chain_of_layers():
    graph = models.Graph()
    source = graph.tensor("source", [1, 4, 4, 3])
    hidden = add_layer(graph, source, (6, 3, 3, 3), conv())
    result = add_layer(graph, hidden, (10, 96), dense())
    check(graph.finish([source], [result]), (1, 4, 4, 3), taken=2)


def test_groups_are_left_to_litert():
    check(layer([1, 5, 5, 6], (4, 3, 3, 3), conv()), (1, 5, 5, 6), taken=0)


def test_a_wrong_input_is_named():
    interpreter = load(layer([1, 5, 5, 3], (4, 3, 3, 3), conv()), use_accelerate=True)
    with pytest.raises(RuntimeError, match=r"\[1, 5, 5, 7\], but must be \[N, H, W, 3\]"):
        predict(interpreter, noise(1, 5, 5, 7))


@pytest.mark.parametrize(
    ("flags", "used"),
    [({}, True), ({"use_accelerate": True}, True), ({"use_accelerate": False}, False)],
)
def test_the_benchmark_switches_at_run_time(tmp_path, flags, used):
    model = tmp_path / "model.tflite"
    model.write_bytes(layer([1, 8, 8, 3], (4, 3, 3, 3), conv()))
    report = program.measure(model, {"min_secs": 0, "enable_op_profiling": True, **flags})
    assert report["use_accelerate"] is used
    [row] = report["profile"]
    assert (row["ops"] == "AccelerateConv2d") is used
