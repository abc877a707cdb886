"""The `pch` process. It sets itself up before the slow imports, which are most of a small question's time."""

import gc
import os
import sys


def main() -> None:
    gc.set_threshold(100_000)  # start-up and exact arithmetic make many objects, and few cycles
    # Our matrices are small, and the threads of OpenBLAS are slow to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        from pchlogic.views.cli.program import execute

        status = int(execute(sys.argv[1:]))
    except KeyboardInterrupt:
        status = 130
    gc.freeze()  # or the interpreter would sweep it all once more on its way out
    sys.exit(status)
