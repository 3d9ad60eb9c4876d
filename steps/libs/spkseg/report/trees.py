"""Dendrograms and distance matrices in the compact form that the page draws from."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from spkseg.turns import Turn, TurnDistances

MAX_LEAVES = 600  # about one to a pixel
# Of all matrices together. Each also counts a fixed amount, so that tiny ones are bounded too.
MAX_PAIRS = 3_000_000
PAIRS_PER_TREE = 500
SHADED_PERCENTILES = (1, 95)  # outliers would wash out the rest


def describe_trees(
    distances: Iterable[TurnDistances], turns: Sequence[Turn]
) -> Iterator[dict[str, Any]]:
    """Leaves are indices into `turns`. Past `MAX_LEAVES`, an even sample stands for the rest."""
    index_of = {_key(turn): index for index, turn in enumerate(turns)}
    pairs = 0
    for group in distances:
        found = [row for row, turn in enumerate(group.turns) if _key(turn) in index_of]
        if len(found) < 2:
            continue
        count = min(len(found), MAX_LEAVES)
        rows = [found[leaf * len(found) // count] for leaf in range(count)]
        condensed = group.matrix[np.ix_(rows, rows)][np.triu_indices(count, 1)]
        pairs += len(condensed) + PAIRS_PER_TREE
        if pairs > MAX_PAIRS:
            return
        leaves = [index_of[_key(group.turns[row])] for row in rows]
        yield {"leaves": leaves, "measure": group.measure, "linkage": group.linkage} | _tree(
            condensed, group.linkage
        )


def _key(turn: Turn) -> tuple[str, float]:
    """What stays the same when a turn goes through `turns.tsv`."""
    return turn.recording, round(turn.start, 3)


def _tree(condensed: np.ndarray, method: str) -> dict[str, Any]:
    from scipy.cluster.hierarchy import linkage

    is_finite = np.isfinite(condensed)
    condensed = np.where(is_finite, condensed, condensed[is_finite].max(initial=0)).astype(float)
    low, high = np.percentile(condensed, SHADED_PERCENTILES)
    shades = np.rint(255 * ((condensed - low) / (high - low or 1)).clip(0, 1))
    merges = linkage(condensed, method).tolist()
    return {
        "merges": [[int(a), int(b), float(f"{height:.4g}")] for a, b, height, _ in merges],
        "shades": b64encode(shades.astype(np.uint8).tobytes()).decode(),
        "range": [float(f"{value:.3g}") for value in (low, high)],
    }
