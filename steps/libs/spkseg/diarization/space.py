"""A space, learnt from the recording itself, in which speakers differ and their turns do not.

In it a speaker is a point y ~ N(0, diag(phi)), and each of their turns is z ~ N(y, noise I).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spkseg.diarization.vectors import TurnVectors
from spkseg.kernels.jit import kernel

DIMENSIONS = 24
# Covariances from few turns lean on simpler ones, with these weights.
CHANCE_PRIOR, DIAGONAL_SHARE = 100, 0.2
LEAST_PHI = 2.0
TURNS_PER_NEIGHBOUR = 8


class Space(NamedTuple):
    z: np.ndarray
    noise: np.ndarray
    phi: np.ndarray

    def llr(self, speaker: np.ndarray | None = None) -> np.ndarray:
        """Turns by speakers: log P(that speaker, from their other turns) / P(someone new).

        By default every turn is a speaker, which compares all pairs of turns.
        """
        speaker = np.arange(len(self.z)) if speaker is None else speaker
        return _llr(self.z / self.noise[:, None], 1 / self.noise, speaker, self.phi)


def learn_spaces(
    turns: TurnVectors, distances: np.ndarray, rounds: int, neighbours: int
) -> Iterator[tuple[Space, np.ndarray]]:
    """The space of each round, and its likelihood ratios between turns.

    Nearest neighbours mostly share a speaker, so the steps between them show what to ignore.
    Audio that is played again would show nothing, and is left out of the learning.
    """
    centred = turns.vectors - np.average(turns.vectors, axis=0, weights=1 / turns.noise)
    fresh = np.flatnonzero(~turns.is_replay)
    vectors, noise, n = centred[fresh], turns.noise[fresh], len(fresh)
    k = min(neighbours, max(n // TURNS_PER_NEIGHBOUR, 2))
    for _ in range(max(rounds, 1)):
        within = turns.chance
        if rounds and n > 2:
            apart = distances[fresh][:, fresh] + np.diag(np.full(n, np.inf))
            nearest = np.argpartition(apart, k - 1, axis=1)[:, :k].T
            steps = (vectors - vectors[nearest]) / np.sqrt(noise + noise[nearest])[:, :, None]
            steps = steps.reshape(k * n, -1)
            within = (CHANCE_PRIOR * within + steps.T @ steps / k) / (CHANCE_PRIOR + n)
        axes, phi = _discriminants(vectors, noise, within)
        space = Space(centred @ axes, turns.noise, phi)
        llr = space.llr()
        distances = -(llr + llr.T) / 2  # they differ by rounding
        yield space, -distances


def _discriminants(
    vectors: np.ndarray, noise: np.ndarray, within: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The axes along which turns differ most, in units of `within`, and phi along each."""
    n, size = vectors.shape
    within = (1 - DIAGONAL_SHARE) * within + DIAGONAL_SHARE * np.diag(np.diag(within))
    whiten = np.linalg.inv(np.linalg.cholesky(within)).T
    white = vectors @ whiten
    total, axes = np.linalg.eigh((white.T / noise) @ white / (1 / noise).sum())
    # The axes were picked for their spread in these very turns, which overstates it.
    optimism = 1.4 + 0.6 * size / n
    kept = min(DIMENSIONS, max(n - 1, 1))
    phi = (total[-kept:] / optimism - 1).clip(0) + LEAST_PHI
    return whiten @ axes[:, -kept:] / np.sqrt(optimism), phi


@kernel
def _llr(f: np.ndarray, w: np.ndarray, speaker: np.ndarray, phi: np.ndarray) -> np.ndarray:
    """`f` is z / noise and `w` is 1 / noise; a speaker's are the sums over their turns."""
    speakers = 0
    for k in speaker:
        speakers = max(speakers, k + 1)
    f_sum, w_sum, alone = np.zeros((speakers, len(phi))), np.zeros(speakers), np.zeros(speakers)
    for i, k in enumerate(speaker):
        w_sum[k] += w[i]
        for d in range(len(phi)):
            f_sum[k, d] += f[i, d]
    for k in range(speakers):
        alone[k] = _evidence(f_sum, w_sum, k, f, w, 0, 0.0, phi)
    llr = np.zeros((len(f), speakers))
    for i, own in enumerate(speaker):
        new = _evidence(f, w, i, f, w, i, 0.0, phi)
        for k in range(speakers):
            llr[i, k] = _evidence(f_sum, w_sum, k, f, w, i, 1.0, phi) - alone[k] - new
        llr[i, own] = alone[own] - _evidence(f_sum, w_sum, own, f, w, i, -1.0, phi) - new
    return llr


@kernel
def _evidence(
    f_sum: np.ndarray,
    w_sum: np.ndarray,
    k: int,
    f: np.ndarray,
    w: np.ndarray,
    i: int,
    sign: float,
    phi: np.ndarray,
) -> float:
    """The log likelihood, up to terms that cancel, of speaker k with turn i added or taken away."""
    quadratic, determinant = 0.0, 1.0
    for d in range(len(phi)):
        precision = 1 + (w_sum[k] + sign * w[i]) * phi[d]
        quadratic += (f_sum[k, d] + sign * f[i, d]) ** 2 * phi[d] / precision
        determinant *= precision
    return (quadratic - math.log(determinant)) / 2
