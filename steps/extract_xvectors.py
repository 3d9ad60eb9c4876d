#!/usr/bin/env python3
"""Stage 3, with --embedding-model: an embedding of every segment; write EXP/xvectors."""

from spkseg.cli.program import run
from spkseg.cli.step import run_stage
from spkseg.pipeline.diarize.stages import XVECTORS

if __name__ == "__main__":
    run(lambda: run_stage(__doc__, XVECTORS))
