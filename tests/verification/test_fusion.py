"""Fusion: disjoint splits, and log likelihood ratios against their closed form."""

import numpy as np
import pytest

from spkseg.errors import SpksegError
from spkseg.metrics.detection import NIST_COST, CostConfig, error_curve
from spkseg.verification.fusion import FusionConfig, disjoint_splits, fit_perceptron, train_fusion

SEPARATIONS = np.array([2.0, 1.0, 0.0])


def all_against_all(speakers, tests_each=6):
    models, tests = np.divmod(np.arange(speakers**2).repeat(tests_each), speakers)
    return models.astype(str), tests.astype(str)


def sparse(speakers, seed):
    """Like NIST's lists: each test meets its own speaker and a few others."""
    tests = np.arange(speakers).repeat(4)
    others = np.random.default_rng(seed).integers(speakers, size=len(tests))
    return np.where(np.arange(len(tests)) % 2, others, tests).astype(str), tests.astype(str)


def gaussian_scores(is_target, seed=0):
    """Independent systems, whose true ratio is sum d (x - d / 2)."""
    noise = np.random.default_rng(seed).standard_normal((len(is_target), len(SEPARATIONS)))
    return noise + np.outer(is_target, SEPARATIONS)


@pytest.mark.parametrize(
    ("trials", "count"),
    [(sparse(300, seed), 10) for seed in range(3)]
    + [(all_against_all(25), 55), (all_against_all(4), 10)],
)
def test_splits_share_no_speaker_and_test_each_trial_once(trials, count):
    models, tests = trials
    splits = disjoint_splits(models == tests, models, tests, 10)
    assert len(splits) == count
    assert (sum(split.test for split in splits) == 1).all()
    for train, test in splits:
        assert train.any()
        assert not {*models[train], *tests[train]} & {*models[test], *tests[test]}


def test_three_speakers_are_refused():
    models, tests = all_against_all(3)
    with pytest.raises(SpksegError, match="too few speakers"):
        disjoint_splits(models == tests, models, tests, 10)


def test_output_is_the_true_log_likelihood_ratio_whatever_the_share_of_targets():
    for step in (2, 10):
        is_target = np.arange(60000) % step == 0
        perceptron = fit_perceptron(7 + 100 * gaussian_scores(is_target), is_target)
        assert 100 * perceptron.weights == pytest.approx(SEPARATIONS, abs=0.07)
        assert perceptron(7 + 50 * SEPARATIONS) == pytest.approx(0, abs=0.07)


def test_a_missing_score_leaves_the_ratio_of_the_other_systems():
    is_target = np.arange(40000) % 3 == 0
    scores = gaussian_scores(is_target)
    scores[::4, 0] = scores[:, 2] = np.nan
    found = fit_perceptron(scores, is_target)(np.array([[np.nan, 2.5, 9.0], [np.nan] * 3]))
    assert found == pytest.approx([2.0, 0.0], abs=0.1)


def test_held_out_scores_do_not_know_their_own_speakers():
    models, tests = all_against_all(12)
    is_target, own = models == tests, (models == "3") & (tests == "3")
    scores = gaussian_scores(is_target)
    fusion = train_fusion(scores, is_target, models, tests)
    relabelled = train_fusion(scores, is_target & ~own, models, tests)
    met = (models == "3") | (tests == "3")
    assert relabelled.held_out[met] == pytest.approx(fusion.held_out[met])
    assert relabelled.held_out[~met] != pytest.approx(fusion.held_out[~met])


@pytest.mark.parametrize("cost", [NIST_COST, CostConfig(1, 1, 0.5)])
def test_threshold_gives_minimum_dcf_on_the_joined_splits(cost):
    models, tests = sparse(2000, 0)
    is_target = models == tests
    scores, config = gaussian_scores(is_target), FusionConfig(cost=cost)
    fusion = train_fusion(scores, is_target, models, tests, config)
    assert (fusion.perceptron(scores) == fit_perceptron(scores, is_target, config)(scores)).all()
    curve = error_curve(fusion.held_out, is_target)
    assert curve.dcf_at(fusion.threshold, cost) == curve.min_dcf(cost)
    assert fusion.threshold == pytest.approx(cost.bayes_threshold, abs=0.5)


def test_weight_decay_shrinks_the_weights():
    is_target = np.arange(200) % 2 == 0
    configs = FusionConfig(), FusionConfig(weight_decay=1e4)
    free, held = (fit_perceptron(gaussian_scores(is_target), is_target, c) for c in configs)
    assert 0 < held.weights[0] < free.weights[0] / 10
