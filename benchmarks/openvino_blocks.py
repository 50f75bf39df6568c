"""A chain of blocks as an OpenVINO model. Runs in that peer's environment."""

from collections.abc import Callable
from typing import Any

import numpy as np
import openvino
from openvino import opset13 as ops

from benchmarks import blocks


def _block(x: Any, block: blocks.Block) -> Any:
    def per_channel(values: Any) -> Any:
        spread = np.broadcast_to(values, block.scale.shape).astype(np.float32)
        return ops.constant(spread.reshape(1, -1, 1, 1))

    zero, one = per_channel(0), per_channel(1)
    bits = ops.fake_quantize(x, zero, zero, zero, one, levels=2)
    signs = block.kernel.transpose(3, 2, 0, 1) > 0
    packed = openvino.Tensor(openvino.Type.u1, openvino.Shape(signs.shape))
    packed.data[:] = np.packbits(signs, axis=None, bitorder="little")
    pair = [1, 1]
    dots = ops.binary_convolution(
        bits, openvino.op.Constant(packed), pair, pair, pair, pair, "xnor-popcount", 1.0
    )
    return ops.add(
        ops.add(ops.multiply(dots, per_channel(block.scale)), per_channel(block.bias)), x
    )


def load(shape: tuple[int, ...]) -> Callable[[Any], Any]:
    """Compiles the chain for one thread. It takes and gives NHWC, as the other engines do."""
    image = ops.parameter(shape, np.float32)
    x = ops.transpose(image, np.array([0, 3, 1, 2]))
    for block in blocks.chain(shape[-1]):
        x = _block(x, block)
    model = openvino.Model([ops.transpose(x, np.array([0, 2, 3, 1]))], [image])
    settings = {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda batch: request.infer([batch], share_inputs=True, share_outputs=True)[0]
