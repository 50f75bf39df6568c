"""Finds the smallest arena in which the wheel's interpreter runs a model."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from larq_compute_engine.micro.errors import WheelError
from larq_compute_engine.micro.methods import LCE_KERNELS, from_table
from larq_compute_engine.micro.models import Model, Op
from larq_compute_engine.micro.wheel import interpreter

# TFLite Micro keeps sizes in ints.
_LARGEST_ARENA = 2**31 - 16


def smallest_arenas(models: Sequence[Model]) -> list[int]:
    """Returns a multiple of 16 bytes for each model."""
    interpreter.require()
    available = {*from_table(), *(Op(True, name) for name in LCE_KERNELS)}
    if missing := sorted({op for model in models for op in model.ops} - available):
        names = ", ".join(repr(op.name) for op in missing)
        raise WheelError(f"the arena cannot be measured: the tflite-micro wheel lacks {names}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours = any(op.name in LCE_KERNELS for model in models for op in model.ops)
        plugin = [str(interpreter.build_plugin(folder))] if ours else []
        return [_measure(model, folder / "model.tflite", plugin) for model in models]


def _measure(model: Model, file: Path, plugin: list[str]) -> int:
    file.write_bytes(model.data)
    limit = min(4 * model.generous_arena + 2**20, _LARGEST_ARENA)
    # The search forks, which is safe only in a process without the caller's threads.
    result = subprocess.run(
        [sys.executable, "-m", f"{__package__}.search", file, str(limit), *plugin],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if result.returncode != 0:
        log = "; ".join(filter(None, map(str.strip, result.stderr.splitlines()[-6:])))
        raise WheelError(f"TFLite Micro cannot run {model.name}: {log or 'it crashed'}")
    return int(result.stdout)
