#!/usr/bin/env python3
"""`spkseg verify`, with the features and the trials shared among jobs."""

from spkseg.cli import verify
from spkseg.cli.job_options import run_as_step
from spkseg.cli.program import run

if __name__ == "__main__":
    run(lambda: run_as_step(__doc__, verify))
