"""Writes the conformance models as C++: generate OUTPUT.cc answers.npz MODEL.tflite..."""

import sys
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

TYPES = {
    schema.TensorType.FLOAT32: "kFloat32",
    schema.TensorType.INT32: "kInt32",
    schema.TensorType.INT8: "kInt8",
    schema.TensorType.BOOL: "kBool",
}


class Source:
    """Collects definitions. Each method adds some, and returns an expression that uses them."""

    def __init__(self):
        self.lines = []

    def define(self, declaration, value):
        name = f"k{len(self.lines)}"
        self.lines.append(f"{declaration.format(name)} = {{{value}}};")
        return name

    def data(self, array):
        if array is None or not array.size:
            return "nullptr, 0"
        values = ",".join(map(str, array.tobytes()))
        return f"{self.define('alignas(16) constexpr uint8_t {}[]', values)}, {array.nbytes}"

    def pointer(self, array):
        return self.data(array).split(",")[0]

    def tensor(self, model, index):
        if index < 0:
            return "nullptr"
        tensor = model.subgraphs[0].tensors[index]
        quantized = tensor.quantization is not None and tensor.quantization.scale is not None
        fields = [
            f"DataType::{TYPES[tensor.type]}",
            f"{{{len(tensor.shape)}, {{{', '.join(map(str, tensor.shape))}}}}}",
            f"{float(tensor.quantization.scale[0]).hex()}F" if quantized else "0",
            str(tensor.quantization.zeroPoint[0]) if quantized else "0",
            self.data(model.buffers[tensor.buffer].data),
        ]
        return "&" + self.define("constexpr TensorInfo {}", ", ".join(fields))

    def case(self, path, answers):
        model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
        [op] = model.subgraphs[0].operators
        inputs = ", ".join(self.tensor(model, index) for index in op.inputs)
        operands = [
            self.define("constexpr const TensorInfo* {}[]", inputs),
            str(len(op.inputs)),
            self.tensor(model, op.outputs[0]),
            f"{{{self.data(op.customOptions)}}}",
        ]
        expected = answers[f"{path.stem}.output"]
        self.lines.append(f"static_assert({expected.nbytes} <= kMaxOutputBytes);")
        fields = [
            f'"{path.stem}"',
            f'"{model.operatorCodes[op.opcodeIndex].customCode.decode()}"',
            f"{{{', '.join(operands)}}}",
            self.pointer(answers[f"{path.stem}.input"]),
            self.pointer(expected),
        ]
        return f"{{{', '.join(fields)}}}"


def main(output, *files):
    answers = np.load(next(path for path in files if path.suffix == ".npz"))
    source = Source()
    cases = [source.case(path, answers) for path in sorted(files) if path.suffix == ".tflite"]
    table = source.define("constexpr Case {}[]", ",\n".join(cases))
    lines = [
        '#include "larq_compute_engine/tests/embedded/conformance.h"',
        "namespace compute_engine::embedded {",
        *source.lines,
        f"CaseList ConformanceCases() {{ return {{{table}, {len(cases)}}}; }}",
        "}",
    ]
    output.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
