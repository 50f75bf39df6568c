"""Writes the generated parts of the test double: make_double FOLDER."""

import sys
from pathlib import Path

from ai_edge_litert import schema_py_generated as schema

TABLE = Path(__file__).parents[1] / "resolver_methods.tsv"
ROWS = [line.split("\t") for line in TABLE.read_text().splitlines()[1:]]


def main(folder):
    lines = []
    for kind, op, method in ROWS:
        code = getattr(schema.BuiltinOperator, op if kind == "builtin" else "CUSTOM")
        lines.append(f'LCE_METHOD({method}, {code}, "{op}")\n')
    (folder / "resolver_methods.inc").write_text("".join(lines))
    for name in ("micro_allocator.h", "micro_resource_variable.h", "system_setup.h"):
        text = '#include "tensorflow/lite/micro/micro_interpreter.h"\n'
        (folder / name).write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
