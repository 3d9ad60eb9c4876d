#!/usr/bin/env python3
"""Stage 4: d_COV, d_MEAN and their sum between segments, as Kaldi matrices in EXP/distances."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from spkseg.cli.program import run
from spkseg.cli.stage import Stage, run_stage
from spkseg.diarization.distances import distance_matrix, segment_stats
from spkseg.io.kaldi.archives import archive_part, join_archives
from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.store.text import write_table
from spkseg.models.glr import KINDS
from spkseg.pipeline.diarize.experiment import Experiment
from spkseg.pipeline.diarize.stage_files import StoredTransmissions, joined_tables
from spkseg.progress import progress


def work(experiment: Experiment, data: DataDir, names: Sequence[str], out: Path) -> None:
    stored, pools = StoredTransmissions(experiment, data), data.pools
    blocks = {k: v for name in names for k, v in stored.blocks(name, pools[name]).items()}

    with ExitStack() as files:
        add = {kind: files.enter_context(archive_part(out / f"{kind}.ark")) for kind in KINDS}
        for name, segments in progress(blocks.items(), "distances"):
            stats = segment_stats(stored.read(segments), experiment.config.distances)
            for kind in KINDS:
                add[kind](name, distance_matrix(stats, kind))
    write_table(out / "blocks", {name: " ".join(segments) for name, segments in blocks.items()})


def merge(experiment: Experiment, data: DataDir, jobs: list[Path]) -> None:
    out = experiment.folder(4)
    for kind in KINDS:
        parts = [job / f"{kind}.ark" for job in jobs]
        write_table(out / f"{kind}.scp", join_archives(out / f"{kind}.ark", parts))
    write_table(out / "blocks", joined_tables(jobs, "blocks"))


if __name__ == "__main__":
    run(lambda: run_stage(__doc__, Stage(4, "pools", work, merge)))
