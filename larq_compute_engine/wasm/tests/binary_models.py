"""Float models that the converter makes binary, at the edges of the SIMD128 kernel's tiles."""

import numpy as np

from larq_compute_engine.tflite.python.tests.models import Graph
from larq_compute_engine.wasm.tests.builtin_models import RANDOM, SAME, add_op, floats

WINDOW = {"strideH": 1, "strideW": 1, "padding": SAME}


class Network:
    def __init__(self, x):
        self.graph, self.x = Graph(), x
        self.input = self.graph.tensor("x", x.shape)

    def op(self, name, operands, shape, table=None, **options):
        """An operand is a tensor's index, or an array that becomes a constant."""
        graph = self.graph
        inputs = [x if isinstance(x, int) else graph.constant("constant", x) for x in operands]
        output = graph.tensor(f"t{len(graph.graph.tensors)}", shape)
        add_op(graph, name, inputs, [output], table, **options)
        return output

    def sign(self, x, shape):
        shifted = self.op("ADD", [self.op("SIGN", [x], shape), np.float32(0.1)], shape, "Add")
        return self.op("SIGN", [shifted], shape)

    def convolve(self, weights, depthwise=False):
        channels = weights.shape[3 if depthwise else 0]
        shape = (*self.x.shape[:3], channels)
        operands = [self.sign(self.input, self.x.shape), weights, floats(channels)]
        if not depthwise:
            return self.op("CONV_2D", operands, shape, "Conv2D", **WINDOW), shape
        options = {**WINDOW, "depthMultiplier": channels // self.x.shape[3]}
        return self.op("DEPTHWISE_CONV_2D", operands, shape, "DepthwiseConv2D", **options), shape

    def finish(self, name, *outputs):
        return name, self.graph.finish([self.input], list(outputs)), [self.x]


def signs(*shape):
    return RANDOM.choice(np.float32([-1, 1]), shape)


def convolution(x, weights, depthwise=False):
    network = Network(x)
    return network.finish(f"{x.shape} by {weights.shape}", network.convolve(weights, depthwise)[0])


def fused(channels):
    network = Network(floats(1, 5, 7, channels))
    y, shape = network.convolve(signs(channels, 3, 3, channels))
    y = network.op("PRELU", [y, floats(channels)], shape)
    middle = y = network.op("SUB", [network.input, y], shape, "Sub", fusedActivationFunction=1)
    y = network.op("MUL", [y, network.input], shape, "Mul")
    shape = (*shape[:3], 2 * channels)
    y = network.op("CONCATENATION", [y, network.input], shape, "Concatenation", axis=3)
    y = network.op("MAX_POOL_2D", [y], shape, "Pool2D", filterHeight=2, filterWidth=3, **WINDOW)
    return network.finish(
        f"fused ops on {channels} channels", network.op("RELU6", [y], shape), y, middle
    )


def all_models():
    for outputs in (1, 15, 16, 17, 33, 48, 63, 64, 65, 129):
        for pixels in (1, 2, 9):
            yield convolution(floats(1, 1, pixels, 37), signs(outputs, 1, 3, 37))
    # Every bit agrees or every bit differs, which fills the byte counters fastest.
    for depth in (4100, 16000):
        extremes = np.repeat(np.float32([1, -1, 1]), depth).reshape(3, 1, 1, depth)
        for pixels in (1, 3):
            yield convolution(extremes[:pixels].reshape(1, 1, pixels, depth), extremes)
    for channels, multiplier, size in [(5, 1, 3), (70, 1, 13), (16, 3, 2)]:
        yield convolution(
            floats(1, 13, 13, channels), signs(1, size, size, channels * multiplier), True
        )
    yield convolution(floats(1, 4, 5, 15), signs(21, 3, 3, 5))
    for channels in (33, 34, 35, 64):
        yield fused(channels)
