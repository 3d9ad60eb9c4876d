#!/usr/bin/env python3
"""Stage 3: cepstra of every segment, and its most energetic frames; write EXP/mfcc."""

from spkseg.cli.program import run
from spkseg.cli.step import run_stage
from spkseg.pipeline.diarize.stages import MFCC

if __name__ == "__main__":
    run(lambda: run_stage(__doc__, MFCC))
