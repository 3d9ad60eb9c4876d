"""The `spkseg` command, and what it shares with the scripts under steps/ and utils/."""

import gc
import os

# Work is spread over cores by our own threads. Idle BLAS threads would only spin beside them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Importing numpy and numba makes many objects and little garbage; collecting took 0.07 s.
gc.set_threshold(100_000)
