"""The tests run side by side, where the waiting threads of a numeric library only take time."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
