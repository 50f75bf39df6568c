"""Checks a converted model against its source, layer by layer.

A sign that flips because its input is within rounding of zero is reported, but is no failure. The
exit status is 1 for a real mismatch.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from larq_compute_engine.cli import convert_source
from larq_compute_engine.errors import InputError, ModelError
from larq_compute_engine.logs import hidden_logs
from larq_compute_engine.mlir.dialects.types import Array
from larq_compute_engine.mlir.frontends import formats
from larq_compute_engine.mlir.verification.verify import TOLERANCE, Verdict, verify
from larq_compute_engine.tflite.python.delegate import load_delegate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="the model that was given to `lce convert`")
    parser.add_argument("converted", type=Path, help="the .tflite that it wrote")
    parser.add_argument(
        "inputs", type=Path, nargs="*", help="a .npy of samples for each input; random if absent"
    )
    parser.add_argument("--samples", type=int, default=4, help="random inputs to try (default 4)")
    parser.add_argument("--seed", type=int, default=0, help="for the random inputs")
    parser.add_argument(
        "--tolerance",
        type=float,
        default=TOLERANCE,
        help="the error allowed, relative to a tensor's largest value (default %(default)s)",
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    convert_source.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.samples < 1 or not 0 <= args.tolerance < 1:
        raise ValueError("--samples must be at least 1, and --tolerance between 0 and 1")
    converted, inputs = formats.read_tflite(args.converted), list(map(_load, args.inputs))
    source = convert_source.read(args.source, args)
    try:
        with hidden_logs():
            verdict = verify(
                source,
                converted,
                _interpreter,
                inputs,
                count=args.samples,
                seed=args.seed,
                tolerance=args.tolerance,
            )
    except RuntimeError as error:
        raise ModelError(f"cannot run the models: {error}") from error
    if args.json:
        print(json.dumps({"passed": verdict.mismatch is None, **vars(verdict)}, indent=2))
    else:
        _show(verdict)
    if verdict.mismatch is not None:
        print(f"error: mismatch at layer '{verdict.layer}': {verdict.mismatch}", file=sys.stderr)
    return int(verdict.mismatch is not None)


def _load(path: Path) -> Array:
    with path.open("rb") as file:
        try:
            return np.asarray(np.lib.format.read_array(file, allow_pickle=False))
        except ValueError as error:
            raise InputError(f"{path} is not a .npy file of numbers ({error})") from error


def _interpreter(model: bytes) -> Any:
    return Interpreter(model_content=model, experimental_delegates=[load_delegate()])


def _show(verdict: Verdict) -> None:
    print(f"Compared {verdict.tensors} tensors on {verdict.runs} inputs.")
    print(f"The outputs agree from end to end on {verdict.agreeing_runs} of them.")
    for layer, flips in verdict.rounding.items():
        print(f"Rounding near zero flipped {flips} sign{'s' * (flips > 1)} at '{layer}'.")
    if verdict.mismatch is None:
        print("Passed: every layer matches.")
    else:
        print(f"Failed: the first layer that differs is '{verdict.layer}'.")
