"""Converts a Keras, SavedModel or .tflite model to a binarized .tflite.

The table at the end shows which layers are binary, and why any that looks binary is not.
"""

import argparse
import itertools
from pathlib import Path

from xdsl.dialects import builtin

from larq_compute_engine.cli import convert_source
from larq_compute_engine.files import write_atomically
from larq_compute_engine.mlir import conversion, pipeline, text
from larq_compute_engine.mlir.options import Options
from larq_compute_engine.mlir.report import table
from larq_compute_engine.mlir.target import Target

# Dumps leave out the data of constants with more elements than this.
_DUMPED_ELEMENTS = 4096


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a .h5, .keras or .tflite file, or a SavedModel")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the .tflite to write")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument(
        "--strict", action="store_true", help="fail if a layer that looks binary stays float"
    )
    parser.add_argument(
        "--compatible", action="store_true", help="write only what LCE 0.16 runs correctly"
    )
    parser.add_argument(
        "--target", choices=("arm", "xcore"), default="arm", help="arm (default) means any CPU"
    )
    parser.add_argument(
        "--no-pack-weights",
        dest="pack_weights",
        action="store_false",
        help="for microcontrollers: keep the binary weights of layers with real inputs as floats, "
        "and use no BITWISE_XOR",
    )
    parser.add_argument(
        "--dump-ir", type=Path, metavar="DIR", help="write the IR after each pass into this folder"
    )
    int8 = parser.add_argument_group("int8")
    for side in ("input", "output"):
        int8.add_argument(
            f"--inference-{side}-type",
            choices=("float32", "int8"),
            default="float32",
            help=f"the type of the model's {side}s",
        )
    int8.add_argument(
        "--default-int8-range",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="make all tensors int8, assuming this range where none was trained; loses accuracy",
    )
    convert_source.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    options = Options(
        Target(args.compatible, xcore=args.target == "xcore"),
        int8_inputs=args.inference_input_type == "int8",
        int8_outputs=args.inference_output_type == "int8",
        default_int8_range=args.default_int8_range and tuple(args.default_int8_range),
        pack_weights=args.pack_weights,
    )
    if args.output.exists() and args.model.exists() and args.output.samefile(args.model):
        raise ValueError(f"the output would overwrite the source model {args.model}")
    # TensorFlow can take minutes, so find this out first.
    if not args.output.parent.is_dir():
        raise ValueError(f"the output's folder {args.output.parent} does not exist")
    source = convert_source.read(args.model, args)
    result = conversion.convert(source, options, args.dump_ir and _dumper(args.dump_ir))
    if args.strict and result.report.problems:
        table.show(result.report, args.json)
        result.report.require_no_problem()
    write_atomically(args.output, result.model)
    table.show(result.report, args.json)
    return 0


def _dumper(folder: Path) -> pipeline.Observer:
    folder.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count()

    def dump(name: str, module: builtin.ModuleOp) -> None:
        path = folder / f"{next(numbers):02}-{name}.mlir"
        write_atomically(path, text.render(module, _DUMPED_ELEMENTS).encode())

    return dump
