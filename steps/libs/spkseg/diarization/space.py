"""LDA on segment vectors, scored by a two-covariance PLDA (Brümmer and de Villiers, 2010).

Nearest neighbours stand in for speaker labels, as in nonparametric discriminant analysis
(Fukunaga and Mantock, 1983), so none are needed. After the LDA a speaker is a point
y ~ N(0, diag(phi)), and each of their segments is z ~ N(y, noise I).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spkseg.diarization.vectors import SegmentVectors
from spkseg.kernels.jit import kernel

# About as many axes as half an hour of radio has speakers.
DIMENSIONS = 24
# A within-speaker covariance from few segments is shrunk towards the chance covariance, as if by
# this many segments, and then by this share towards its diagonal.
CHANCE_PRIOR, DIAGONAL_SHARE = 100, 0.2
# Speakers not yet heard may differ along any axis.
LEAST_PHI = 2.0
# In a short block, further neighbours are mostly other speakers.
SEGMENTS_PER_NEIGHBOUR = 8
# Axes picked for their spread in n segments overstate it by about a + b dimensions / n.
OPTIMISM = 1.4, 0.6


class SpeakerSpace(NamedTuple):
    """The LDA projection, and the between-speaker variance along each of its axes."""

    mean: np.ndarray
    axes: np.ndarray
    phi: np.ndarray

    def statistics(self, segments: SegmentVectors) -> np.ndarray:
        """A row for each segment: z / noise, then 1 / noise. A speaker's is the sum of theirs."""
        z = (segments.vectors - self.mean) @ self.axes
        return np.c_[z / segments.noise[:, None], 1 / segments.noise]

    def llr(self, segments: np.ndarray, speakers: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Segments by speakers, from their statistics: log P(that speaker) / P(someone new).

        `own` is the speaker whose statistics include the segment, or -1; it is left out there.
        """
        return _llr(segments, speakers, own, self.phi)

    def pair_llr(self, segments: SegmentVectors) -> np.ndarray:
        """For every pair of segments: log P(one speaker) / P(two)."""
        rows = self.statistics(segments)
        llr = self.llr(rows, rows, np.arange(len(rows)))
        return (llr + llr.T) / 2  # they differ by rounding


def fit_spaces(
    segments: SegmentVectors,
    chance: np.ndarray,
    fresh: np.ndarray,
    distances: np.ndarray,
    rounds: int,
    neighbours: int,
) -> Iterator[tuple[SpeakerSpace, np.ndarray]]:
    """The space of each round and its `pair_llr`, which gives the next round its neighbours.

    Only the `fresh` segments count: a replay is its own neighbour, and shows no variation.
    """
    mean = np.average(segments.vectors, axis=0, weights=1 / segments.noise)
    vectors, noise, n = segments.vectors[fresh] - mean, segments.noise[fresh], len(fresh)
    k = min(neighbours, max(n // SEGMENTS_PER_NEIGHBOUR, 2))
    for _ in range(max(rounds, 1)):
        within = chance
        if rounds and n > 2:
            apart = distances[fresh][:, fresh] + np.diag(np.full(n, np.inf))
            nearest = np.argpartition(apart, k - 1, axis=1)[:, :k].T
            steps = (vectors - vectors[nearest]) / np.sqrt(noise + noise[nearest])[:, :, None]
            steps = steps.reshape(k * n, -1)
            within = (CHANCE_PRIOR * within + steps.T @ steps / k) / (CHANCE_PRIOR + n)
        space = SpeakerSpace(mean, *_discriminants(vectors, noise, within))
        distances = -space.pair_llr(segments)
        yield space, -distances


def _discriminants(
    vectors: np.ndarray, noise: np.ndarray, within: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The axes along which segments differ most, in units of `within`, and phi along each."""
    n, size = vectors.shape
    within = (1 - DIAGONAL_SHARE) * within + DIAGONAL_SHARE * np.diag(np.diag(within))
    whiten = np.linalg.inv(np.linalg.cholesky(within)).T
    white = vectors @ whiten
    total, axes = np.linalg.eigh((white.T / noise) @ white / (1 / noise).sum())
    optimism = OPTIMISM[0] + OPTIMISM[1] * size / n
    kept = min(DIMENSIONS, max(n - 1, 1))
    phi = (total[-kept:] / optimism - 1).clip(0) + LEAST_PHI
    return whiten @ axes[:, -kept:] / np.sqrt(optimism), phi


@kernel
def _llr(
    segments: np.ndarray, speakers: np.ndarray, own: np.ndarray, phi: np.ndarray
) -> np.ndarray:
    alone = np.zeros(len(speakers))
    for k in range(len(speakers)):
        alone[k] = _evidence(speakers, k, speakers, k, 0.0, phi)
    llr = np.zeros((len(segments), len(speakers)))
    for i in range(len(segments)):
        new = _evidence(segments, i, segments, i, 0.0, phi)
        for k in range(len(speakers)):
            if k == own[i]:
                llr[i, k] = alone[k] - _evidence(speakers, k, segments, i, -1.0, phi) - new
            else:
                llr[i, k] = _evidence(speakers, k, segments, i, 1.0, phi) - alone[k] - new
    return llr


@kernel
def _evidence(
    speakers: np.ndarray, k: int, segments: np.ndarray, i: int, sign: float, phi: np.ndarray
) -> float:
    """The log marginal likelihood, up to terms that cancel, of speaker k plus `sign` segment i."""
    weight = speakers[k, len(phi)] + sign * segments[i, len(phi)]
    quadratic, determinant = 0.0, 1.0
    for d in range(len(phi)):
        precision = 1 + weight * phi[d]
        quadratic += (speakers[k, d] + sign * segments[i, d]) ** 2 * phi[d] / precision
        determinant *= precision
    return (quadratic - math.log(determinant)) / 2
