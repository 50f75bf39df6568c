"""Compiles the exported kernels for the wheel, and loads them into it."""

import ctypes
import importlib.util
import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from larq_compute_engine.micro.errors import WheelError
from larq_compute_engine.micro.export import export_kernels
from larq_compute_engine.micro.methods import LCE_KERNELS

# The build whose private layouts include/ declares. pyproject.toml pins it.
VERSION = "0.dev20261023182759"
INCLUDE = Path(__file__).with_name("include")


def require() -> None:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise WheelError("this needs the tflite-micro wheel, which exists only for x86-64 Linux")
    if importlib.util.find_spec("tflite_micro") is None:
        raise WheelError(f"this needs the extra `micro`: pip install tflite-micro=={VERSION}")


def build_plugin(folder: Path) -> Path:
    """Exports the kernels into `folder`, and returns the library that is made from them."""
    sources = [path for path in export_kernels(folder) if path.suffix == ".cc"]
    entries = "".join(f'{{"{name}", {function}}},' for name, function in LCE_KERNELS.items())
    (folder / "op_list.cc").write_text(
        '#include "lce_micro_ops.h"\n#include "op_list.h"\n'
        f"const CustomOp kCustomOps[] = {{{entries} {{nullptr, nullptr}}}};\n"
    )
    library = folder / "liblce_micro.so"
    command: list[str | Path] = [
        *shlex.split(os.environ.get("CXX") or "c++"),
        *("-std=c++17", "-O1", "-ffp-contract=off", "-fno-exceptions", "-fno-rtti"),
        *("-DUSE_TFLM_COMPRESSION", f"-I{INCLUDE}", "-fPIC", "-shared", "-o", library),
        *(*sources, folder / "op_list.cc", INCLUDE.with_name("plugin.cc")),
    ]
    try:
        result = subprocess.run(command, capture_output=True, text=True)
    except OSError as error:
        raise WheelError(f"running our ops needs a C++17 compiler, in CXX: {error}") from error
    if result.returncode != 0:
        raise WheelError(f"the kernels did not compile: {result.stderr[-2000:]}")
    return library


def load_runtime() -> Any:
    """Imports the wheel's runtime, with its symbols open to libraries that are loaded later."""
    require()
    import tflite_micro

    ctypes.CDLL(tflite_micro.runtime._runtime.__file__, ctypes.RTLD_GLOBAL)
    return tflite_micro.runtime


def create(model: bytes, arena_size: int, plugin: Path | None) -> Any:
    """Returns the wheel's Interpreter, with our ops if `plugin` is given."""
    runtime = load_runtime()
    if plugin is not None:
        found = sys.modules["tflite_micro"].__version__
        if not found.startswith(VERSION):
            raise WheelError(f"our ops need tflite-micro=={VERSION}, but {found} is installed")
        ctypes.CDLL(os.fspath(plugin), ctypes.RTLD_GLOBAL)
    registerers = [] if plugin is None else ["LceRegisterOps"]
    return runtime.Interpreter.from_bytes(model, registerers, arena_size)
