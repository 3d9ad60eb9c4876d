#!/usr/bin/env python3
"""Stage 3: cepstra of every segment, and its most energetic frames; write EXP/mfcc."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from spkseg.cli.program import run
from spkseg.cli.stage import Stage, run_stage
from spkseg.diarization.transmissions import Transmission
from spkseg.io.audio.source import AudioError
from spkseg.io.kaldi.archives import archive_part, join_archives
from spkseg.io.kaldi.datadir import DataDir, write_data_dir
from spkseg.io.store.text import write_table
from spkseg.kernels.threads import parallel_map
from spkseg.pipeline.diarize.experiment import Experiment
from spkseg.pipeline.diarize.front_end import Recording, compute_features, given_features
from spkseg.pipeline.diarize.stage_files import joined_tables, read_segmented
from spkseg.progress import progress


def work(experiment: Experiment, data: DataDir, names: Sequence[str], out: Path) -> None:
    config, segmented = experiment.config, read_segmented(experiment, data)
    given = given_features(data, config)
    frames, failed = {}, {}

    def analyse(name: str) -> list[tuple[str, Transmission]]:
        recording, segments = (
            Recording(name, data.recordings[name], 0),
            segmented.by_recording[name],
        )
        try:
            return list(
                given.read(segments) if given else compute_features(recording, segments, config)
            )
        except AudioError as error:
            failed[name] = error.cause
            return []

    with archive_part(out / "feats.ark") as add_feats, archive_part(out / "vad.ark") as add_vad:
        for found in progress(parallel_map(analyse, names), "cepstra", len(names)):
            for name, transmission in found:
                add_feats(name, transmission.cepstra)
                add_vad(name, transmission.loud)
                frames[name] = len(transmission.loud)
    write_table(out / "utt2num_frames", frames)
    write_table(out / "failed", failed)


def merge(experiment: Experiment, data: DataDir, jobs: list[Path]) -> None:
    out = experiment.folder(3)
    tables = {"utt2num_frames": joined_tables(jobs, "utt2num_frames")}
    for name in ("feats", "vad"):
        parts = [job / f"{name}.ark" for job in jobs]
        tables[f"{name}.scp"] = join_archives(out / f"{name}.ark", parts)
    segmented = read_segmented(experiment, data).subset(tables["feats.scp"])
    write_data_dir(out, replace(segmented, tables=tables))
    write_table(out / "failed", joined_tables(jobs, "failed"))


if __name__ == "__main__":
    run(lambda: run_stage(__doc__, Stage(3, "recordings", work, merge)))
