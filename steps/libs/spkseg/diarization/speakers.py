"""Telling apart the speakers within each role."""

import numpy as np

from spkseg.diarization.clustering import Dendrogram, renumber
from spkseg.diarization.space import SpeakerSpace
from spkseg.models.gaussian import sum_by

# Prior log odds that two segments share a speaker. Controllers and people in a dialog are few and
# persistent; pilots come and go.
SAME_PERSISTENT, SAME_PILOT_NEARBY = 14.0, 1.5
# A persistent speaker has this many turns, or this share of the busiest one's; fewer are outliers.
FEWEST_TURNS, LEAST_SHARE = 4, 0.1
# No threshold joins two roles.
OTHER_ROLE = -1e9


def same_speaker_prior(persistent: np.ndarray, presence: np.ndarray) -> np.ndarray:
    """Log odds for pairs of one role."""
    return np.where(persistent, SAME_PERSISTENT, SAME_PILOT_NEARBY + np.log(presence))


def cluster_speakers(
    pair_llr: np.ndarray, persistent: np.ndarray, presence: np.ndarray, cut: float, fewest: int = 1
) -> np.ndarray:
    """Average linkage on the posterior log odds that two segments share a speaker."""
    odds = pair_llr + same_speaker_prior(persistent, presence)
    return Dendrogram(np.where(persistent == persistent[:, None], odds, OTHER_ROLE)).cut(
        cut, fewest
    )


def absorb_outliers(
    space: SpeakerSpace, rows: np.ndarray, speaker: np.ndarray, persistent: np.ndarray, fewest: int
) -> np.ndarray:
    """Give the segments of very small persistent speakers to the likeliest larger one."""
    sizes = np.bincount(speaker, persistent)
    is_outlier = persistent & (sizes < min(FEWEST_TURNS, LEAST_SHARE * sizes.max()))[speaker]
    if not is_outlier.any():
        return speaker
    hosts = np.flatnonzero(np.bincount(speaker, persistent & ~is_outlier))
    nearest = hosts[space.llr(rows, sum_by(speaker, rows), speaker)[:, hosts].argmax(axis=1)]
    tidied = renumber(np.where(is_outlier, nearest, speaker))
    return tidied if tidied.max() >= fewest - 1 else speaker
