"""Gaussian mixtures with diagonal covariances: likelihoods, EM statistics and MAP adaptation.

log w_c N(x; mean_c, variance_c) is linear in the expanded frame [1, x, x^2], so all likelihoods
are one matrix product, and the EM statistics are posterior-weighted sums of expanded frames.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# Likelihoods of one chunk of frames stay in the processor's cache.
CHUNK_VALUES = 1 << 19
# Components this many nats below a frame's best, a posterior under 1e-5, are skipped.
BEAM = 11.5
# Sums are kept in single precision for no more frames than this.
FLUSH_FRAMES = 1 << 12
MIN_OCCUPANCY = 3.0  # fewer frames give no usable variance


@dataclass(frozen=True, eq=False)
class Gmm:
    """`weights` by component; `means` and `variances` are components by dimensions."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def dimension(self) -> int:
        return self.means.shape[1]

    @cached_property
    def natural(self) -> np.ndarray:
        """Components by 1 + 2 D: the coefficients of [1, x, x^2] in each log likelihood."""
        scaled = self.means / self.variances
        log_norms = (np.log(2 * np.pi * self.variances) + self.means * scaled).sum(axis=1)
        constants = np.log(self.weights) - log_norms / 2
        return np.column_stack([constants, scaled, -0.5 / self.variances]).astype(np.float32)

    def pack(self) -> np.ndarray:
        """One array, for storage: each row is a weight, its means and its variances."""
        return np.column_stack([self.weights, self.means, self.variances])

    @classmethod
    def unpack(cls, packed: np.ndarray) -> "Gmm":
        means, variances = np.hsplit(packed[:, 1:], 2)
        return cls(packed[:, 0], means, variances)

    def chunks(self, frames: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Rows, expanded frames and log w_c p(x|c) of each chunk. The arrays are reused."""
        size = max(1, min(len(frames), CHUNK_VALUES // max(len(self), 256)))
        width = 1 + 2 * self.dimension
        expanded, joint = _vector_rows(size, width), np.empty((size, len(self)), np.float32)
        expanded[:, 0] = 1
        for first in range(0, len(frames), size):
            chunk = frames[first : first + size]
            x, out = expanded[: len(chunk)], joint[: len(chunk)]
            x[:, 1 : 1 + self.dimension] = chunk
            np.square(chunk, out=x[:, 1 + self.dimension : width])
            yield slice(first, first + size), x, np.matmul(x[:, :width], self.natural.T, out=out)

    def log_likelihoods(self, frames: np.ndarray) -> np.ndarray:
        """log p(x) of each frame."""
        result = np.empty(len(frames), np.float32)
        for rows, _, joint in self.chunks(frames):
            best = joint.max(axis=1, keepdims=True)
            joint -= best
            np.exp(np.maximum(joint, -50, out=joint), out=joint)  # denormals are slow
            result[rows] = best[:, 0] + np.log(joint.sum(axis=1))
        return result

    def top_components(self, frames: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's `count` likeliest components, best first, and posteriors among those."""
        from spkseg.models.gmm_kernels import select_chunk  # imports numba

        shape = len(frames), min(count, len(self))
        components, posteriors = np.zeros(shape, np.int32), np.empty(shape, np.float32)
        for rows, _, joint in self.chunks(frames):
            select_chunk(joint, components[rows], posteriors[rows])
        return components, posteriors

    def statistics(self, frames: np.ndarray, squares: bool = True) -> "Statistics":
        """The E step. Without `squares` the second-order sums are left out."""
        from spkseg.models.gmm_kernels import accumulate_chunk  # imports numba

        width = 1 + (1 + squares) * self.dimension
        sums, total = np.zeros((len(self), width)), 0.0
        for first in range(0, len(frames), FLUSH_FRAMES):
            recent = _vector_rows(len(self), width)
            for _, x, joint in self.chunks(frames[first : first + FLUSH_FRAMES]):
                total += accumulate_chunk(joint, x, BEAM, recent)
            sums += recent[:, :width]
        return Statistics(sums, self.dimension, total)


@dataclass(frozen=True, eq=False)
class Statistics:
    """Posterior-weighted sums of [1, x, x^2] for each component. They add up over data."""

    sums: np.ndarray
    dimension: int
    log_likelihood: float

    def __add__(self, other: "Statistics") -> "Statistics":
        total = self.log_likelihood + other.log_likelihood
        return Statistics(self.sums + other.sums, self.dimension, total)

    @property
    def counts(self) -> np.ndarray:
        return self.sums[:, 0]

    @property
    def first(self) -> np.ndarray:
        return self.sums[:, 1 : 1 + self.dimension]

    @property
    def second(self) -> np.ndarray:
        return self.sums[:, 1 + self.dimension :]


def _vector_rows(rows: int, width: int) -> np.ndarray:
    """Zeros, in rows of at least `width` that are whole, aligned vectors."""
    from spkseg.kernels.lanes import LANES, zero_rows

    return zero_rows(rows, -(-width // LANES) * LANES, np.dtype(np.float32))


def maximise(gmm: Gmm, statistics: Statistics, variance_floor: np.ndarray | float) -> Gmm:
    """The M step. A component with almost no frames keeps its mean and variance."""
    counts = np.maximum(statistics.counts, 1e-3)[:, None]
    means = statistics.first / counts
    variances = np.maximum(statistics.second / counts - means**2, variance_floor)
    seen = counts >= MIN_OCCUPANCY
    return Gmm(
        counts[:, 0] / counts.sum(),
        np.where(seen, means, gmm.means),
        np.where(seen, variances, gmm.variances),
    )


def map_adapt(prior: Gmm, statistics: Statistics, relevance: float, adapt: str = "m") -> Gmm:
    """MAP adaptation of the parts named in `adapt`: w(eights), m(eans) and v(ariances).

    Each becomes alpha * (its estimate from the data) + (1 - alpha) * (the prior's), with
    alpha = n / (n + relevance) for a component that saw n frames.
    """
    counts = statistics.counts
    total = (counts + relevance)[:, None]
    weights, means, variances = prior.weights, prior.means, prior.variances
    if "w" in adapt:
        alpha = counts / (counts + relevance)
        weights = alpha * counts / max(counts.sum(), 1e-10) + (1 - alpha) * weights
        weights = weights / weights.sum()
    if "m" in adapt:
        means = (statistics.first + relevance * prior.means) / total
    if "v" in adapt:
        about_means = statistics.second - 2 * means * statistics.first + counts[:, None] * means**2
        from_prior = prior.variances + (prior.means - means) ** 2
        variances = (about_means + relevance * from_prior) / total
    return Gmm(weights, means, variances)
