#!/usr/bin/env python3
"""Stage 8: `spkseg transcribe`, with the turns shared among jobs."""

from spkseg.cli import transcribe
from spkseg.cli.job_options import run_as_step
from spkseg.cli.program import run

if __name__ == "__main__":
    run(lambda: run_as_step(__doc__, transcribe))
