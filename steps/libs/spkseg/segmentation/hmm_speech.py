"""The speech detector of the 2005 slides: a two-state GMM-HMM, refined by frame energy.

Input is cepstra every 10 ms, with the log energy in place of c0.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from spkseg.features.trajectories import add_deltas
from spkseg.kernels.jit import kernel
from spkseg.models.gmm import Gmm
from spkseg.models.gmm_training import train_gmm
from spkseg.models.hmm import viterbi
from spkseg.options import option
from spkseg.segmentation.bursts import runs_of

FRAME_SECONDS = 0.01
DECIBELS = 10 / np.log(10)
CHUNK_FRAMES = 1 << 15
TRAINING_FRAMES = 100_000
UNSURE = -1
# Energy labels need this range between pauses and peaks, and ignore what lies further down.
LEAST_RANGE_DB, MOST_RANGE_DB = 10, 50
NOISE_SEGMENTS = 10
SMOOTHING = 0.9
FLOOR_CREEP_DB = 0.2 * FRAME_SECONDS
MEDIAN_FRAMES = 5


@dataclass(frozen=True)
class SpeechHmmConfig:
    mixtures: int = option(64, "Gaussians in each state of the speech detector", low=1, high=2048)
    use_level: bool = option(True, "let the HMM see the level as well as the cepstra")
    switch_penalty: float = option(
        10.0, "log likelihood that a change of state costs", "LLR", low=0
    )
    margin: float = option(6.0, "speech is this many dB above the noise floor", "DB", low=0)
    shortest: float = option(0.02, "shorter speech is dropped, in seconds", "SECONDS", low=0)


@dataclass(frozen=True, eq=False)
class SpeechHmm:
    config: SpeechHmmConfig
    pause: Gmm
    speech: Gmm

    def decode(self, cepstra: np.ndarray) -> np.ndarray:
        """The HMM's own decision for each frame."""
        emissions = np.empty((len(cepstra), 2), np.float32)
        for rows, frames in _observations(cepstra, self.config):
            emissions[rows, 0] = self.pause.log_likelihoods(frames)
            emissions[rows, 1] = self.speech.log_likelihoods(frames)
        return viterbi(emissions, -self.config.switch_penalty * (1 - np.eye(2))) == 1

    def detect(self, cepstra: np.ndarray) -> np.ndarray:
        """True for each frame of speech."""
        if not len(cepstra):
            return np.zeros(0, bool)
        speech = refine_by_energy(self.decode(cepstra), cepstra[:, 0], self.config.margin)
        for first, stop in runs_of(speech):
            if stop - first < round(self.config.shortest / FRAME_SECONDS):
                speech[first:stop] = False
        return speech


def train_speech_hmm(
    labelled: Iterable[tuple[np.ndarray, np.ndarray]], total_frames: int, config: SpeechHmmConfig
) -> SpeechHmm | None:
    """From cepstra and frame labels: 1, 0 or UNSURE. None if either class has no frames."""
    stride = max(1, total_frames // TRAINING_FRAMES)
    states: tuple[list[np.ndarray], ...] = [], []
    for cepstra, labels in labelled:
        for rows, frames in _observations(cepstra, config):
            for label, state in enumerate(states):
                state.append(frames[::stride][labels[rows][::stride] == label])
    if not all(sum(map(len, state)) for state in states):
        return None
    return SpeechHmm(config, *(train_gmm(np.concatenate(s), config.mixtures) for s in states))


def energy_labels(cepstra: np.ndarray) -> np.ndarray:
    """Labels to start from: loud frames are speech, quiet ones are not, the rest are UNSURE."""
    labels = np.full(len(cepstra), UNSURE, np.int8)
    if len(cepstra):
        level = DECIBELS * cepstra[:, 0]
        quiet, loud = np.percentile(level, [3, 99])
        span = min(loud - quiet, MOST_RANGE_DB)
        if span >= LEAST_RANGE_DB:
            labels[level > loud - 0.6 * span] = 1
            labels[level < loud - 0.8 * span] = 0
    return labels


def bootstrap_speech(cepstra: np.ndarray, config: SpeechHmmConfig) -> np.ndarray:
    """Rows of start and end in seconds, from a detector trained on this recording's energy."""
    hmm = train_speech_hmm([(cepstra, energy_labels(cepstra))], len(cepstra), config)
    return runs_of(hmm.detect(cepstra) if hmm else np.zeros(0, bool)) * FRAME_SECONDS


def widen(speech: np.ndarray, seconds: float) -> np.ndarray:
    """Take in the weak sounds around speech: fricatives, closures and breaths."""
    reach, widened = round(seconds / FRAME_SECONDS), speech.copy()
    for first, stop in runs_of(speech).tolist():
        widened[max(first - reach, 0) : stop + reach] = True
    return widened


def refine_by_energy(speech: np.ndarray, log_energy: np.ndarray, margin: float) -> np.ndarray:
    """Keep the speech that stands `margin` dB above the level of the ten longest pauses."""
    level = DECIBELS * log_energy.astype(np.float64)
    pauses = runs_of(~speech)
    longest = pauses[np.argsort(pauses[:, 0] - pauses[:, 1], kind="stable")[:NOISE_SEGMENTS]]
    noise = [level[first:stop] for first, stop in longest]
    floor = np.concatenate(noise).mean() if noise else level.min()
    votes = np.convolve(_above_floor(level, floor, margin), np.ones(MEDIAN_FRAMES, np.int8))
    return speech & (votes[MEDIAN_FRAMES // 2 :][: len(speech)] > MEDIAN_FRAMES // 2)


@kernel
def _above_floor(level: np.ndarray, noise: float, margin: float) -> np.ndarray:
    """The floor follows the smoothed level down as far as `noise`, and creeps up under speech."""
    above = np.zeros(len(level), np.int8)
    smoothed, floor = level[0], noise
    for t in range(len(level)):
        smoothed = SMOOTHING * smoothed + (1 - SMOOTHING) * level[t]
        floor = max(noise, min(floor + FLOOR_CREEP_DB, smoothed))
        above[t] = smoothed > floor + margin
    return above


def _observations(
    cepstra: np.ndarray, config: SpeechHmmConfig
) -> Iterator[tuple[slice, np.ndarray]]:
    """Chunks of cepstra and deltas. The level is relative to the peaks, so gain has no effect."""
    peak = np.percentile(cepstra[:, 0], 99) if len(cepstra) else 0
    for first in range(0, len(cepstra), CHUNK_FRAMES):
        rows = slice(first, first + CHUNK_FRAMES)
        chunk = cepstra[rows].astype(np.float32)
        chunk[:, 0] = np.maximum(chunk[:, 0] - peak, -MOST_RANGE_DB / DECIBELS)
        yield rows, add_deltas(chunk if config.use_level else chunk[:, 1:])
