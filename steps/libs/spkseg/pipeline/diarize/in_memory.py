"""Diarization in one process. `run.sh` composes the same functions stage by stage."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from spkseg.diarization.transmissions import Transmission
from spkseg.errors import SpksegError
from spkseg.features.torch_backend import require_torchaudio
from spkseg.io.audio.spool import NO_SPOOL, Spool
from spkseg.io.kaldi.datadir import DataDir
from spkseg.jobs.batch import attempt_each, report_failures
from spkseg.pipeline.diarize.front_end import (
    Recording,
    compute_embeddings,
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
from spkseg.pipeline.diarize.planning import pools_to_label
from spkseg.pipeline.diarize.settings import DiarizeConfig
from spkseg.progress import progress
from spkseg.turns import Turn, TurnDistances

if TYPE_CHECKING:
    from spkseg.pipeline.runs.score import Reference, Scores


@dataclass(frozen=True)
class Diarization:
    """`failed` gives the cause for each recording that could not be labelled."""

    turns: list[Turn]
    durations: dict[str, float]
    failed: dict[str, str]
    distances: list[TurnDistances]
    scores: "Scores | None" = None

    @classmethod
    def of(
        cls, blocks: Iterable[TurnDistances], seconds: Mapping[str, float], failed: dict[str, str]
    ) -> "Diarization":
        blocks = list(blocks)
        turns = sorted(turn for block in blocks for turn in block.turns)
        durations = {name: seconds[name] for name in sorted(seconds) if name not in failed}
        return cls(turns, durations, dict(sorted(failed.items())), blocks)


def check_before_start(
    data: DataDir, config: DiarizeConfig, reference: Path | None, uem: Path | None
) -> "Reference | None":
    """Read everything that could be wrong, before the long work and before any output."""
    controller_times(data, config.cluster)
    _ = config.mfcc, config.llr_curves, config.role_model, config.speaker_model
    _ = config.pretrained and config.pretrained.extractor
    if reference is None:
        if uem:
            raise SpksegError("a UEM is of use only with a reference")
        return None
    from spkseg.pipeline.runs.score import read_reference

    return read_reference(reference, uem, data.recordings)


def diarize_data(data: DataDir, config: DiarizeConfig, spool: Spool = NO_SPOOL) -> Diarization:
    """The whole method on a checked input, but for the recordings that keep their turns."""
    pools = pools_to_label(data)
    durations: dict[str, float] = {}
    failed: dict[str, str] = {}
    stored, model = given_features(data, config), config.pretrained
    if config.features.backend == "torchaudio":
        require_torchaudio(config.features.device)

    def analyse(name: str) -> list[Transmission]:
        recording = Recording(name, data.recordings[name], spool=spool)
        segments, durations[name] = segment_recording(recording, data, config.segment)
        found = stored.read(segments) if stored else compute_features(recording, segments, config)
        vectors = compute_embeddings(recording, segments, model) if model else {}
        return [transmission._replace(embedding=vectors.get(key)) for key, transmission in found]

    def label(pool: str) -> list[TurnDistances]:
        analysed = dict(attempt_each(analyse, pools[pool], failed, "reading"))
        blocks = split_blocks([t for own in analysed.values() for t in own], config)
        measured = ((b, block_distances(b, config)) for b in progress(blocks, "clustering"))
        return label_pool(list(analysed), measured, len(blocks), data, config) if analysed else []

    failed_pools: dict[str, str] = {}
    labelled = dict(attempt_each(label, pools, failed_pools, "recordings"))
    failed = {r: cause for pool, cause in failed_pools.items() for r in pools[pool]} | failed
    report_failures(failed, len(data.recordings))
    return Diarization.of((b for own in labelled.values() for b in own), durations, failed)


def evaluate(result: Diarization, truth: "Reference", config: DiarizeConfig) -> "Scores":
    from spkseg.pipeline.runs.score import score_run

    dendrograms = result.distances if config.method == "paper" else ()
    return score_run(truth, result.turns, result.durations, config.scoring, dendrograms)
