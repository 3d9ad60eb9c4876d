"""Cutting time at every boundary, so that nothing changes within a piece."""

from collections.abc import Sequence

import numpy as np

from spkseg.turns import Span


def times_of(spans: Sequence[Span]) -> np.ndarray:
    """Rows of start and end."""
    return np.array([(span.start, span.end) for span in spans], float).reshape(-1, 2)


def distinct(*arrays: np.ndarray) -> np.ndarray:
    """All their values, sorted, each once. np.unique would import numpy.ma on its first call."""
    values = np.sort(np.concatenate(arrays), axis=None)
    return values[np.diff(values, prepend=-np.inf) > 0]


def depth(edges: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each piece between sorted `edges`, how many rows of `times` cover it."""
    first, stop = np.searchsorted(edges, times).T
    steps = np.bincount(first, minlength=len(edges)) - np.bincount(stop, minlength=len(edges))
    return np.cumsum(steps)[:-1]
