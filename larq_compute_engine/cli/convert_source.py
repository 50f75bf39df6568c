"""The flags with which `lce convert` and `lce verify` read a source model."""

import argparse
import contextlib
import re
import sys
from pathlib import Path

from larq_compute_engine.logs import hidden_logs
from larq_compute_engine.mlir.frontends import any_file


def _shape(text: str) -> list[int]:
    sizes = re.split(r"\s*[,x\s]\s*", text.strip("()[], \t").lower())
    if not all(size.isdecimal() and int(size) > 0 for size in sizes):
        raise argparse.ArgumentTypeError(f"expected sizes such as 1,224,224,3, not {text!r}")
    return [int(size) for size in sizes]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("Keras and SavedModel input")
    group.add_argument(
        "--input-shape",
        type=_shape,
        action="append",
        metavar="1,H,W,C",
        help="fix dynamic dimensions; once for each input",
    )
    group.add_argument(
        "--custom-objects",
        type=Path,
        action="append",
        default=[],
        metavar="FILE.py",
        help="a Python file that defines the model's own layers and functions",
    )
    group.add_argument(
        "--allow-lambda",
        action="store_true",
        help="load Lambda layers, which runs code from the model file",
    )


def read(path: Path, args: argparse.Namespace) -> bytes:
    """The model as a .tflite."""
    # TensorFlow also prints to standard output, which may be carrying JSON.
    quiet = contextlib.nullcontext() if getattr(args, "debug", False) else hidden_logs()
    with quiet, contextlib.redirect_stdout(sys.stderr):
        return any_file.to_tflite(path, args.input_shape, args.custom_objects, args.allow_lambda)
