"""Prints llvm-mca's estimate of the MACs per cycle of each AArch64 inner loop.

On an Arm machine it also times the whole products.
"""

from __future__ import annotations

import argparse
import platform
import subprocess

from benchmarks.arm import estimates
from tools.support.host import ROOT, run_tool


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m benchmarks.arm", description=__doc__)
    parser.add_argument(
        "cpus", nargs="*", default=estimates.CPUS, help=f"default: {' '.join(estimates.CPUS)}"
    )
    cpus = parser.parse_args().cpus
    table = estimates.table(cpus)
    print("Estimated MACs per cycle, with all data in the L1 cache")
    print(" " * 14 + "".join(f"{cpu:>17}" for cpu in cpus))
    for name, rates in table.items():
        cells = [
            f"{rates[cpu]:.1f} ({rates[cpu] / table['plain'][cpu]:.2f}x)" if cpu in rates else "-"
            for cpu in cpus
        ]
        print(f"{name:<14}" + "".join(f"{cell:>17}" for cell in cells))
    if platform.machine() not in ("aarch64", "arm64"):
        return 0
    print("\nMeasured on this machine", flush=True)
    return subprocess.call(
        [ROOT / "tools/bazel", "run", "//benchmarks/arm:time_products"], cwd=ROOT
    )


if __name__ == "__main__":
    run_tool(main)
