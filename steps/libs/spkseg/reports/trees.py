"""Dendrograms and distance matrices in the compact form that the page draws from."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from spkseg.diarization.clustering import Dendrogram
from spkseg.io.kaldi.datadir import Segment
from spkseg.turns import Said, Span, Turn, TurnDistances

MAX_LEAVES = 600  # about one to a pixel
# Of all matrices together. Each also counts a fixed amount, so that tiny ones are bounded too.
MAX_PAIRS = 3_000_000
PAIRS_PER_TREE = 500
SHADED_PERCENTILES = (1, 95)  # outliers would wash out the rest


def describe_trees(
    distances: Iterable[TurnDistances], index_of: Mapping[Segment, int]
) -> Iterator[dict[str, Any]]:
    """Leaves are indices of turns. Past `MAX_LEAVES`, an even sample stands for the rest."""
    for group in distances:
        indices = [index_of.get(stretch_of(turn)) for turn in group.turns]
        found = [row for row, index in enumerate(indices) if index is not None]
        if len(found) < 2:
            continue
        count = min(len(found), MAX_LEAVES)
        rows = [found[leaf * len(found) // count] for leaf in range(count)]
        condensed = group.matrix[np.ix_(rows, rows)][np.triu_indices(count, 1)]
        about = {"measure": group.measure, "linkage": group.linkage}
        leaves = [indices[row] for row in rows]
        yield {"leaves": leaves} | about | _tree(condensed, count, group.linkage)


def fitting_trees(trees: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """The first that the page has room for and that show further turns, in the order of turns."""
    kept, shown, pairs = [], set[int](), 0
    for tree in trees:
        if not shown.issuperset(leaves := tree["leaves"]):
            if (pairs := pairs + len(leaves) * (len(leaves) - 1) // 2 + PAIRS_PER_TREE) > MAX_PAIRS:
                break
            kept.append(tree)
            shown.update(leaves)
    return sorted(kept, key=lambda tree: tree["leaves"][0])


def stretch_of(turn: Turn | Said | Span) -> Segment:
    """What stays the same when a turn goes through `turns.tsv`."""
    return Segment(turn.recording, round(turn.start, 3), round(turn.end, 3))


def _tree(condensed: np.ndarray, count: int, method: str) -> dict[str, Any]:
    is_finite = np.isfinite(condensed)
    condensed = np.where(is_finite, condensed, condensed[is_finite].max(initial=0)).astype(float)
    low, high = np.percentile(condensed, SHADED_PERCENTILES)
    shades = np.rint(255 * ((condensed - low) / (high - low or 1)).clip(0, 1))
    if method == "average":  # without scipy, whose import would cost as much as the page
        upper = np.zeros((count, count))
        upper[np.triu_indices(count, 1)] = -condensed
        merges = [(a, b, -similarity) for a, b, similarity in Dendrogram(upper + upper.T).merges()]
    else:
        from scipy.cluster.hierarchy import linkage

        merges = linkage(condensed, method)[:, :3].tolist()
    return {
        "merges": [[int(a), int(b), float(f"{height:.4g}")] for a, b, height in merges],
        "shades": b64encode(shades.astype(np.uint8).tobytes()).decode(),
        "range": [float(f"{value:.3g}") for value in (low, high)],
    }
