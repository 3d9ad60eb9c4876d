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
from spkseg.kernels.jit import start_numba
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
    stored, model = given_features(data, config), config.pretrained
    if config.features.backend == "torchaudio":
        require_torchaudio(config.features.device)
    if pools:
        start_numba()  # once for all forks

    def analyse(name: str) -> tuple[list[Transmission], float]:
        recording = Recording(name, data.recordings[name], spool=spool)
        segments, seconds = segment_recording(recording, data, config.segment)
        found = stored.read(segments) if stored else compute_features(recording, segments, config)
        vectors = compute_embeddings(recording, segments, model) if model else {}
        return [segment._replace(embedding=vectors.get(key)) for key, segment in found], seconds

    def label(pool: str) -> Diarization:
        unread: dict[str, str] = {}
        heard = dict(attempt_each(analyse, pools[pool], unread, "reading", config.may_fork))
        blocks = split_blocks([t for own, _ in heard.values() for t in own], config)
        measured = ((b, block_distances(b, config)) for b in progress(blocks, "clustering"))
        found = label_pool(list(heard), measured, len(blocks), data, config) if heard else []
        return Diarization([], {name: own[1] for name, own in heard.items()}, unread, found)

    causes: dict[str, str] = {}
    parts = [part for _, part in attempt_each(label, pools, causes, "recordings", config.may_fork)]
    failed = {name: cause for pool, cause in causes.items() for name in pools[pool]}
    failed |= {name: cause for part in parts for name, cause in part.failed.items()}
    report_failures(failed, len(data.recordings))
    seconds = {name: own for part in parts for name, own in part.durations.items()}
    return Diarization.of((block for part in parts for block in part.distances), seconds, failed)


def evaluate(result: Diarization, truth: "Reference", config: DiarizeConfig) -> "Scores":
    from spkseg.pipeline.runs.score import score_run

    dendrograms = result.distances if config.method == "paper" else ()
    return score_run(truth, result.turns, result.durations, config.scoring, dendrograms)
