"""Run a .tflite model on NumPy arrays.

Each input file holds any number of samples along its first axis, or one sample without that axis.
"""

import argparse
import contextlib
import io
import zipfile
from pathlib import Path

import numpy as np

from larq_compute_engine.errors import InputError
from larq_compute_engine.files import write_atomically
from larq_compute_engine.logs import hidden_logs
from larq_compute_engine.tflite.python.interpreter import Interpreter
from larq_compute_engine.tflite.python.tensors import Array


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a .tflite file")
    parser.add_argument(
        "inputs", type=Path, nargs="+", metavar="INPUT", help="a .npy file for each model input"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help="a .npy file, or a .npz file for several outputs (default: print them)",
    )
    parser.add_argument(
        "--num-threads", "--num_threads", type=int, default=1, metavar="N", help="(default: 1)"
    )
    parser.add_argument("--progress", action="store_true", help="show a progress bar")


def run(args: argparse.Namespace) -> int:
    with contextlib.nullcontext() if args.debug else hidden_logs():
        interpreter = Interpreter(args.model, num_threads=args.num_threads)
    names = interpreter.output_names
    if len(args.inputs) != len(interpreter.input_names):
        raise InputError(
            f"{args.model} takes a file for each of its inputs {interpreter.input_names}, "
            f"but got {len(args.inputs)}"
        )
    if args.output:
        _check_output(args.output, len(names), [args.model, *args.inputs])

    results = interpreter.predict([_read_array(path) for path in args.inputs], args.progress)
    outputs = results if isinstance(results, list) else [results]
    if args.output is None:
        for name, array in zip(names, outputs, strict=True):
            print(f"{name}: {array.dtype} {array.shape}\n{array}")
        return 0
    buffer = io.BytesIO()
    if _is_archive(args.output):
        np.savez(buffer, *outputs)
    else:
        np.save(buffer, outputs[0])
    write_atomically(args.output, buffer.getbuffer())
    return 0


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def _check_output(output: Path, output_count: int, sources: list[Path]) -> None:
    """Fails before the model runs, which may take long."""
    if output_count != 1 and not _is_archive(output):
        raise InputError(f"the model has {output_count} outputs, so -o must name a .npz file")
    if not output.parent.is_dir():
        raise InputError(f"cannot write {output}: there is no folder {output.parent}")
    if output.exists() and any(source.exists() and output.samefile(source) for source in sources):
        raise InputError(f"-o would overwrite {output}, which this command reads")


def _read_array(path: Path) -> Array:
    with path.open("rb") as file:
        is_npy = file.read(6) == b"\x93NUMPY"
    if not is_npy:
        what = "an archive; save the one array" if zipfile.is_zipfile(path) else "not one; make it"
        raise InputError(f"expected a .npy file, but {path} is {what} with numpy.save()")
    try:
        # Mapped, so that a data set need not fit in memory.
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except (ValueError, EOFError) as error:
        cause = "it holds Python objects" if "objects" in str(error) else "it is cut off or damaged"
        raise InputError(f"cannot read {path}: {cause}") from error
