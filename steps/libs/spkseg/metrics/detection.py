"""Detection errors of scored trials: EER, DCF, Cllr and their bootstrap intervals.

A trial is accepted when its score is at or above the threshold.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spkseg.errors import SpksegError
from spkseg.options import option


@dataclass(frozen=True)
class CostConfig:
    """NIST's 2005 detection cost. DCFs are divided by that of the better fixed answer."""

    c_miss: float = option(10.0, "cost of a miss", "COST", low=1e-6)
    c_fa: float = option(1.0, "cost of a false alarm", "COST", low=1e-6)
    p_target: float = option(
        0.01, "prior probability of a target", "PROBABILITY", low=1e-6, high=1 - 1e-6
    )

    @property
    def effective_prior(self) -> float:
        miss, false_alarm = self.c_miss * self.p_target, self.c_fa * (1 - self.p_target)
        return miss / (miss + false_alarm)

    @property
    def bayes_threshold(self) -> float:
        """Where to cut calibrated log likelihood ratios."""
        return math.log((1 - self.effective_prior) / self.effective_prior)

    def dcf(self, miss: np.ndarray, false_alarm: np.ndarray) -> np.ndarray:
        prior = self.effective_prior
        return (prior * miss + (1 - prior) * false_alarm) / min(prior, 1 - prior)


NIST_COST = CostConfig()


class ErrorCurve(NamedTuple):
    """Error rates at each distinct score, rising, and at infinity."""

    thresholds: np.ndarray
    miss: np.ndarray
    false_alarm: np.ndarray

    @property
    def eer(self) -> float:
        """Where the line between neighbouring operating points has miss = false alarm."""
        return float(np.interp(0, self.miss - self.false_alarm, self.miss))

    def min_dcf(self, cost: CostConfig = NIST_COST) -> float:
        return float(cost.dcf(self.miss, self.false_alarm).min())

    def dcf_at(self, threshold: float, cost: CostConfig = NIST_COST) -> float:
        point = np.searchsorted(self.thresholds, threshold)
        return float(cost.dcf(self.miss[point], self.false_alarm[point]))

    def best_threshold(self, cost: CostConfig = NIST_COST) -> float:
        """The threshold of minimum DCF, midway between the scores on either side."""
        point = int(cost.dcf(self.miss, self.false_alarm).argmin())
        scores = self.thresholds[:-1]
        padded = np.concatenate([scores[:1] - 1, scores, scores[-1:] + 1])
        return float(padded[point : point + 2].mean())


class Detection(NamedTuple):
    """`actual_dcf` and `cllr` mean something only for calibrated scores."""

    eer: float
    min_dcf: float
    actual_dcf: float
    cllr: float


def error_curve(scores: np.ndarray, is_target: np.ndarray) -> ErrorCurve:
    return _Ranked(scores, is_target).curve(np.ones(len(scores)))


def measure(
    scores: np.ndarray,
    is_target: np.ndarray,
    threshold: float | None = None,
    cost: CostConfig = NIST_COST,
) -> Detection:
    """Without a threshold, the scores are cut where calibrated ones should be."""
    return _Ranked(scores, is_target).measure(np.ones(len(scores)), threshold, cost)


def bootstrap(
    scores: np.ndarray,
    is_target: np.ndarray,
    groups: np.ndarray,
    threshold: float | None = None,
    cost: CostConfig = NIST_COST,
    draws: int = 200,
) -> tuple[Detection, Detection]:
    """95% intervals. Trials of a group, such as a speaker, are not independent: draw groups."""
    ranked, random = _Ranked(scores, is_target), np.random.default_rng(0)
    names, group_of = np.unique(groups, return_inverse=True)
    results: list[Detection] = []
    while len(results) < draws:
        weights = random.multinomial(len(names), np.full(len(names), 1 / len(names)))[group_of]
        if weights[ranked.is_target].any() and weights[~ranked.is_target].any():
            results.append(ranked.measure(weights, threshold, cost))
    low, high = np.percentile(results, [2.5, 97.5], axis=0).tolist()
    return Detection(*low), Detection(*high)


class _Ranked:
    """Trials sorted once, to be measured under any weighting."""

    def __init__(self, scores: np.ndarray, is_target: np.ndarray) -> None:
        self.is_target = np.asarray(is_target, bool)
        if self.is_target.all() or not self.is_target.any():
            raise SpksegError("error rates need both target and nontarget trials")
        self.values, self.ranks = np.unique(scores, return_inverse=True)

    def _shares(self, weights: np.ndarray) -> list[np.ndarray]:
        """The distributions of target and of nontarget scores over the distinct values."""
        kinds = self.is_target, ~self.is_target
        counts = [np.bincount(self.ranks, weights * kind, len(self.values)) for kind in kinds]
        return [count / count.sum() for count in counts]

    def curve(self, weights: np.ndarray) -> ErrorCurve:
        targets, nontargets = self._shares(weights)
        miss = np.append(0, targets.cumsum())
        false_alarm = np.append(nontargets[::-1].cumsum()[::-1], 0)
        return ErrorCurve(np.append(self.values, np.inf), miss, false_alarm)

    def measure(self, weights: np.ndarray, threshold: float | None, cost: CostConfig) -> Detection:
        curve, (targets, nontargets) = self.curve(weights), self._shares(weights)
        nats = targets @ np.logaddexp(0, -self.values) + nontargets @ np.logaddexp(0, self.values)
        actual = curve.dcf_at(cost.bayes_threshold if threshold is None else threshold, cost)
        return Detection(curve.eer, curve.min_dcf(cost), actual, float(nats / (2 * math.log(2))))
