"""The `spkseg` command, and what it shares with the scripts under steps/ and utils/."""

import os

# Work is spread over cores by our own threads. Idle BLAS threads would only spin beside them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
