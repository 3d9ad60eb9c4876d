"""Labelled transmissions that were heard together, with the paper's features and distances."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from spkseg.diarization.paper import PAPER_MFCC
from spkseg.errors import SpksegError
from spkseg.features.mfcc import compute_mfcc
from spkseg.features.vad import loudest_frames
from spkseg.io.audio.source import AudioError
from spkseg.io.kaldi.datadir import DataDir
from spkseg.jobs.batch import report_failures
from spkseg.kernels.threads import parallel_map
from spkseg.models.glr import glr_matrix
from spkseg.pipeline.diarize.settings import PAPER
from spkseg.progress import progress
from spkseg.turns import CONTROLLER, ROLES

KINDS = ("cov", "mean")
# Liftering changes no distance, but it would change the principal components.
MFCC = replace(PAPER_MFCC, cepstral_lifter=0.0)
DIMENSION = MFCC.num_ceps - 1
LONGEST_SESSION = 600


class Heard(NamedTuple):
    utterance: str
    seconds: float
    frames: np.ndarray


@dataclass(frozen=True)
class Session:
    """Speakers are numbered across all sessions."""

    name: str
    utterances: list[str]
    speaker: np.ndarray
    is_controller: np.ndarray
    seconds: np.ndarray
    frames: list[np.ndarray]

    @cached_property
    def is_identified(self) -> np.ndarray:
        """A single id for all pilots is taken for a label of their role, not of a person."""
        return self.is_controller | (len(set(self.speaker[~self.is_controller])) > 1)

    @cached_property
    def distances(self) -> dict[str, np.ndarray]:
        return {kind: glr_matrix(self.frames, kind).astype(np.float32) for kind in KINDS}


def paper_features(samples: np.ndarray) -> np.ndarray:
    """c1 to c14 of the most energetic frames."""
    cepstra = compute_mfcc(samples, MFCC)
    return cepstra[loudest_frames(cepstra[:, 0], PAPER.features.keep_fraction), 1:]


def hear(
    data: DataDir, recording: str, alter: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> list[Heard]:
    return [
        Heard(name, len(samples) / MFCC.rate, paper_features(alter(samples)))
        for name, samples in data.utterance_audio(recording, MFCC.rate, one_signal=True)
    ]


def _with_roles_for_unknown_speakers(data: DataDir, pools: Iterable[list[str]]) -> DataDir:
    """Where no id of a role comes twice, the ids name no people, and the pool's role stands in."""
    roles, utt2spk = data.tables["utt2role"], dict(data.utt2spk)
    for recordings, role in product(pools, ROLES):
        names = [u for r in recordings for u in data.by_recording[r] if roles[u] == role]
        if all(len(data.spk2utt[data.utt2spk[name]]) == 1 for name in names):
            utt2spk |= dict.fromkeys(names, f"{recordings[0]} {role}")
    return replace(data, utt2spk=utt2spk)


def load_sessions(data: DataDir) -> tuple[list[Session], dict[str, str]]:
    """A session for each recording or pool, in parts if it is long; and the unreadable ones."""
    roles = data.tables["utt2role"]
    data = data.subset(name for name, role in roles.items() if role in ROLES)
    if not data.recordings:
        raise SpksegError("no utterance has the role controller or pilot, in utt2role or utt2spk")
    pools = data.pools
    data = _with_roles_for_unknown_speakers(data, pools.values())
    numbers = {speaker: number for number, speaker in enumerate(data.spk2utt)}
    failed: dict[str, str] = {}

    def hear_all(recordings: Iterable[str]) -> list[Heard]:
        heard = []
        for recording in recordings:
            try:
                heard += hear(data, recording)
            except AudioError as error:
                failed[recording] = str(error)
        return heard

    sessions = []
    heard_by_pool = progress(parallel_map(hear_all, pools.values()), "features", len(pools))
    for pool, heard in zip(pools, heard_by_pool, strict=True):
        parts = -(-len(heard) // LONGEST_SESSION)
        for part in range(parts):
            these = heard[part * len(heard) // parts : (part + 1) * len(heard) // parts]
            sessions.append(
                Session(
                    pool if parts == 1 else f"{pool}/{part + 1}",
                    [h.utterance for h in these],
                    np.array([numbers[data.utt2spk[h.utterance]] for h in these], np.int32),
                    np.array([roles[h.utterance] == CONTROLLER for h in these]),
                    np.array([h.seconds for h in these]),
                    [h.frames for h in these],
                )
            )
    report_failures(failed, len(data.recordings))
    return sessions, failed
