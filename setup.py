"""Adds the compiled binaries to the package. pyproject.toml describes everything else."""

import sys
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

sys.path.insert(0, str(Path(__file__).resolve().parent))

from tools.support import host, native_build


class BinaryDistribution(Distribution):  # type: ignore[misc]
    def has_ext_modules(self) -> bool:
        return True


class BuildBinaries(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        destination = host.ROOT if self.inplace else Path(self.build_lib).resolve()
        try:
            native_build.build(destination, Path(self.build_temp).resolve())
        except host.SetupError as error:
            raise CompileError(str(error)) from error

    def get_source_files(self) -> list[str]:
        return []  # MANIFEST.in lists them.


class AnyPythonWheel(bdist_wheel):  # type: ignore[misc]
    def get_tag(self) -> tuple[str, str, str]:
        # The binaries use nothing of Python's, so only the platform matters.
        return "py3", "none", super().get_tag()[2]


setup(
    distclass=BinaryDistribution,
    cmdclass={"build_ext": BuildBinaries, "bdist_wheel": AnyPythonWheel},
)
