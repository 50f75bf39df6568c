"""Runs one subgraph with chosen tensors read out, and optionally overwritten."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects import builtin, func
from xdsl.ir import SSAValue

from larq_compute_engine.mlir import conversion
from larq_compute_engine.mlir.analysis import graph
from larq_compute_engine.mlir.dialects import tfl
from larq_compute_engine.mlir.dialects.types import Array

# Makes a LiteRT interpreter, with our delegate, from the bytes of a model.
Runtime = Callable[[bytes], Any]

_SIGNATURE = "lce_verify"


class Probe:
    """A delegate may fuse any tensor away, so the ones to read become outputs of a copy.

    The users of each tensor in `overwritten` read a new input instead.
    """

    def __init__(
        self,
        runtime: Runtime,
        function: func.FuncOp,
        read: Sequence[SSAValue],
        overwritten: Sequence[SSAValue] = (),
    ) -> None:
        original = function.parent_op()
        assert isinstance(original, builtin.ModuleOp)
        copies: dict[SSAValue, SSAValue] = {}
        module = original.clone(value_mapper=copies)
        copy = graph.functions(module)[graph.functions(original).index(function)]
        block, terminator = copy.body.block, copy.get_return_op()
        assert terminator is not None
        for value in overwritten:
            copies[value].replace_all_uses_with(block.insert_arg(value.type, len(block.args)))
        self._read = list(dict.fromkeys(read))
        terminator.operands = [copies[value] for value in self._read]
        for key in ("arg_attrs", "res_attrs"):
            copy.properties.pop(key, None)
        signature = {
            "key": _SIGNATURE,
            "order": -1,
            "inputs": [(f"in{i}", i) for i in range(len(block.args))],
            "outputs": [(f"out{i}", i) for i in range(len(self._read))],
        }
        copy.attributes["tfl.signatures"] = tfl.to_attribute([signature])
        copy.update_function_type()
        self._runner = runtime(conversion.save(module)).get_signature_runner(_SIGNATURE)

    def __call__(self, inputs: Sequence[Array]) -> dict[SSAValue, Array]:
        """`inputs` are the model's own, then the values of the overwritten tensors."""
        results = self._runner(**{f"in{i}": array for i, array in enumerate(inputs)})
        return {value: results[f"out{i}"] for i, value in enumerate(self._read)}
