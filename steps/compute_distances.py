#!/usr/bin/env python3
"""Stage 4: d_COV, d_MEAN and their sum between segments, as Kaldi matrices in EXP/distances."""

from spkseg.cli.program import run
from spkseg.cli.step import run_stage
from spkseg.pipeline.diarize.stages import DISTANCES

if __name__ == "__main__":
    run(lambda: run_stage(__doc__, DISTANCES))
