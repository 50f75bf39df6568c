"""Compiles each product, cuts its inner loop out of the assembly, and has llvm-mca simulate it."""

from __future__ import annotations

import dataclasses
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tools.support.host import ROOT, SetupError, run
from tools.support.native_build import FLAGS
from tools.support.ports.arm.dependencies import llvm_tool
from tools.support.ports.arm.toolchains import AARCH64, linux_toolchain

CPUS = ("cortex-a72", "neoverse-n1", "neoverse-v2")
_ITERATIONS = 500


@dataclasses.dataclass(frozen=True)
class Product:
    source: str
    # The loop's work is counted from its code: each of these instructions stands for so many MACs.
    instruction: str
    macs: int


PRODUCTS = {
    "plain": Product("benchmarks/arm/plain.cc", "cnt", 128),
    "lookup": Product("benchmarks/arm/lookup.cc", "tbl", 16 * 4 * 2),  # Channels, bits and rows.
    "neon": Product("larq_compute_engine/core/kernels/neon_product.cc", "cnt", 2 * 128),
    "neon_dotprod": Product("larq_compute_engine/core/kernels/neon_dotprod.cc", "cnt", 2 * 128),
}


def table(cpus: Sequence[str]) -> dict[str, dict[str, float]]:
    """Returns each product's MACs per cycle on each of the CPUs that has its instructions."""
    compiler = linux_toolchain(AARCH64) / "c++"
    rates = {}
    for name, product in PRODUCTS.items():
        assembly = run(compiler, *FLAGS, "-I.", "-S", "-o", "-", product.source, cwd=ROOT)
        loop = inner_loop(assembly, product.instruction)
        macs = product.macs * _count(loop, product.instruction)
        rates[name] = {cpu: macs / cycles for cpu in cpus if (cycles := _cycles(loop, cpu))}
    return rates


def inner_loop(assembly: str, instruction: str) -> str:
    """Returns the loop without inner labels that has the most of this instruction."""
    loops = re.finditer(r"^(\.L\d+):\n(?:(?!\.L\d+:).*\n)*?\s+\w+\s.*\1\n", assembly, re.MULTILINE)
    best = max((loop[0] for loop in loops), key=lambda loop: _count(loop, instruction), default="")
    if not _count(best, instruction):
        raise SetupError(f"GCC's output has no loop with `{instruction}`")
    return best


def _count(loop: str, instruction: str) -> int:
    return len(re.findall(rf"^\s*{instruction}\s", loop, re.MULTILINE))


def _cycles(loop: str, cpu: str) -> float | None:
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "loop.s")
        source.write_text(loop)
        options = ["-mtriple=aarch64", f"-mcpu={cpu}", f"-iterations={_ITERATIONS}"]
        try:
            report = run(*llvm_tool("llvm-mca"), *options, source)
        except SetupError as error:
            if "instruction requires" in str(error):
                return None
            raise
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / _ITERATIONS
