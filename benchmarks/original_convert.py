"""Converts cached networks with LCE 0.16. Runs in that peer's environment."""

import functools
import sys
from pathlib import Path

import larq_compute_engine
from benchmarks import cache, networks, zoo


def _convert(name: str, path: Path) -> None:
    path.write_bytes(larq_compute_engine.convert_keras_model(zoo.load(name)))


def main(names: list[str]) -> None:
    for name in names:
        cache.fill(networks.original_path(name), functools.partial(_convert, name))


if __name__ == "__main__":
    main(sys.argv[1:])
