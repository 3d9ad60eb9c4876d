"""One vector for each segment: its voice and its channel, from its cepstral statistics."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spkseg.models.gaussian import log_covariances

# The loud frames carry the voice, and the quiet ones the transmitter and the cockpit.
LOUD_SHARE, QUIET_SHARE = 0.6, 0.25
# A few seconds of speech cannot estimate a larger covariance.
COVARIANCE_CEPSTRA = 16
# Weight of the block's mean covariance in a segment's, which keeps the logarithm finite.
PRIOR_FRAMES = 20
# Half a second is short enough for most transmissions to give a pair of pieces.
PIECE_FRAMES = 50
# More pieces than this cost time and no longer change their covariance.
MOST_PIECES = 1000
# The median transmission, to which `noise` and `chance` are scaled.
TYPICAL_FRAMES = 250
# Weight of the diagonal in the covariance of the pieces, near the vector's dimension.
DIAGONAL_PRIOR = 150
# Two segments within this share of the chance distance are the same audio.
REPLAY_SHARE = 0.25
# A third of a typical segment's noise falls with its length; the rest is the channel's drift.
DRIFT_TO_SAMPLING = 2
# Variance floors, for cepstra and for vectors, that only constant signals reach.
CEPSTRAL_FLOOR, VECTOR_FLOOR = 1e-3, 1e-6


class SegmentVectors(NamedTuple):
    """A vector strays from its speaker's mean with `noise` times the within-speaker covariance."""

    vectors: np.ndarray
    noise: np.ndarray


def segment_vectors(
    segments: Sequence[np.ndarray], whitening: np.ndarray | None = None
) -> tuple[SegmentVectors, np.ndarray]:
    """The mean of the loud frames, that of the quiet ones, and the log covariance.

    Also the `whitening` of the cepstra, by default that of these segments' mean covariance.
    """
    frames = np.array([len(x) for x in segments])
    means = np.concatenate([_means(x[None]) for x in segments])
    scatters = np.concatenate([_scatters(x[None]) for x in segments])
    if whitening is None:
        variances, axes = np.linalg.eigh(scatters.sum(axis=0) / frames.sum())
        whitening = axes / np.sqrt(variances.clip(0) + CEPSTRAL_FLOOR)
    vectors = np.hstack([means, _log_covariances(scatters, frames, whitening)])
    noise = (TYPICAL_FRAMES / frames + DRIFT_TO_SAMPLING) / (1 + DRIFT_TO_SAMPLING)
    return SegmentVectors(vectors, noise), whitening


def chance_covariance(
    segments: Sequence[np.ndarray], vectors: np.ndarray, whitening: np.ndarray
) -> np.ndarray:
    """The covariance of a typical segment's vector from its choice of sounds alone.

    It is measured between adjacent pieces of one segment, which share speaker and channel.
    """
    pairs = [x[: len(x) // (2 * PIECE_FRAMES) * 2 * PIECE_FRAMES] for x in segments]
    pairs = [pair for x in pairs for pair in x.reshape(-1, 2, PIECE_FRAMES, x.shape[1])]
    pieces = np.array(pairs[:: 1 + len(pairs) * 2 // MOST_PIECES], np.float32)
    pieces = pieces.reshape(-1, PIECE_FRAMES, segments[0].shape[1])
    logs = _log_covariances(_scatters(pieces), PIECE_FRAMES, whitening)
    halves = np.hstack([_means(pieces), logs])
    steps = (halves[::2] - halves[1::2]) * np.sqrt(PIECE_FRAMES / TYPICAL_FRAMES / 2)
    spread = (np.square(steps).sum(axis=0) + vectors.var(axis=0) + VECTOR_FLOOR) / (len(steps) + 1)
    return (steps.T @ steps + DIAGONAL_PRIOR * np.diag(spread)) / (len(steps) + DIAGONAL_PRIOR)


def find_replays(vectors: np.ndarray, frames: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """True for a segment that is far nearer to an earlier one than chance allows."""
    scaled = vectors / np.sqrt(np.diag(chance) * len(chance))
    # The cap keeps very short segments, whose chance distance is large, from matching anything.
    reach = np.square(scaled).sum(axis=1) - REPLAY_SHARE * (TYPICAL_FRAMES / frames).clip(max=2)
    return np.tril(reach + reach[:, None] < 2 * scaled @ scaled.T, -1).any(axis=1)


def _means(x: np.ndarray) -> np.ndarray:
    """For segments by frames by cepstra: the loud and the quiet mean, side by side."""
    n = x.shape[1]
    rank = x[:, :, 0].argsort(axis=1, kind="stable").argsort(axis=1)
    kept = np.stack([rank >= int(n * (1 - LOUD_SHARE)), rank <= n * QUIET_SHARE], axis=1)
    means = kept.astype(np.float32) @ x / kept.sum(axis=2, keepdims=True)
    return means.reshape(len(x), 2 * x.shape[2])


def _scatters(x: np.ndarray) -> np.ndarray:
    low = x[:, :, :COVARIANCE_CEPSTRA].astype(np.float64)
    low -= np.full((1, x.shape[1]), 1 / x.shape[1]) @ low
    return low.transpose(0, 2, 1) @ low


def _log_covariances(
    scatters: np.ndarray, frames: np.ndarray | int, whitening: np.ndarray
) -> np.ndarray:
    """Near the mean covariance, squared distances between these are proportional to d_COV."""
    return log_covariances(whitening.T @ scatters @ whitening, frames, PRIOR_FRAMES)
