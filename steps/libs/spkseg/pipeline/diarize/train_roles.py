"""Training a role model by self-training: the labels are the system's own confident answers."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np

from spkseg.diarization.block import WIDE_MFCC
from spkseg.diarization.role_model import fit_role_model
from spkseg.diarization.transmitter import transmitter_features
from spkseg.errors import SpksegError
from spkseg.features.degradation import RATE, degraded
from spkseg.features.mfcc import compute_mfcc
from spkseg.io.audio.reading import cut_spans, stream_audio
from spkseg.io.audio.source import AudioSource
from spkseg.io.store.archive import Archive
from spkseg.io.store.conf import PathLike, as_paths
from spkseg.io.store.owned import owned_file, require_replaceable
from spkseg.io.store.role_model import write_role_model
from spkseg.jobs.batch import attempt_each, report_failures
from spkseg.kernels.threads import one_blas_thread
from spkseg.options import settings_from
from spkseg.pipeline.diarize.in_memory import diarize_data
from spkseg.pipeline.diarize.inputs import gather_input
from spkseg.pipeline.diarize.merging import merged
from spkseg.pipeline.diarize.planning import with_given_corrections
from spkseg.pipeline.diarize.settings import build_config
from spkseg.turns import CONTROLLER, Turn

log = logging.getLogger(__name__)

# Answers this sure are nearly all right, and shorter turns are mostly clicks.
SURE, SHORTEST_SECONDS = 0.95, 0.5
# Of each role. With fewer, a model would learn single voices.
FEWEST_TURNS = 20
# Each turn is used as it is and through this many random receivers; more gained nothing.
DEGRADED_COPIES = 2
# The deviation of a degraded copy's ends, in seconds: detectors disagree by about this much.
EDGE_JITTER = 0.04


class Examples(NamedTuple):
    """One recording's rows of features, and the role of each."""

    features: np.ndarray
    is_controller: np.ndarray


class RoleTraining(NamedTuple):
    """How many turns of each role the model learnt from, and why any recording was left out."""

    controller_turns: int
    pilot_turns: int
    failed: dict[str, str]


@one_blas_thread()
def train_roles(
    audio: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    pool: bool | None = None,
    origin: str = "",
    labels: PathLike | None = None,
) -> RoleTraining:
    """Learn a role model from unlabelled audio files and folders, and write it to the file `out`.

    `pool` is that of `diarize`. `origin` says in the file where the audio came from. `labels` are
    corrections, as `diarize` takes them.
    """
    files = as_paths(audio)
    require_replaceable([Path(out)], [*files, *as_paths(labels)])
    examples, failed = gather_examples(files, pool, labels)
    how = "with corrected labels" if labels else "with no labels"
    return RoleTraining(*save_role_model(Path(out), list(examples.values()), origin, how), failed)


def gather_examples(
    audio: Sequence[Path], pool: bool | None = None, labels: PathLike | None = None
) -> tuple[dict[str, Examples], dict[str, str]]:
    """The examples of each recording, and the causes of those that failed.

    No role model labels them, so nothing of another model's recordings gets in.
    """
    options = {"role_model": "none", "pool": pool, "corrections": labels}
    config, archive = build_config(settings_from(options, "train_roles()")), Archive()
    data = gather_input(audio, None, None, config, None)
    data = with_given_corrections(data, config, None, archive)
    result, sure = merged(diarize_data(data, config), data, {}), defaultdict(list)
    for turn in result.turns:
        if turn.confidence >= SURE and turn.end - turn.start >= SHORTEST_SECONDS:
            sure[turn.recording].append(turn)

    def examples(name: str) -> Examples:
        return _examples(data.recordings[name], sure[name])

    failed: dict[str, str] = {}
    found = dict(attempt_each(examples, sure, failed, "augmenting", forks=True))
    report_failures(failed, len(data.recordings))
    return found, result.failed | failed


def save_role_model(
    path: Path, examples: Sequence[Examples], origin: str, how: str = "with no labels"
) -> tuple[int, int]:
    """Fit and write a model. Gives the number of turns of controllers and of pilots."""
    roles = np.concatenate([np.zeros(0, bool), *(own.is_controller for own in examples)])
    pilots, controllers = (np.bincount(roles, minlength=2) // (1 + DEGRADED_COPIES)).tolist()
    if min(pilots, controllers) < FEWEST_TURNS:
        raise SpksegError(
            f"only {controllers} controller turns and {pilots} pilot turns were clear, and "
            f"{FEWEST_TURNS} of each are needed; give longer recordings in which both sides speak"
        )
    model = fit_role_model(np.concatenate([own.features for own in examples]), roles)
    learnt = f"Learnt {how} from {len(examples)} recordings: {controllers} controller "
    learnt += f"turns and {pilots} pilot turns. {origin}"
    with owned_file(path) as staged:
        write_role_model(staged, model._asdict(), learnt.strip())
    return controllers, pilots


def _examples(source: AudioSource, turns: Sequence[Turn]) -> Examples:
    """The seed comes from the times, so a model depends on neither names nor order of files."""
    times = np.array([turn[1:3] for turn in turns])
    random, room = np.random.default_rng(crc32(times.tobytes())), 3 * EDGE_JITTER
    spans = np.rint((times + np.array([-room, room])).clip(0) * RATE).astype(int)
    rows = []
    for ends, span, samples in zip(
        times, spans, cut_spans(stream_audio(source, RATE, one_signal=True), spans), strict=True
    ):
        copies = []
        for copy in range(1 + DEGRADED_COPIES):
            moved = ends + random.normal(0, EDGE_JITTER, 2).clip(-room, room) * bool(copy)
            cut = samples[slice(*(np.rint(moved * RATE).astype(int) - span[0]).clip(0))]
            copies.append(compute_mfcc(degraded(random, cut) if copy else cut, WIDE_MFCC))
        rows.append(transmitter_features(copies))
    roles = np.repeat([turn.role == CONTROLLER for turn in turns], 1 + DEGRADED_COPIES)
    return Examples(np.concatenate(rows), roles)
