"""The process that arena.py starts: search MODEL LIMIT [PLUGIN] prints the smallest arena."""

import os
import resource
import sys
from pathlib import Path

import numpy as np

from larq_compute_engine.micro import models
from larq_compute_engine.micro.wheel import interpreter

_ALIGNMENT = 16


def _runs(model: models.Model, arena_size: int, plugin: Path | None, quiet: bool) -> bool:
    """Tries in a child, since TFLite Micro may crash when its arena is too small."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    status = 1
    try:
        if quiet:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
        micro = interpreter.create(model.data, arena_size, plugin)
        for index in range(model.inputs):
            details = micro.get_input_details(index)
            micro.set_input(np.zeros(details["shape"], details["dtype"]), index)
        micro.invoke()
        status = 0
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
    finally:
        os._exit(status)


def main(file: str, limit: str, library: str | None = None) -> int:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    interpreter.load_runtime()
    model, plugin = models.read(file), Path(library) if library else None
    fails, works = 0, int(limit) // _ALIGNMENT
    if not _runs(model, works * _ALIGNMENT, plugin, quiet=False):
        return 1
    while works - fails > 1:
        middle = (fails + works) // 2
        if _runs(model, middle * _ALIGNMENT, plugin, quiet=True):
            works = middle
        else:
            fails = middle
    print(works * _ALIGNMENT)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
