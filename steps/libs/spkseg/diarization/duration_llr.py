"""Gamma models of the GLR distance by duration, and their likelihood ratio (1991, section 4)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import lgamma
from typing import NamedTuple

import numpy as np

from spkseg.errors import SpksegError

# The paper's duration classes, in seconds.
CLASS_EDGES = (1.0, 2.0, 3.0, 4.0)
CLASS_NAMES = ("0-1", "1-2", "2-3", "3-4", "4-15")
CLASSES = len(CLASS_NAMES)
# Cells of pairs, by the duration class of each segment.
Cell = tuple[int, int]
# Two moments of fewer distances are mostly noise.
FEWEST_PAIRS = 10
# Keeps the logarithm finite for identical segments.
SMALLEST_DISTANCE = 1e-9
# A slight slope where a curve is held level keeps the order of the distances.
TIE_BREAK = 1e-3


def duration_class(seconds: np.ndarray) -> np.ndarray:
    """The last class also takes segments of over 15 s."""
    return np.searchsorted(CLASS_EDGES, np.round(seconds, 6), side="right").astype(np.int8)


class Gamma(NamedTuple):
    """Density (5) of the paper, with the factor 1/b that it lacks. c is `shape`, b is `scale`."""

    shape: float
    scale: float

    @classmethod
    def fit(cls, x: np.ndarray) -> "Gamma":
        """By matching moments."""
        mean, variance = float(x.mean(dtype=float)), float(x.var(ddof=1, dtype=float))
        return cls(mean**2 / variance, variance / mean)

    @property
    def mean(self) -> float:
        return self.shape * self.scale

    def log_density(self, x: np.ndarray) -> np.ndarray:
        c, b = self
        x = np.maximum(x, SMALLEST_DISTANCE)
        return (c - 1) * np.log(x / b) - x / b - lgamma(c) - np.log(b)


class Curve(NamedTuple):
    """p0 and p1: the densities of the distance within one speaker and between two."""

    same: Gamma
    different: Gamma

    def llr(self, d: np.ndarray) -> np.ndarray:
        """log(p0 / p1), as in Figure 6."""
        return self.same.log_density(d) - self.different.log_density(d)

    def falling_llr(self, d: np.ndarray) -> np.ndarray:
        """The ratio, held level where a tail would make a larger distance count as closer."""
        # The slope of the ratio is a / d - b.
        a = self.same.shape - self.different.shape
        b = 1 / self.same.scale - 1 / self.different.scale
        if a > 0 and b > 0:
            held = np.maximum(d, a / b)
        elif a < 0 and b < 0:
            held = np.minimum(d, a / b)
        elif a <= 0 <= b:
            held = d
        else:  # it rises everywhere: the fit found no information
            held = np.full_like(d, self.same.mean)
        return self.llr(held) - TIE_BREAK * (d - held) / self.same.mean


@dataclass(frozen=True)
class LlrCurves:
    """A curve for each cell (shorter class, longer class), for one kind of GLR distance."""

    kind: str
    curves: dict[Cell, Curve]

    @classmethod
    def from_rows(cls, kind: str, rows: Mapping[Cell, Sequence[float]]) -> "LlrCurves":
        return cls(kind, {cell: Curve(Gamma(*r[:2]), Gamma(*r[2:])) for cell, r in rows.items()})

    def rows(self) -> dict[Cell, Sequence[float]]:
        return {cell: (*same, *different) for cell, (same, different) in self.curves.items()}

    def __getitem__(self, cell: Cell) -> Curve:
        """A cell that had too few pairs borrows from the nearest one that had enough."""
        wanted = np.sort(cell)
        return self.curves[min(self.curves, key=lambda known: np.abs(known - wanted).sum())]


def fit_curves(
    kind: str, distances: np.ndarray, is_same: np.ndarray, classes: np.ndarray
) -> LlrCurves:
    """From labelled pairs. `classes` is 2 by pairs: the duration class of either segment."""
    shorter, longer = np.minimum(*classes), np.maximum(*classes)
    curves = {}
    for first in range(CLASSES):
        for second in range(first, CLASSES):
            inside = (shorter == first) & (longer == second)
            sets = distances[inside & is_same], distances[inside & ~is_same]
            if all(len(x) >= FEWEST_PAIRS and np.ptp(x) > 0 for x in sets):
                curves[first, second] = Curve(*map(Gamma.fit, sets))
    if not curves:
        raise SpksegError(
            f"too few labelled segments: no two duration classes have {FEWEST_PAIRS} pairs from "
            f"one speaker and {FEWEST_PAIRS} from two"
        )
    return LlrCurves(kind, curves)


def llr_distances(distances: np.ndarray, seconds: np.ndarray, curves: LlrCurves) -> np.ndarray:
    """A square matrix of GLR distances, normalised for the durations of its segments.

    Each entry becomes log(1 + p1 / p0), which is -log P(same speaker) at even odds: equal
    likelihood ratios give equal distances, and none is negative.
    """
    classes = duration_class(seconds)
    members = [np.flatnonzero(classes == number) for number in range(CLASSES)]
    normalised = np.empty(distances.shape)
    for first, second in np.ndindex(CLASSES, CLASSES):
        cell = np.ix_(members[first], members[second])
        normalised[cell] = np.logaddexp(0, -curves[first, second].falling_llr(distances[cell]))
    np.fill_diagonal(normalised, 0)
    return normalised
