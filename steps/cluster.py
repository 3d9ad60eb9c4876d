#!/usr/bin/env python3
"""Stage 5: group the segments by speaker and give each speaker a role; write EXP/clusters."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from spkseg.cli.program import run
from spkseg.cli.stage import Stage, run_stage
from spkseg.diarization.transmissions import Transmission
from spkseg.errors import SpksegError
from spkseg.io.kaldi.archives import ScpReader, archive_part, join_archives
from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.labels.turn_table import read_turns, write_turns
from spkseg.pipeline.diarize.experiment import Experiment
from spkseg.pipeline.diarize.labelling import label_pool
from spkseg.pipeline.diarize.stage_files import StoredTransmissions
from spkseg.progress import progress
from spkseg.turns import TurnDistances


def work(experiment: Experiment, data: DataDir, names: Sequence[str], out: Path) -> None:
    config, pools = experiment.config, data.pools
    stored = StoredTransmissions(experiment, data)
    index = experiment.folder(4) / f"{config.distances.distance}.scp"
    matrices = ScpReader(index)

    def read(blocks: dict[str, Sequence[str]]) -> Iterator[tuple[list[Transmission], np.ndarray]]:
        for name, segments in progress(blocks.items(), "blocks"):
            matrix = matrices.get(name)
            if (
                matrix is None
                or matrix.shape != (len(segments),) * 2
                or not np.isfinite(matrix).all()
            ):
                raise SpksegError(
                    f"{index}: '{name}' needs a finite matrix of {len(segments)} rows"
                )
            yield stored.read(segments), matrix

    labelled: dict[str, TurnDistances] = {}
    for name in progress(names, "clustering"):
        readable = [recording for recording in pools[name] if recording not in stored.failed]
        blocks = stored.blocks(name, readable)
        found = label_pool(readable, read(blocks), len(blocks), data, config)
        labelled |= zip(blocks, found, strict=True)
    write_turns(out / "turns.tsv", (turn for block in labelled.values() for turn in block.turns))
    with archive_part(out / "distances.ark") as add:
        for name, block in labelled.items():
            add(name, block.matrix)


def merge(experiment: Experiment, data: DataDir, jobs: list[Path]) -> None:
    out = experiment.folder(5)
    turns = (turn for job in jobs for turn in read_turns(job / "turns.tsv", in_file_order=True))
    write_turns(out / "turns.tsv", turns)
    join_archives(out / "distances.ark", [job / "distances.ark" for job in jobs])


if __name__ == "__main__":
    run(lambda: run_stage(__doc__, Stage(5, "pools", work, merge)))
