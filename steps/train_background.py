#!/usr/bin/env python3
"""`spkseg train-background`, with the features and each pass of EM shared among jobs."""

from spkseg.cli import train_background
from spkseg.cli.job_options import run_as_step
from spkseg.cli.program import run

if __name__ == "__main__":
    run(lambda: run_as_step(__doc__, train_background))
