#!/usr/bin/env python3
"""Stage 2: find the transmissions of EXP/data, or check the given ones; write EXP/segmented."""

from spkseg.cli.program import run
from spkseg.cli.step import run_stage
from spkseg.pipeline.diarize.stages import SEGMENT

if __name__ == "__main__":
    run(lambda: run_stage(__doc__, SEGMENT))
