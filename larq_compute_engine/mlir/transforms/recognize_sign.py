"""Finds quantizers; `analysis.quantizers` does the proving."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import builtin
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from larq_compute_engine.mlir.analysis import graph, names, reach
from larq_compute_engine.mlir.analysis.quantizers import Quantizer, Recognizer
from larq_compute_engine.mlir.dialects import lq, tfl, types
from larq_compute_engine.mlir.transforms.builder import Builder, named, replace


@dataclass(frozen=True)
class RecognizeSign(ModulePass):
    """Writes each two-valued quantizer as `scale * lq.Bsign(x - threshold) + offset`.

    One whose values are not ±1 is left alone unless it feeds a layer with binary weights.
    """

    name = "lq-recognize-sign"

    def apply(self, ctx: Context, op: builtin.ModuleOp) -> None:
        for function in graph.entry_functions(op):
            recognizer = Recognizer(function.body.block)
            # Last to first, so that a quantizer is taken whole rather than from its first step.
            for each in reversed(list(function.body.block.ops)):
                if each.parent is None or len(each.results) != 1:
                    continue
                value = each.results[0]
                found = recognizer.recognize(value)
                if found and (_is_sign(found) or reach.feeds_binary_weights(value)):
                    replace(value, _build(Builder(each), found, value))


def _is_sign(found: Quantizer) -> bool:
    return bool((found.low == -1).all() and (found.high == 1).all())


def _build(b: Builder, found: Quantizer, value: SSAValue) -> SSAValue:
    root = found.root
    if types.is_int8(root):
        root = b.create("tfl.dequantize", [root], value.type)
    signs = b.create(lq.BsignOp, [b.affine(root, 1, -found.threshold)], value.type)
    result = b.affine(signs, (found.high - found.low) / 2, (found.high + found.low) / 2)
    if result is not signs:
        named(signs, names.suffixed(tfl.name_of(value), names.SIGNS))
    return result
