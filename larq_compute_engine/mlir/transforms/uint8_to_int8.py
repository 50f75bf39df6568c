"""Without `Optimize.DEFAULT`, the stock converter writes fake quantization as uint8 pairs."""

from dataclasses import dataclass

from xdsl.ir import Operation

from larq_compute_engine.mlir.analysis import graph
from larq_compute_engine.mlir.dialects import types
from larq_compute_engine.mlir.transforms.base import LocalPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace


@dataclass(frozen=True)
class Uint8ToInt8(LocalPass):
    """Turns a uint8 tensor that is only quantized and dequantized into the equal int8 tensor."""

    name = "tfl-uint8-to-int8"

    def rewrite(self, op: Operation) -> None:
        if op.name != "tfl.quantize" or not types.is_float(op.operands[0]):
            return
        result = op.results[0]
        found, users = types.quantization(result), graph.users(result)
        if found is None or types.dtype(result) != "u1" or len(found.scales) != 1:
            return
        if any(user.name != "tfl.dequantize" for user in users):
            return
        element = types.int8(found.scales[0], found.zero_points[0] - 128)
        signed = Builder(op).convert(op.operands[0], types.tensor(types.shape(result), element))
        for user in users:
            real = Builder(user).create(user.name, [signed], user.results[0].type)
            replace(user.results[0], real)
