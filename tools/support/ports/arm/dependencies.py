"""The libraries and analysis tools of the Arm port."""

from __future__ import annotations

import platform
import re
import shutil
from pathlib import Path

from ...host import cached, first_available, say
from ...packages import debian_overlay, debian_program
from ...python_env import LOCKS, find_python, uv

LLVM_VERSION = 19  # The first with a model of the Neoverse V2 that Debian 12 and 13 both have.


def litert(uv_platform: str) -> Path:
    """Returns the package folder of the locked LiteRT, from another platform's wheel."""
    (pin,) = re.findall(r"^ai-edge-litert==\S+", (LOCKS / "dev.txt").read_text(), re.MULTILINE)

    def install(folder: Path) -> None:
        say(f"Installing {pin} for {uv_platform}")
        choice = [f"--python={find_python()}", f"--python-platform={uv_platform}"]
        uv("pip", "install", *choice, "--no-deps", "--target", folder, pin)

    return cached(f"arm/{pin.replace('==', '-')}-{uv_platform}", install) / "ai_edge_litert"


def openblas() -> Path:
    """Returns the folder of libopenblas.so.0, which stands in for Accelerate on Linux."""
    folder = f"usr/lib/{platform.machine()}-linux-gnu"
    for system in (Path("/", folder), Path("/usr/lib64"), Path("/usr/lib")):
        if (system / "libopenblas.so.0").exists():
            return system
    return first_available(
        "OpenBLAS",
        "Install your system's package of it.",
        lambda: debian_overlay("libopenblas0-serial") / folder / "openblas-serial",
    )


def llvm_tool(name: str) -> list[str]:
    """Returns the command of llvm-mca, llvm-objdump or another of LLVM's programs."""
    if found := shutil.which(f"{name}-{LLVM_VERSION}"):
        return [found]
    root = first_available(
        f"LLVM {LLVM_VERSION}",
        f"Put {name}-{LLVM_VERSION} on PATH.",
        lambda: debian_overlay(f"llvm-{LLVM_VERSION}"),
    )
    return debian_program(root, f"usr/lib/llvm-{LLVM_VERSION}/bin/{name}")
