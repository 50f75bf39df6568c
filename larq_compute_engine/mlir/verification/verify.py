"""Runs a converted model beside its source, and finds the first layer that differs.

One sign flipped by rounding changes everything after it. So each layer of the converted model is
fed the source's values, which keeps every later layer checkable, and a second, ordinary run shows
whether the outputs agree from end to end.
"""

import collections
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from xdsl.dialects import func
from xdsl.ir import SSAValue

from larq_compute_engine.errors import ModelError
from larq_compute_engine.mlir import conversion
from larq_compute_engine.mlir.analysis import graph
from larq_compute_engine.mlir.dialects import types
from larq_compute_engine.mlir.dialects.convolutions import BinaryConvOp
from larq_compute_engine.mlir.dialects.types import Array
from larq_compute_engine.mlir.verification import checkpoints, comparison, samples
from larq_compute_engine.mlir.verification.checkpoints import Checkpoint
from larq_compute_engine.mlir.verification.comparison import Comparison
from larq_compute_engine.mlir.verification.probe import Probe, Runtime

# Relative to a tensor's largest value. Float sums of thousands of terms differ by up to 1e-4 with
# their order, and one wrong bit among 10,000 still moves a result by 5e-3.
TOLERANCE = 1e-3


@dataclass
class Verdict:
    tensors: int = 0
    """How many were compared."""
    runs: int = 0
    agreeing_runs: int = 0
    """Those whose outputs agree from end to end."""
    rounding: dict[str, int] = field(default_factory=collections.Counter)
    """For each layer, the signs that rounding flipped."""
    layer: str | None = None
    """The first layer with a real mismatch."""
    mismatch: str | None = None


def verify(
    source: bytes,
    converted: bytes,
    runtime: Runtime,
    inputs: Sequence[Array] = (),
    *,
    count: int = 4,
    seed: int = 0,
    tolerance: float = TOLERANCE,
) -> Verdict:
    """Checks every signature on `count` random inputs; `inputs` replace those of the first."""
    modules = conversion.load(source), conversion.load(converted)
    theirs, ours = map(graph.entry_functions, modules)
    if len(theirs) != len(ours):
        raise ModelError(f"the models have {len(theirs)} and {len(ours)} signatures")
    verdict = Verdict()
    for index, (first, second) in enumerate(zip(theirs, ours, strict=True)):
        _check_interfaces(first, second)
        given = inputs and index == 0
        runs = (
            samples.batches(second.args, inputs)
            if given
            else samples.random(second.args, count, seed)
        )
        _Session(runtime, first, second, tolerance).check(runs, verdict)
        if verdict.mismatch is not None:
            break
    return verdict


def _check_interfaces(source: func.FuncOp, converted: func.FuncOp) -> None:
    theirs, ours = ([types.shape(value) for value in f.args] for f in (source, converted))
    fits = len(theirs) == len(ours) and all(
        len(a) == len(b) and all(n in (-1, m) for n, m in zip(a, b, strict=True))
        for a, b in zip(theirs, ours, strict=True)
    )
    if not fits:
        raise ModelError(f"the models' inputs differ: shapes {theirs} and {ours}")
    counts = [len(checkpoints.outputs(function)) for function in (source, converted)]
    if counts[0] != counts[1]:
        raise ModelError(f"the models have {counts[0]} and {counts[1]} outputs")


class _Session:
    def __init__(
        self, runtime: Runtime, source: func.FuncOp, converted: func.FuncOp, tolerance: float
    ) -> None:
        self._source, self._converted, self._tolerance = source, converted, tolerance
        self._points = checkpoints.find(source, converted)
        self._inner = [point for point in self._points if not point.is_output]
        self._outputs = [point for point in self._points if point.is_output]
        # Another converter's file names no packed tensor, so its flips cannot be located.
        self._foreign = not any(types.channels(point.converted) for point in self._inner) and any(
            isinstance(op, BinaryConvOp) for op in converted.body.block.ops
        )
        roots = [point.quantizer.root for point in self._points if point.quantizer]
        read = [point.converted for point in self._points]
        self._run_source = Probe(runtime, source, [p.source for p in self._points] + roots)
        self._run_plain = Probe(runtime, converted, [point.converted for point in self._outputs])
        self._run_tapped = Probe(runtime, converted, read)
        self._run_fed = Probe(runtime, converted, read, [point.converted for point in self._inner])

    def check(self, runs: list[list[Array]], verdict: Verdict) -> None:
        verdict.tensors += len({point.converted for point in self._points})
        before = verdict.agreeing_runs
        failures = [self._check_run(inputs, verdict) for inputs in runs]
        found = [failure for failure in failures if failure is not None]
        # A real fault agrees on no input.
        if found and not (self._foreign and verdict.agreeing_runs > before):
            index, verdict.mismatch = min(found)
            verdict.layer = self._points[index].label

    def _check_run(self, given: list[Array], verdict: Verdict) -> tuple[int, str] | None:
        """The first checkpoint with a real mismatch, and a description."""
        inputs = list(map(samples.stored, given, self._converted.args))
        reals = map(comparison.real, inputs, self._converted.args)
        source = self._run_source(list(map(samples.stored, reals, self._source.args)))

        def compare(results: dict[SSAValue, Array], points: list[Checkpoint]) -> list[Comparison]:
            return [
                comparison.compare(point, source, results[point.converted], self._tolerance)
                for point in points
            ]

        plain = compare(self._run_plain(inputs), self._outputs)
        agrees = not any(each.mismatch for each in plain)
        verdict.runs += 1
        verdict.agreeing_runs += agrees

        tapped = compare(self._run_tapped(inputs), self._points)
        expected = [each.expected for each in tapped[: len(self._inner)]]
        # Which channels are negated on purpose is clear only while all is well upstream.
        for _ in range(1 + sum(point.may_be_flipped for point in self._inner)):
            fed = compare(self._run_fed(inputs + expected), self._points)
            previous, expected = expected, [each.expected for each in fed[: len(self._inner)]]
            if all(map(np.array_equal, previous, expected)):
                break
        for index, each in enumerate(fed):
            if each.mismatch:
                return index, each.mismatch

        first = next((i for i, each in enumerate(tapped) if each.flips or each.mismatch), None)
        if first is None and not agrees:
            return len(self._inner), "the outputs differ only when the runtime fuses layers"
        for index, point in enumerate(self._points):
            # After a rounding flip in a float op, such as ROUND, there are no signs to count.
            flips = max(fed[index].flips, max(tapped[index].flips, 1) if index == first else 0)
            if flips:
                verdict.rounding[point.label] += flips
        return None
