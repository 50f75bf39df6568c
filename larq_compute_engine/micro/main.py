"""The main program of //larq_compute_engine/micro:resolver."""

import os
import sys

from larq_compute_engine.micro.command import main

if __name__ == "__main__":
    # `bazel run` starts programs in their own folder, but paths are meant from the user's.
    os.chdir(os.environ.get("BUILD_WORKING_DIRECTORY", "."))
    sys.exit(main())
