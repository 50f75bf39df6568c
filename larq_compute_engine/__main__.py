"""`python -m larq_compute_engine` is the `lce` command."""

import sys

from larq_compute_engine.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
