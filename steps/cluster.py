#!/usr/bin/env python3
"""Stage 5: group the segments by speaker and give each speaker a role; write EXP/clusters."""

from spkseg.cli.program import run
from spkseg.cli.step import run_stage
from spkseg.pipeline.diarize.stages import CLUSTER

if __name__ == "__main__":
    run(lambda: run_stage(__doc__, CLUSTER))
