"""Builds for an Arm config with Bazel, and packs its binaries into a wheel."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from ...bazel import command_line
from ...host import ROOT, SetupError, run
from ...native_build import BENCHMARK, PLUGIN, macos_tag
from ...python_env import development_environment
from .toolchains import AARCH64, linux_toolchain

CONFIGS = ("aarch64", "macos_arm64")


def bazel_build(*arguments: str) -> Path:
    """Runs `bazel build` with these options and targets, and returns the folder of the results."""
    with tempfile.TemporaryDirectory() as links:
        # This also leaves the checkout's bazel-bin as it was.
        command, environment = command_line(["build", f"--symlink_prefix={links}/", *arguments])
        if subprocess.call(command, env=environment, cwd=ROOT) != 0:
            raise SetupError(f"`bazel build {' '.join(arguments)}` failed")
        return Path(links, "bin").resolve()


def label(binary: Path) -> str:
    return f"//{binary.parent}:{binary.name}"


def build_wheel(config: str, folder: Path, *options: str) -> Path:
    """Writes the wheel of one of CONFIGS into `folder`. The options are Bazel's."""
    binaries = bazel_build(f"--config={config}", *options, label(PLUGIN), label(BENCHMARK))
    with tempfile.TemporaryDirectory() as scratch:
        settings = Path(scratch, "setup.cfg")
        settings.write_text(
            f"[build]\nbuild_base = {scratch}/build\n[egg_info]\negg_base = {scratch}\n"
            f"[bdist_wheel]\nplat_name = {_platform_tag(config)}\n"
        )
        script = f"from setuptools import build_meta; build_meta.build_wheel({scratch!r})"
        variables = {"DIST_EXTRA_CONFIG": str(settings), "LCE_BUILT_BINARIES": str(binaries)}
        run(development_environment(), "-c", script, cwd=ROOT, env=variables)
        (wheel,) = Path(scratch).glob("*.whl")
        folder.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(wheel, folder / wheel.name))


def _platform_tag(config: str) -> str:
    if config == "macos_arm64":
        return macos_tag("arm64")
    # The binaries need the C and C++ libraries of the compiler's own distribution, or later ones.
    options = ["-E", "-dM", "-include", "features.h", "-xc++", "/dev/null"]
    macros = run(linux_toolchain(AARCH64) / "c++", *options)
    glibc = re.search(r"__GLIBC_MINOR__ (\d+)", macros)
    return f"manylinux_2_{glibc[1]}_aarch64" if glibc else "linux_aarch64"
