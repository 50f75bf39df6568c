"""The C++ tests under the sanitizers, and a short seeded run of each fuzzer."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path

from .. import suites
from ..host import SetupError, run
from ..packages import install_debian_packages
from ..results import Tally

DEPENDENCIES: dict[str, Callable[[], Path]] = {}

_TESTS = "//larq_compute_engine/tests:cc_tests"
_FUZZERS = "//larq_compute_engine/tests/fuzz"


def test() -> Tally:
    _require_libfuzzer()
    return (
        suites.bazel("--config=asan", _TESTS)
        + suites.bazel("--config=tsan", _TESTS)
        + suites.bazel("--config=fuzz", _FUZZERS)
    )


def _require_libfuzzer() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "empty.c")
        source.write_text("int LLVMFuzzerTestOneInput(void) { return 0; }")
        try:
            run("clang", "-fsanitize=fuzzer,address", source, cwd=source.parent)
        except SetupError:
            install_debian_packages("clang", "libclang-rt-dev")
