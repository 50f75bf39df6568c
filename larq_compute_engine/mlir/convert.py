"""`lce convert` as the Bazel target //larq_compute_engine/mlir:convert."""

import sys

from larq_compute_engine.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["convert", *sys.argv[1:]]))
