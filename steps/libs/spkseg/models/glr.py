"""The generalised likelihood ratio distances of Gish, Siu and Rohlicek (1991)."""

from collections.abc import Sequence

import numpy as np

from spkseg.errors import SpksegError
from spkseg.kernels.threads import parallel_map
from spkseg.models.gaussian import GaussianStats

KINDS = ("cov", "mean", "full")
MAX_SEGMENTS = 30_000
MAX_DIMENSION = 256
COLUMNS_PER_TASK = 256  # enough to outweigh a thread's hand-over


def glr_matrix(segments: Sequence[np.ndarray], kind: str = "cov") -> np.ndarray:
    """The square matrix of d_COV, d_MEAN or their sum, for frames-by-dimensions arrays.

    A segment with a singular covariance borrows from the mean covariance of all segments.
    """
    if kind not in KINDS:
        raise SpksegError(f"kind must be {' or '.join(KINDS)}, not '{kind}'")
    if len(segments) == 0:
        return np.zeros((0, 0))
    if len(segments) > MAX_SEGMENTS:
        raise SpksegError(f"{len(segments)} segments are more than the limit of {MAX_SEGMENTS}")
    shapes = [np.shape(frames) for frames in segments]
    for index, shape in enumerate(shapes):
        if len(shape) != 2 or shape[1] != shapes[0][1] or not 0 < shape[1] <= MAX_DIMENSION:
            raise SpksegError(
                f"segment {index} has shape {shape}; all must be frames by the same number of "
                f"dimensions, at most {MAX_DIMENSION}"
            )
    with np.errstate(invalid="ignore", over="ignore"):
        stats = GaussianStats.of(segments, shapes[0][1])
    if (broken := np.flatnonzero(~np.isfinite(stats.scatter).all(axis=(1, 2)))).size:
        raise SpksegError(f"segment {broken[0]} holds NaN or infinite values")
    return pairwise_glr(stats.regularised(), kind)


def pairwise_glr(stats: GaussianStats, kind: str, known: np.ndarray | None = None) -> np.ndarray:
    """Distances between all pairs. The statistics must be whitened and of full rank.

    `known` holds those among the first segments, which are then not computed.
    """
    from spkseg.models import glr_kernel  # imports numba

    packed = pack(stats.scatter, stats.mean)
    own = stats.count * log_determinants(stats)
    distances = np.empty((len(stats), len(stats)))

    def fill(first: int) -> None:
        stop = min(first + COLUMNS_PER_TASK, len(stats))
        terms = (kind != "mean", kind != "cov")
        glr_kernel.fill_columns(
            packed, stats.count, own, stats.dimension, first, stop, *terms, distances
        )

    done = 0 if known is None else len(known)
    starts = range(done - done % glr_kernel.LANES, len(stats), COLUMNS_PER_TASK)
    list(parallel_map(fill, starts[::-1]))
    if known is not None:
        distances[:done, :done] = known
    return distances


def log_determinants(stats: GaussianStats) -> np.ndarray:
    """log|S| of each segment. The statistics must be whitened and of full rank."""
    from spkseg.models import glr_kernel

    packed = pack(stats.scatter, stats.mean)
    return glr_kernel.log_determinants(packed, stats.count, stats.dimension)


def pack(scatter: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """One row a segment: the lower triangle of the scatter, row by row, the mean, and a 0."""
    rows, columns = np.tril_indices(mean.shape[1])
    return np.ascontiguousarray(np.hstack([scatter[:, rows, columns], mean, 0 * mean[:, :1]]))
