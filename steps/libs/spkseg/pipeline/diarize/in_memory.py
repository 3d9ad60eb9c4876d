"""Diarization in one process. `run.sh` composes the same functions stage by stage."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from spkseg.diarization.transmissions import Transmission
from spkseg.errors import SpksegError
from spkseg.io.audio.source import AudioError
from spkseg.io.kaldi.datadir import DataDir
from spkseg.kernels.threads import parallel_map
from spkseg.pipeline.diarize.front_end import (
    Recording,
    compute_features,
    given_features,
    segment_recording,
)
from spkseg.pipeline.diarize.labelling import (
    block_distances,
    controller_times,
    label_pool,
    split_blocks,
)
from spkseg.pipeline.diarize.settings import DiarizeConfig
from spkseg.progress import progress
from spkseg.turns import Turn, TurnDistances

if TYPE_CHECKING:
    from spkseg.pipeline.runs.score import Reference, Scores

log = logging.getLogger(__name__)

FEW_TURNS = 10


@dataclass(frozen=True)
class Diarization:
    """`failed` gives the cause for each recording that could not be read."""

    turns: list[Turn]
    durations: dict[str, float]
    failed: dict[str, str]
    distances: list[TurnDistances]
    scores: "Scores | None" = None


def check_before_start(
    data: DataDir, config: DiarizeConfig, reference: Path | None, uem: Path | None
) -> "Reference | None":
    """Read everything that could be wrong, before the long work and before any output."""
    controller_times(data, config.cluster)
    _ = config.mfcc, config.llr_curves
    if reference is None:
        if uem:
            raise SpksegError("a UEM is of use only with a reference")
        return None
    from spkseg.pipeline.runs.score import read_reference

    return read_reference(reference, uem, data.recordings)


def diarize_data(data: DataDir, config: DiarizeConfig) -> Diarization:
    """The whole method on a checked input, with no file written."""
    durations: dict[str, float] = {}
    failed: dict[str, str] = {}
    stored = given_features(data, config)

    def analyse(name: str) -> list[Transmission]:
        recording = Recording(name, data.recordings[name])
        try:
            segments, duration = segment_recording(recording, data, config.segment)
            found = (
                stored.read(segments) if stored else compute_features(recording, segments, config)
            )
            transmissions = [transmission for _, transmission in found]
        except AudioError as error:
            failed[name] = error.cause
            return []
        durations[name] = duration
        return transmissions

    def label(names: list[str]) -> list[TurnDistances]:
        transmissions = [t for found in parallel_map(analyse, names) for t in found]
        blocks = split_blocks(transmissions, config)
        measured = ((b, block_distances(b, config)) for b in progress(blocks, "clustering"))
        readable = [name for name in names if name in durations]
        return label_pool(readable, measured, len(blocks), data, config)

    pools = list(data.pools.values())
    turns: list[Turn] = []
    distances: list[TurnDistances] = []
    for blocks in progress(parallel_map(label, pools), "recordings", len(pools)):
        turns += [turn for block in blocks for turn in block.turns]
        distances += blocks
    report_failures(failed, len(data.recordings))
    suggest_pooling(len(pools), len(turns), config)
    durations, failed = dict(sorted(durations.items())), dict(sorted(failed.items()))
    return Diarization(sorted(turns), durations, failed, distances)


def suggest_pooling(pools: int, turns: int, config: DiarizeConfig) -> None:
    if config.cluster.system.roles and pools >= FEW_TURNS and 0 < turns < FEW_TURNS * pools:
        log.warning("these files hold too few turns to judge apart; for one frequency, use --pool")


def report_failures(failed: dict[str, str], recordings: int) -> None:
    if len(failed) == recordings == 1:
        raise SpksegError(*failed.values())
    for name in sorted(failed):
        log.error("recording %s failed: %s", name, failed[name])
    if len(failed) == recordings:
        raise SpksegError("no recording could be read")
