"""The report as text."""

import json
import sys

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from larq_compute_engine.mlir.report.rows import Report, Row

# A pipe has no width, and its reader wants whole lines.
_UNLIMITED_WIDTH = 10_000


def _status(row: Row) -> Text:
    if row.reason:
        return Text("NO (see below)", "bold red")
    return Text("yes", "green") if row.binary else Text("no")


def show(report: Report, as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(report.as_dict(), indent=2))
        return
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.add_column("Layer", overflow="fold")
    for title in ("Op", "Binary", "Weights"):
        table.add_column(title, no_wrap=True)
    for title in ("MACs", "Bytes"):
        table.add_column(title, justify="right", no_wrap=True)
    several = len({row.subgraph for row in report.layers}) > 1
    for row in report.layers:
        name = f"{row.name} (subgraph {row.subgraph})" if several else row.name
        macs = "dynamic" if row.macs is None else f"{row.macs:,}"
        table.add_row(Text(name), row.op, _status(row), row.weights, macs, f"{row.bytes:,}")
    Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH).print(table)

    total = sum(row.macs or 0 for row in report.layers)
    binary = sum(row.macs or 0 for row in report.layers if row.binary)
    share = f", with {binary / total:.1%} of the MACs" if total else ""
    print(f"\nBinary layers: {report.binary_layers} of {len(report.layers)}{share}.")
    print(f"File size: {report.file_bytes:,} bytes.")
    if report.incompatibilities:
        print(f"LCE 0.16 cannot run this file. It has {'; '.join(report.incompatibilities)}.")
    else:
        print("LCE 0.16 can run this file.")
    for problem in report.problems:
        print(f"warning: {problem}")
