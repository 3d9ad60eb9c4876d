"""Agglomerative clustering: of segments by average linkage, then of clusters by their GLR."""

import numpy as np

from spkseg.kernels.jit import kernel
from spkseg.models.gaussian import GaussianStats
from spkseg.models.glr import pairwise_glr

# Weight of the block's mean covariance, which keeps a short cluster's of full rank.
PRIOR_FRAMES = 50
# However long two samples of one speaker are, they differ as if each had this many frames.
DRIFT_FRAMES = 2000
# Too many clusters shrink by at most one in this many before distances are measured again.
FORCED_PER_ROUND = 10


def renumber(labels: np.ndarray) -> np.ndarray:
    """The labels counted from 0, with no number left out."""
    return np.cumsum(np.bincount(labels) > 0)[labels] - 1


class Dendrogram:
    """Average linkage on a symmetric matrix of similarities."""

    def __init__(self, similarity: np.ndarray) -> None:
        self.parent, self.similarity = _average_linkage(np.array(similarity, np.float64, order="C"))

    def cut(self, threshold: float, fewest: int = 1) -> np.ndarray:
        """Each item's cluster, after the merges whose mean similarity is above the threshold."""
        root = np.where(self.similarity > threshold, self.parent, np.arange(len(self.parent)))
        undone = np.argsort(self.similarity, kind="stable")[:fewest]
        root[undone] = undone
        while (root != root[root]).any():
            root = root[root]
        return renumber(root)

    def merges(self) -> list[tuple[int, int, float]]:
        """Two nodes and their similarity. As in scipy, merge k makes node n + k."""
        node, merges = list(range(len(self.parent))), list[tuple[int, int, float]]()
        # Among equals, a later item's cluster forms before it joins an earlier one's.
        for b in np.argsort(self.similarity, kind="stable")[:0:-1].tolist():
            a = int(self.parent[b])
            merges.append((node[a], node[b], float(self.similarity[b])))
            node[a] = len(node) + len(merges) - 1
        return merges


@kernel
def _average_linkage(similarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The earlier item whose cluster each item's joins, and at what similarity.

    The nearest-neighbour chain algorithm, as in scipy, whose import would slow every start.
    """
    n = len(similarity)
    parent, joined_at = np.zeros(n, np.int64), np.full(n, -np.inf)
    size, chain, length = np.ones(n), np.zeros(n, np.int64), 1
    for _ in range(n - 1):
        while True:
            a = chain[length - 1]
            b = previous = chain[length - 2] if length > 1 else -1
            for other in range(n):
                if (
                    size[other]
                    and other != a
                    and (b < 0 or similarity[a, other] > similarity[a, b])
                ):
                    b = other
            if b == previous:
                break
            chain[length], length = b, length + 1
        a, b, length = min(a, b), max(a, b), max(length - 2, 1)
        parent[b], joined_at[b] = a, similarity[a, b]
        weight = size[b] / (size[a] + size[b])
        for other in range(n):
            mean = (1 - weight) * similarity[a, other] + weight * similarity[b, other]
            similarity[a, other] = similarity[other, a] = mean
        size[a], size[b] = size[a] + size[b], 0
    return parent, joined_at


def cluster_distances(stats: GaussianStats) -> np.ndarray:
    """The GLR per frame and dimension, both sides weighted alike, over its size by chance.

    Unlike a PLDA score, this has one scale for every recording.
    """
    frames = stats.count + 1
    shrunk = stats.shrunk(PRIOR_FRAMES)
    alike = GaussianStats(
        np.ones(len(stats)), shrunk.mean, shrunk.scatter / shrunk.count[:, None, None]
    )
    by_chance = np.sqrt(1 / frames + 1 / frames[:, None] + 1 / DRIFT_FRAMES)
    return 2 * pairwise_glr(alike, "full") / stats.dimension / by_chance


def merge_clusters(
    stats: GaussianStats,
    cluster: np.ndarray,
    threshold: float,
    roles: np.ndarray | None = None,
    fewest: int = 1,
    most: int | None = None,
) -> np.ndarray:
    """Each item's cluster, after joining those whose frames are alike.

    `stats` are the items', whitened. Each round joins mutually nearest clusters. Those of
    different roles join only when `most` leaves no other way.
    """
    roles = np.bincount(cluster, np.zeros(len(cluster)) if roles is None else roles) > 0
    stats = stats.merged(cluster)
    while len(stats) > fewest:
        distances, own = cluster_distances(stats), np.arange(len(stats))
        distances += (roles != roles[:, None]) * (distances.max() + threshold)
        np.fill_diagonal(distances, np.inf)
        nearest, least = distances.argmin(axis=1), distances.min(axis=1)
        pairs = own[(nearest[nearest] == own) & (nearest < own)]
        pairs = pairs[least[pairs].argsort(kind="stable")]
        surplus = len(stats) - (most or len(stats))
        wanted = max((least[pairs] < threshold).sum(), -(-surplus // FORCED_PER_ROUND))
        if wanted <= 0:
            break
        pairs = pairs[: min(wanted, len(stats) - fewest)]
        own[pairs] = nearest[pairs]
        number = renumber(own)
        stats, roles, cluster = stats.merged(number), np.delete(roles, pairs), number[cluster]
    return cluster


def mean_cluster_distance(stats: GaussianStats, cluster: np.ndarray) -> float:
    """Between the clusters of two segments drawn from different clusters."""
    sizes = np.bincount(cluster)
    pairs = sizes.sum() ** 2 - sizes @ sizes
    return float(sizes @ cluster_distances(stats.merged(cluster)) @ sizes / max(pairs, 1))
