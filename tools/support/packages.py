"""Packages from conda-forge and Debian, unpacked into the cache without root."""

from __future__ import annotations

import fcntl
import os
import re
import shutil
import tempfile
from pathlib import Path

from .host import SetupError, cache_dir, cached, run, say


def conda_package(name: str, version: str) -> Path:
    """Returns the prefix of an environment that holds the package."""

    def install(prefix: Path) -> None:
        client = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
        if client is None:
            raise SetupError(f"conda-forge's {name} needs micromamba, mamba or conda on PATH")
        say(f"Installing {name} {version} from conda-forge")
        channels = ["--override-channels", "--channel", "conda-forge"]
        run(client, "create", "--yes", "--prefix", prefix, *channels, f"{name}={version}")

    return cached(f"conda/{name}-{version}", install)


def debian_packages(*names: str) -> Path:
    """Returns a folder that holds the packages' files. Dependencies are not followed."""

    def install(root: Path) -> None:
        _require_apt(names)
        say(f"Unpacking {', '.join(names)} from Debian")
        with tempfile.TemporaryDirectory() as downloads:
            try:
                run("apt-get", "download", *names, cwd=Path(downloads))
            except SetupError:
                run("apt-get", *_fresh_lists(), "download", *names, cwd=Path(downloads))
            for archive in Path(downloads).glob("*.deb"):
                run("dpkg", "--extract", archive, root)

    return cached(f"debian/{names[0]}", install)


def debian_overlay(name: str, always: str = "^$") -> Path:
    """Returns a folder with a package, and those of its dependencies that the system lacks.

    Dependencies whose names match the pattern `always` are included even if the system has them.
    """

    def download(folder: Path, *options: str) -> None:
        install = ["apt-get", *options, "install", "--no-install-recommends"]
        everything = run(*install, "--simulate", "-o", f"Dir::State::Status={os.devnull}", name)
        needed = re.findall(r"^Inst (\S+)", everything, re.MULTILINE)
        names = [name, *(other for other in needed if re.search(always, other))]
        private = ["-o", "Debug::NoLocking=1", "-o", f"Dir::Cache::Archives={folder}"]
        run(*install, "--yes", "--reinstall", "--download-only", *private, *names)

    def install(root: Path) -> None:
        _require_apt((name,))
        say(f"Unpacking {name} and its dependencies from Debian")
        with tempfile.TemporaryDirectory() as downloads:
            Path(downloads, "partial").mkdir()
            try:
                download(Path(downloads))
            except SetupError:
                download(Path(downloads), *_fresh_lists())
            for archive in Path(downloads).glob("*.deb"):
                run("dpkg", "--extract", archive, root)

    return cached(f"debian/{name}-overlay", install)


def debian_program(overlay: Path, path: str) -> list[str]:
    """Returns the command that runs a program of an overlay, with the libraries beside it."""
    multiarch = f"{os.uname().machine}-linux-gnu"
    libraries = ":".join(str(overlay / folder / multiarch) for folder in ("usr/lib", "lib"))
    return ["env", f"LD_LIBRARY_PATH={libraries}", str(overlay / path)]


def install_debian_packages(*names: str) -> None:
    """Installs packages on the system, for those that cannot run from another folder."""
    _require_apt(names)
    if os.geteuid() != 0:
        raise SetupError(f"Debian's package needs root: `sudo apt-get install {' '.join(names)}`")
    say(f"Installing {', '.join(names)} from Debian")
    run("apt-get", "update")
    quiet = {"DEBIAN_FRONTEND": "noninteractive"}
    run("apt-get", "install", "--yes", "--no-install-recommends", *names, env=quiet)


def _require_apt(names: tuple[str, ...]) -> None:
    if not shutil.which("apt-get"):
        raise SetupError(f"Debian's {names[0]} needs apt-get")


def _fresh_lists() -> list[str]:
    """Updates private package lists, as the system's may be absent or stale and need root."""
    state = cache_dir() / "debian" / "apt"
    (state / "lists" / "partial").mkdir(parents=True, exist_ok=True)
    options = ["-o", f"Dir::State::Lists={state / 'lists'}", "-o", f"Dir::Cache={state}"]
    # Bazel sets up several dependencies at once, and apt fails where it could wait.
    with (state / "update.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run("apt-get", *options, "update")
    return options
