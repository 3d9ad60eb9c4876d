"""Score fusion and calibration by logistic regression, the slides' single-layer perceptron.

The perceptron is one sigmoid unit, trained on cross-entropy with targets weighted to the prior
of the detection cost. Its activation, less the prior's log odds, is a log likelihood ratio.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from spkseg.errors import SpksegError
from spkseg.metrics.detection import NIST_COST, CostConfig, error_curve
from spkseg.options import group, option

# A split with fewer targets or nontargets than this has nothing to train on.
MIN_TRIALS_OF_A_KIND = 10


@dataclass(frozen=True)
class FusionConfig:
    splits: int = option(10, "speaker-disjoint splits of the trials", low=2, high=50)
    weight_decay: float = option(1.0, "penalty on the perceptron's weights", low=1e-6)
    cost: CostConfig = group(NIST_COST)


DEFAULT_FUSION = FusionConfig()


class Perceptron(NamedTuple):
    """A missing score, NaN, counts as the system's `neutral` one, which favours neither side."""

    weights: np.ndarray
    bias: float
    neutral: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """Log likelihood ratios, from trials by systems."""
        return np.where(np.isnan(scores), self.neutral, scores) @ self.weights + self.bias


class Fusion(NamedTuple):
    """`held_out` has each trial's score from a perceptron that met neither of its speakers."""

    perceptron: Perceptron
    threshold: float
    held_out: np.ndarray


class Split(NamedTuple):
    """Masks over the trials."""

    train: np.ndarray
    test: np.ndarray


def train_fusion(
    scores: np.ndarray,
    is_target: np.ndarray,
    model_speakers: np.ndarray,
    test_speakers: np.ndarray,
    config: FusionConfig = DEFAULT_FUSION,
) -> Fusion:
    """The threshold comes from the joined splits, the final perceptron from all trials."""
    held_out = np.empty(len(scores))
    for train, test in disjoint_splits(is_target, model_speakers, test_speakers, config.splits):
        held_out[test] = fit_perceptron(scores[train], is_target[train], config)(scores[test])
    threshold = error_curve(held_out, is_target).best_threshold(config.cost)
    return Fusion(fit_perceptron(scores, is_target, config), threshold, held_out)


def fit_perceptron(
    scores: np.ndarray, is_target: np.ndarray, config: FusionConfig = DEFAULT_FUSION
) -> Perceptron:
    from sklearn.linear_model import LogisticRegression

    targets = int(is_target.sum())
    if not 0 < targets < len(is_target):
        raise SpksegError("fusion needs both target and nontarget trials")
    known = np.ma.masked_invalid(scores)
    neutral = ((known[is_target].mean(axis=0) + known[~is_target].mean(axis=0)) / 2).filled(np.nan)
    centred = np.nan_to_num(scores - neutral)
    scale = centred.std(axis=0)
    scale[scale == 0] = 1
    prior = config.cost.effective_prior
    nontarget_weight = (1 - prior) / prior * targets / (len(is_target) - targets)
    unit = LogisticRegression(C=1 / config.weight_decay, solver="newton-cholesky", tol=1e-7)
    unit.fit(centred / scale, is_target, np.where(is_target, 1, nontarget_weight))
    weights, neutral = unit.coef_[0] / scale, np.nan_to_num(neutral)
    bias = unit.intercept_[0] - weights @ neutral + config.cost.bayes_threshold
    return Perceptron(weights, float(bias), neutral)


def disjoint_splits(
    is_target: np.ndarray, model_speakers: np.ndarray, test_speakers: np.ndarray, count: int
) -> list[Split]:
    """Each trial is tested in one split, whose training trials share no speaker with its tests."""
    _, speakers = np.unique([model_speakers, test_speakers], return_inverse=True)
    models, tests = speakers.reshape(2, -1)
    for scheme, least in ((_by_test_speaker, MIN_TRIALS_OF_A_KIND), (_by_pair_of_groups, 1)):
        splits = [split for split in scheme(models, tests, count) if split.test.any()]
        kinds = [np.bincount(is_target[split.train], minlength=2) for split in splits]
        if splits and np.min(kinds) >= least:
            return splits
    raise SpksegError(
        "too few speakers to cross-validate the fusion: without the two speakers of some trial, "
        "no target or no nontarget trial is left"
    )


def _by_test_speaker(models: np.ndarray, tests: np.ndarray, count: int) -> Iterator[Split]:
    """The slides' way: sort by test speaker, and cut into pieces of about equal size."""
    pieces = np.searchsorted(np.sort(tests), tests) * count // max(len(tests), 1)
    for piece in range(count):
        test = pieces == piece
        met = np.union1d(models[test], tests[test])
        yield Split(~np.isin(models, met) & ~np.isin(tests, met), test)


def _by_pair_of_groups(models: np.ndarray, tests: np.ndarray, count: int) -> Iterator[Split]:
    """For trials of all against all, where every piece of the slides' way meets every speaker."""
    low, high = np.sort([models % count, tests % count], axis=0)
    for pair in combinations_with_replacement(range(count), 2):
        train = ~np.isin(low, pair) & ~np.isin(high, pair)
        yield Split(train, (low == pair[0]) & (high == pair[1]))
