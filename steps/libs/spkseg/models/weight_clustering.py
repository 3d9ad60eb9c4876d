"""Agglomerative clustering of segments by the weights that they give to one mixture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spkseg.models.gmm import Gmm
from spkseg.models.gmm_training import train_gmm
from spkseg.options import option


@dataclass(frozen=True)
class WeightClusteringConfig:
    file_mixtures: int = option(64, "Gaussians in the mixture of one file", low=2, high=2048)
    weight_relevance: float = option(
        16.0, "MAP relevance factor of a set's weights", "FRAMES", low=1e-3
    )
    sets: int = option(3, "sets of segments that clustering leaves", low=1, high=4)


def cluster_segments(
    segments: Sequence[np.ndarray], config: WeightClusteringConfig
) -> list[np.ndarray]:
    """Merge the set and the model that score best together, until `config.sets` are left.

    A set's model is the file's mixture with adapted weights w', so a frame's likelihood ratio
    against that mixture is sum_c P(c | x) w'_c / w_c.
    """
    members = [[index] for index in range(len(segments))]
    if len(segments) <= config.sets:
        return [np.array(indices) for indices in members]
    frames = np.concatenate(segments)
    mixture = train_gmm(frames, config.file_mixtures)
    posteriors = _posteriors(mixture, frames)
    lengths = np.array([len(segment) for segment in segments])
    owners = np.repeat(np.arange(len(segments)), lengths)
    counts = np.add.reduceat(posteriors, lengths.cumsum() - lengths, dtype=np.float64)

    def log_ratios(model: int) -> np.ndarray:
        """The sum over the frames of each set."""
        weights = counts[model] + config.weight_relevance * mixture.weights
        gains = (weights / weights.sum() / mixture.weights).astype(np.float32)
        return np.bincount(owners, np.log(posteriors @ gains), len(segments))

    scores = np.column_stack([log_ratios(model) for model in range(len(segments))])
    for _ in range(len(segments) - config.sets):
        means = scores / lengths[:, None]
        gone = [not indices for indices in members]
        means[gone], means[:, gone] = -np.inf, -np.inf
        np.fill_diagonal(means, -np.inf)
        a, b = divmod(int(means.argmax()), len(means))
        members[a], members[b] = members[a] + members[b], []
        owners[owners == b] = a
        for totals in (scores, counts, lengths):
            totals[a] += totals[b]
        scores[:, a] = log_ratios(a)
    return [np.sort(indices) for indices in members if indices]


def _posteriors(mixture: Gmm, frames: np.ndarray) -> np.ndarray:
    components, shares = mixture.top_components(frames, 8)
    posteriors = np.zeros((len(frames), len(mixture)), np.float32)
    np.put_along_axis(posteriors, components, shares, axis=1)
    return posteriors
