"""Show this CPU's features, the kernel chosen for it, and package versions."""

import argparse
import json
import platform
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from larq_compute_engine.tflite.python import delegate
from larq_compute_engine.version import __version__

_PACKAGES = ("ai-edge-litert", "numpy", "xdsl", "tensorflow", "tf-keras", "larq")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the same as JSON")


def run(args: argparse.Namespace) -> int:
    kernel = delegate.kernel_of(delegate.load_delegate())
    versions = {
        "larq-compute-engine": __version__,
        "python": platform.python_version(),
        **{name: _version(name) for name in _PACKAGES},
    }
    if args.json:
        report = {
            "cpu": _cpu_name(),
            "cpu_features": delegate.cpu_features(),
            "kernel": kernel,
            "supported_kernels": delegate.supported_kernels(),
            "plugin": delegate.delegate_path(),
            "versions": versions,
        }
        print(json.dumps(report, indent=2))
        return 0

    rows = {
        "CPU": _cpu_name(),
        "CPU features": " ".join(delegate.cpu_features()) or "none that the kernels use",
        "Kernel": kernel if delegate.kernel_is_simd(kernel) else f"{kernel} (not SIMD, so slow)",
        "Supported kernels": " ".join(delegate.supported_kernels()),
        "Plug-in": delegate.delegate_path(),
        **{name: version or "not installed" for name, version in versions.items()},
    }
    width = max(map(len, rows))
    for label, value in rows.items():
        print(f"{label:<{width}}  {value}")
    return 0


def _cpu_name() -> str:
    if sys.platform == "darwin":
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        name = subprocess.run(command, capture_output=True, text=True).stdout.strip()
        return f"{name} ({platform.machine()})" if name else platform.machine()
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    match = re.search(r"^model name\s*: (.+)$", text, re.MULTILINE)
    return f"{match[1]} ({platform.machine()})" if match else platform.machine()


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
