"""The checkout, the cache of things that the tools install, and running other programs."""

from __future__ import annotations

import fcntl
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[2]


class SetupError(Exception):
    """Something that a tool needs is missing, and the tool cannot install it."""


def cache_dir() -> Path:
    if chosen := os.environ.get("LCE_CACHE_DIR"):
        return Path(chosen).resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "larq-compute-engine"


def cpu_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def say(message: str) -> None:
    """Reports progress on stderr, since callers read results from stdout."""
    print(message, file=sys.stderr, flush=True)


def run(*command: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """Returns a command's stdout, or raises SetupError with the end of all that it printed."""
    words = [str(word) for word in command]
    try:
        result = subprocess.run(
            words, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, text=True
        )
    except OSError as error:
        raise SetupError(f"cannot run {words[0]}: {error.strerror}") from error
    if result.returncode != 0:
        ending = (result.stdout + result.stderr).strip().splitlines()[-25:]
        raise SetupError("\n  ".join([f"`{shlex.join(words)}` failed:", *ending]))
    return result.stdout


def cached(name: str, install: Callable[[Path], object]) -> Path:
    """Returns the cache's folder `name`, which `install` has filled exactly once.

    The folder is filled in place, because environments cannot be moved. A marker written last
    tells a finished one from an interrupted one, and a lock makes other processes wait.
    """
    folder = cache_dir() / name
    marker = folder / ".complete"
    if marker.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(folder.name + ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not marker.exists():
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            marker.touch()
    return folder


def first_available(what: str, advice: str, *sources: Callable[[], Path]) -> Path:
    """Tries each source in turn. If all fail, the error gives the advice and every reason."""
    reasons = []
    for source in sources:
        try:
            return source()
        except SetupError as error:
            reasons.append(f"- {error}")
    raise SetupError("\n".join([f"{what} is missing. {advice} What was tried:", *reasons]))


def find_compiler() -> list[str]:
    """Returns the command of the C++ compiler that setup.py uses."""
    command = shlex.split(os.environ.get("CXX", ""))
    for candidate in [command] if command else [["c++"], ["g++"], ["clang++"]]:
        if shutil.which(candidate[0]):
            return candidate
    raise SetupError(
        "a C++17 compiler is missing. Install one (Debian: `apt-get install g++`; macOS: "
        "`xcode-select --install`), or name it in CXX."
    )


def run_tool(main: Callable[[], int]) -> NoReturn:
    try:
        sys.exit(main())
    except SetupError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
