"""The peers' own Python environments, installed on first use from third_party/python."""

import platform
from pathlib import Path

from benchmarks.processes import BenchmarkError
from tools.support.python_env import environment


def is_x86() -> bool:
    """Whether the peers can run here: LCE 0.16 and OpenVINO's binary kernels need x86-64."""
    return platform.machine().lower() in ("x86_64", "amd64")


def original() -> Path:
    """The interpreter that has LCE 0.16, TensorFlow 2.16 and larq-zoo."""
    return _x86_environment("original", "LCE 0.16")


def openvino() -> Path:
    """The interpreter that has OpenVINO."""
    return _x86_environment("openvino", "OpenVINO's BinaryConvolution")


def _x86_environment(lock: str, title: str) -> Path:
    if not is_x86():
        raise BenchmarkError(f"{title} needs x86-64, and this machine is {platform.machine()}")
    return environment(lock)
