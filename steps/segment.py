#!/usr/bin/env python3
"""Stage 2: find the transmissions of EXP/data, or check the given ones; write EXP/segmented."""

from collections.abc import Sequence
from pathlib import Path

from spkseg.cli.program import run
from spkseg.cli.stage import Stage, run_stage
from spkseg.io.audio.source import AudioError
from spkseg.io.kaldi.datadir import DataDir, Segment, read_segments, write_data_dir, write_segments
from spkseg.io.store.text import write_table
from spkseg.kernels.threads import parallel_map
from spkseg.pipeline.diarize.experiment import Experiment
from spkseg.pipeline.diarize.front_end import Recording, segment_recording
from spkseg.pipeline.diarize.in_memory import report_failures
from spkseg.pipeline.diarize.stage_files import joined_tables
from spkseg.progress import progress


def work(experiment: Experiment, data: DataDir, names: Sequence[str], out: Path) -> None:
    durations, failed = {}, {}

    def segment(name: str) -> dict[str, Segment]:
        recording = Recording(name, data.recordings[name])
        try:
            segments, durations[name] = segment_recording(
                recording, data, experiment.config.segment
            )
        except AudioError as error:
            segments, failed[name] = {}, error.cause
        return segments

    found = progress(parallel_map(segment, names), "segmenting", len(names))
    write_segments(out / "segments", {k: v for segments in found for k, v in segments.items()})
    write_table(out / "durations", durations)
    write_table(out / "failed", failed)


def merge(experiment: Experiment, data: DataDir, jobs: list[Path]) -> None:
    out, failed = experiment.folder(2), joined_tables(jobs, "failed")
    if len(failed) == len(data.recordings):
        report_failures(failed, len(data.recordings))
    segments: dict[str, Segment] = {}
    for job in jobs:
        segments |= read_segments(job / "segments", data.recordings)
    write_data_dir(out, DataDir(data.recordings, segments).subset(segments))
    write_table(out / "durations", joined_tables(jobs, "durations"))
    write_table(out / "failed", failed)


if __name__ == "__main__":
    run(lambda: run_stage(__doc__, Stage(2, "recordings", work, merge)))
