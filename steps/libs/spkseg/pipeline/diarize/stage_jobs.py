"""The stages that run as jobs: what one job does, and how the jobs' folders are gathered."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spkseg.diarization.distances import distance_matrix, segment_stats
from spkseg.diarization.transmissions import Transmission
from spkseg.errors import SpksegError
from spkseg.features.torch_backend import require_torchaudio
from spkseg.io.audio.spool import step_spool
from spkseg.io.kaldi.archives import ScpReader, archive_part, join_archives
from spkseg.io.kaldi.datadir import DataDir, Segment, read_segments, write_data_dir, write_segments
from spkseg.io.labels.turn_table import read_turns, write_turns
from spkseg.io.store.archive import read_archive
from spkseg.io.store.owned import is_edited
from spkseg.io.store.text import write_table
from spkseg.jobs.batch import attempt_each, report_failures
from spkseg.jobs.tasks import Jobs, Share
from spkseg.kernels.jit import start_numba
from spkseg.models.glr import KINDS
from spkseg.options import settings_from, values_of
from spkseg.pipeline.diarize.experiment import Experiment
from spkseg.pipeline.diarize.front_end import (
    Recording,
    compute_embeddings,
    compute_features,
    given_features,
    segment_recording,
)
from spkseg.pipeline.diarize.labelling import label_pool
from spkseg.pipeline.diarize.planning import pools_to_label
from spkseg.pipeline.diarize.settings import build_config
from spkseg.pipeline.diarize.stage_files import (
    StoredTransmissions,
    failed_up_to,
    joined_tables,
    read_segmented,
)
from spkseg.pipeline.diarize.stages import (
    CLUSTER,
    DISTANCES,
    MFCC,
    SEGMENT,
    STAGES,
    XVECTORS,
    Stage,
)
from spkseg.pipeline.runs.folder import TURNS
from spkseg.turns import Turn, TurnDistances

Failed = dict[str, str]


class Split(NamedTuple):
    """`do` writes some units' results to a folder, and returns the causes of those that failed.

    `gather` joins such folders into one.
    """

    unit: str
    do: Callable[[Experiment, DataDir, Sequence[str], Path], Failed]
    gather: Callable[[Experiment, DataDir, list[Path], Path], None]

    def units(self, data: DataDir) -> Mapping[str, Sequence[str]]:
        """The recordings of each unit."""
        pools = pools_to_label(data)
        return pools if self.unit == "pools" else {r: [r] for r in sorted(chain(*pools.values()))}


def run_in_jobs(experiment: Experiment, data: DataDir, stage: Stage, jobs: Jobs) -> None:
    experiment.require(stage.previous, data)
    stamp, split = experiment.stamp(stage, data), SPLITS[stage]
    if stage in (SEGMENT, MFCC, XVECTORS) and not experiment.config.input.given_feats:
        sources = data.recordings.values()  # on a disk that is not mounted, keep the old results
        if not any(source.is_command or Path(source.location).exists() for source in sources):
            raise SpksegError(f"no audio file exists, such as {min(s.location for s in sources)}")
    if stage == CLUSTER:  # refuse now what the last stage would
        experiment.earlier_results(data, read_archive(experiment.path))
    experiment.clear(stage)
    path, values = str(experiment.path.absolute()), values_of(experiment.config)
    task = {"step": stage.step, "path": path, "values": values}
    with jobs.run(stage.step, do_share, len(split.units(data)), **task) as shares:
        before, units = failed_up_to(experiment, stage.previous), split.units(data)
        causes = joined_tables(shares, "failed")
        failed = {r: causes[unit] for unit in causes for r in units[unit] if r not in before}
        if len(before | failed) == len(data.recordings):
            report_failures(before | failed, len(data.recordings))
        with experiment.writing(stage, stamp) as staging:
            split.gather(experiment, data, shares, staging)
            write_table(staging / "failed", failed)


def do_share(share: Share, step: str, path: str, values: Mapping[str, object]) -> None:
    experiment = Experiment(Path(path), build_config(settings_from(values, "the task")))
    data, split = experiment.read_input(), SPLITS[next(s for s in STAGES if s.step == step)]
    start_numba()  # once for all forks
    failed = split.do(experiment, data, share.of(list(split.units(data))), share.out)
    write_table(share.out / "failed", failed)


def _segment(experiment: Experiment, data: DataDir, names: Sequence[str], out: Path) -> Failed:
    def segment(name: str) -> tuple[dict[str, Segment], float]:
        recording = Recording(name, data.recordings[name], spool=step_spool(experiment.path))
        return segment_recording(recording, data, experiment.config.segment)

    failed: Failed = {}
    found = dict(attempt_each(segment, names, failed, "segmenting", forks=True))
    write_segments(out / "segments", {k: v for own, _ in found.values() for k, v in own.items()})
    write_table(out / "durations", {name: seconds for name, (_, seconds) in found.items()})
    return failed


def _gather_segments(_: Experiment, data: DataDir, shares: list[Path], out: Path) -> None:
    segments: dict[str, Segment] = {}
    for share in shares:
        segments |= read_segments(share / "segments", data.recordings)
    write_data_dir(out, DataDir(data.recordings, segments).subset(segments))
    write_table(out / "durations", joined_tables(shares, "durations"))


def _make_mfcc(experiment: Experiment, data: DataDir, names: Sequence[str], out: Path) -> Failed:
    config, segmented = experiment.config, read_segmented(experiment, data)
    given = given_features(data, config)
    if config.features.backend == "torchaudio":
        require_torchaudio(config.features.device)

    def analyse(name: str) -> list[tuple[str, Transmission]]:
        recording = Recording(name, data.recordings[name], 0, step_spool(experiment.path))
        own = segmented.by_recording[name]
        return list(given.read(own) if given else compute_features(recording, own, config))

    failed: Failed = {}
    frames = {}
    with archive_part(out / "feats.ark") as add_feats, archive_part(out / "vad.ark") as add_vad:
        for _, found in attempt_each(analyse, names, failed, "cepstra", config.may_fork):
            for name, transmission in found:
                add_feats(name, transmission.cepstra)
                add_vad(name, transmission.loud)
                frames[name] = len(transmission.loud)
    write_table(out / "utt2num_frames", frames)
    return failed


def _gather_mfcc(experiment: Experiment, data: DataDir, shares: list[Path], out: Path) -> None:
    tables = {"utt2num_frames": joined_tables(shares, "utt2num_frames")}
    for name in ("feats", "vad"):
        tables[f"{name}.scp"] = _join(shares, f"{name}.ark", out, experiment.folder(MFCC))
    segmented = read_segmented(experiment, data).subset(tables["feats.scp"])
    write_data_dir(out, replace(segmented, tables=tables))


def _embed(experiment: Experiment, data: DataDir, names: Sequence[str], out: Path) -> Failed:
    model, segmented = experiment.config.pretrained, read_segmented(experiment, data)

    def embed(name: str) -> dict[str, np.ndarray]:
        assert model
        recording = Recording(name, data.recordings[name])
        return compute_embeddings(recording, segmented.by_recording[name], model)

    failed: Failed = {}
    with archive_part(out / "xvector.ark") as add:
        for _, vectors in attempt_each(embed, names, failed, "embeddings"):
            for name, vector in vectors.items():
                add(name, vector)
    return failed


def _gather_xvectors(experiment: Experiment, data: DataDir, shares: list[Path], out: Path) -> None:
    entries = _join(shares, "xvector.ark", out, experiment.folder(XVECTORS))
    segmented = read_segmented(experiment, data).subset(entries)
    write_data_dir(out, replace(segmented, tables={"xvector.scp": entries}))


def _measure(experiment: Experiment, data: DataDir, names: Sequence[str], out: Path) -> Failed:
    stored, failed = StoredTransmissions(experiment, data, DISTANCES), Failed()
    pool_of, blocks = {}, {}
    for pool in names:
        for name, segments in stored.blocks(pool).items():
            pool_of[name], blocks[name] = pool, segments

    def measure(name: str) -> list[np.ndarray]:
        stats = segment_stats(stored.read(blocks[name]), experiment.config.distances)
        return [distance_matrix(stats, kind) for kind in KINDS]

    with ExitStack() as files:
        archives = [files.enter_context(archive_part(out / f"{kind}.ark")) for kind in KINDS]
        for name, matrices in attempt_each(measure, blocks, failed, "distances"):
            for add, matrix in zip(archives, matrices, strict=True):
                add(name, matrix)
    write_table(out / "blocks", {name: " ".join(segments) for name, segments in blocks.items()})
    return {pool_of[name]: cause for name, cause in failed.items()}


def _gather_distances(experiment: Experiment, _: DataDir, shares: list[Path], out: Path) -> None:
    for kind in KINDS:
        entries = _join(shares, f"{kind}.ark", out, experiment.folder(DISTANCES))
        write_table(out / f"{kind}.scp", entries)
    write_table(out / "blocks", joined_tables(shares, "blocks"))


def _cluster(experiment: Experiment, data: DataDir, names: Sequence[str], out: Path) -> Failed:
    config, stored = experiment.config, StoredTransmissions(experiment, data, CLUSTER)
    index = experiment.folder(DISTANCES) / f"{config.distances.distance}.scp"
    matrices = ScpReader(index)
    if is_edited(experiment.folder(SEGMENT) / "segments"):  # the user's boundaries then stand
        data = replace(data, segments=stored.segmented.segments)

    def read(name: str, segments: Sequence[str]) -> tuple[list[Transmission], np.ndarray]:
        matrix = matrices.get(name)
        if matrix is None or matrix.shape != (len(segments),) * 2 or not np.isfinite(matrix).all():
            raise SpksegError(f"{index}: '{name}' needs a finite matrix of {len(segments)} rows")
        return stored.read(segments), matrix

    def label(pool: str) -> list[tuple[str, TurnDistances]]:
        readable, blocks = stored.readable(pool), stored.blocks(pool)
        found = label_pool(readable, map(read, blocks, blocks.values()), len(blocks), data, config)
        return list(zip(blocks, found, strict=True))

    failed: Failed = {}
    turns: list[Turn] = []
    with archive_part(out / "distances.ark") as add:
        for _, labelled in attempt_each(label, names, failed, "clustering", forks=True):
            for name, block in labelled:
                add(name, block.matrix)
                turns += block.turns
    write_turns(out / TURNS, turns)
    return failed


def _gather_turns(experiment: Experiment, _: DataDir, shares: list[Path], out: Path) -> None:
    turns = (turn for share in shares for turn in read_turns(share / TURNS, in_file_order=True))
    write_turns(out / TURNS, turns)
    _join(shares, "distances.ark", out, experiment.folder(CLUSTER))


def _join(shares: list[Path], name: str, out: Path, final: Path) -> dict[str, str]:
    return join_archives(out / name, [share / name for share in shares], final / name)


SPLITS = {
    SEGMENT: Split("recordings", _segment, _gather_segments),
    MFCC: Split("recordings", _make_mfcc, _gather_mfcc),
    XVECTORS: Split("recordings", _embed, _gather_xvectors),
    DISTANCES: Split("pools", _measure, _gather_distances),
    CLUSTER: Split("pools", _cluster, _gather_turns),
}
