"""GLR distances between transmissions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spkseg.diarization.block import places_among
from spkseg.diarization.transmissions import Transmission
from spkseg.models.gaussian import GaussianStats
from spkseg.models.glr import KINDS, pairwise_glr
from spkseg.options import option


@dataclass(frozen=True)
class DistanceConfig:
    distance: str = option("full", "d_COV, d_MEAN or their sum", choices=KINDS)
    first_cepstrum: int = option(0, "lowest cepstrum in the distances", low=0, high=1)
    last_cepstrum: int = option(14, "highest cepstrum in the distances", low=1)
    screen_frames: bool = option(False, "use only the frames that vad.scp keeps")
    prior_frames: float = option(50.0, "weight of the mean covariance in each segment's", low=0)


def segment_stats(transmissions: Sequence[Transmission], config: DistanceConfig) -> GaussianStats:
    """Whitened and of full rank."""
    columns = range(transmissions[0].cepstra.shape[1])[
        config.first_cepstrum : config.last_cepstrum + 1
    ]
    frames = (
        (t.cepstra[t.loud] if config.screen_frames else t.cepstra)[:, columns.start : columns.stop]
        for t in transmissions
    )
    return GaussianStats.of(frames, len(columns)).regularised().shrunk(config.prior_frames)


def updated_distances(
    old: Sequence[Transmission],
    distances: np.ndarray,
    new: Sequence[Transmission],
    config: DistanceConfig,
) -> np.ndarray:
    """The matrix of the `new` segments. Pairs that are among the `old` keep their distances."""
    place = places_among(old, new)
    order, kept = np.argsort(place < 0, kind="stable"), place[place >= 0]
    stats, back = segment_stats(new, config)[order], order.argsort()
    matrix = pairwise_glr(stats, config.distance, distances[np.ix_(kept, kept)])
    return matrix[np.ix_(back, back)].astype(np.float32)


def distance_matrix(stats: GaussianStats, kind: str) -> np.ndarray:
    """In float32, as it is stored, so that a run in stages equals one in memory."""
    return pairwise_glr(stats, kind).astype(np.float32)
