"""Sufficient statistics of full-covariance Gaussians, many at a time."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

# A variance this small, beside the others, is rounding error.
SINGULAR = 1e-11


def sum_by(group: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The sum of the rows in each group."""
    total = np.zeros((group.max() + 1, *rows.shape[1:]))
    for index, row in zip(group.tolist(), rows, strict=True):
        total[index] += row
    return total


def log_covariances(scatters: np.ndarray, frames: np.ndarray | int, prior: float) -> np.ndarray:
    """Log-Euclidean coordinates (Arsigny et al., 2007): the lower triangle of each log S.

    Each covariance is first drawn towards I, as if by `prior` frames.
    """
    values, axes = np.linalg.eigh(scatters)
    logs = np.log((values.clip(0) + prior) / (np.reshape(frames, (-1, 1)) + prior))
    rows, columns = np.tril_indices(scatters.shape[1])
    return ((axes * logs[:, None]) @ axes.transpose(0, 2, 1))[:, rows, columns]


@dataclass(frozen=True)
class GaussianStats:
    """For each segment: N, the mean, and the scatter N S about that mean."""

    count: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray

    @classmethod
    def of(cls, segments: Iterable[np.ndarray], dimension: int) -> "GaussianStats":
        counts, means, scatters = [], [], []
        for frames in segments:
            x = np.asarray(frames, np.float64).reshape(-1, dimension)
            mean = np.ones(len(x)) @ x / max(len(x), 1)
            x = x - mean
            counts.append(len(x))
            means.append(mean)
            scatters.append(x.T @ x)
        return cls(
            np.array(counts, np.float64),
            np.reshape(means, (-1, dimension)),
            np.reshape(scatters, (-1, dimension, dimension)),
        )

    @classmethod
    def joined(cls, parts: Iterable["GaussianStats"]) -> "GaussianStats":
        fields = zip(*((part.count, part.mean, part.scatter) for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def __len__(self) -> int:
        return len(self.count)

    def __getitem__(self, index: np.ndarray | slice) -> "GaussianStats":
        return GaussianStats(self.count[index], self.mean[index], self.scatter[index])

    @property
    def dimension(self) -> int:
        return self.mean.shape[1]

    def merged(self, group: np.ndarray) -> "GaussianStats":
        """The statistics of each group's frames together. Groups count from 0, with none empty."""
        count = np.bincount(group, self.count)
        mean = sum_by(group, self.count[:, None] * self.mean) / np.maximum(count, 1)[:, None]
        offset = (self.mean - mean[group]) * np.sqrt(self.count)[:, None]
        scatter = sum_by(group, self.scatter + offset[:, :, None] * offset[:, None, :])
        return GaussianStats(count, mean, scatter)

    def whitened(self) -> "GaussianStats":
        """In coordinates where all frames together have mean 0 and the mean covariance is I.

        GLR distances do not change under this map. Empty segments move to the origin.
        """
        total = max(self.count.sum(), 1)
        within = self.scatter.sum(axis=0) / total
        scale = np.sqrt(np.diag(within))
        scale[scale <= SINGULAR * np.abs(self.mean).max(axis=0, initial=0)] = 1
        variances, axes = np.linalg.eigh(within / np.outer(scale, scale))
        variances[variances <= SINGULAR] = 1
        transform = axes / np.sqrt(variances) / scale[:, None]
        mean = (self.mean - self.count @ self.mean / total) @ transform * (self.count > 0)[:, None]
        return GaussianStats(self.count, mean, transform.T @ self.scatter @ transform)

    def shrunk(self, prior_frames: np.ndarray | float) -> "GaussianStats":
        """Whitened statistics with each covariance drawn towards I, as if by that many frames."""
        count = np.maximum(self.count, 1)[:, None, None]
        prior = np.reshape(prior_frames, (-1, 1, 1))
        scatter = (self.scatter + prior * np.eye(self.dimension)) * (count / (count + prior))
        return GaussianStats(count.ravel(), self.mean, scatter)

    def regularised(self) -> "GaussianStats":
        """Whitened, with singular covariances shrunk. Full-rank ones keep their distances."""
        white = self.whitened()
        size = np.maximum(np.trace(white.scatter, axis1=1, axis2=2), 1)
        # The nudge lets a singular matrix factorise, and stays well under the test below.
        nudged = white.scatter + 1e-3 * SINGULAR * size[:, None, None] * np.eye(self.dimension)
        try:
            pivots = np.diagonal(np.linalg.cholesky(nudged), axis1=1, axis2=2) ** 2
        except np.linalg.LinAlgError:  # whitening a pure tone magnifies rounding past the nudge
            pivots = np.linalg.eigvalsh(nudged)
        is_singular = (self.count <= self.dimension) | (pivots.min(axis=1) <= SINGULAR * size)
        return white.shrunk(is_singular * self.dimension)
