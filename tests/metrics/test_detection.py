"""Detection errors against Kaldi and closed forms, and the steps that work on score files."""

import csv

import numpy as np
import pytest
from scipy.stats import norm

from spkseg.errors import SpksegError
from spkseg.io.kaldi.trials import read_key, read_scores, read_trials, scores_for, write_scores
from spkseg.metrics.detection import CostConfig, bootstrap, error_curve, measure
from support import ROOT, run, tool


def calibrated(targets, nontargets, distance, seed=0):
    """True log likelihood ratios of two unit Gaussians."""
    is_target = np.arange(targets + nontargets) < targets
    x = np.random.default_rng(seed).normal(np.where(is_target, distance, -distance) / 2)
    return distance * x, is_target


@pytest.mark.parametrize("seed", range(4))
def test_eer_matches_compute_eer(tmp_path, seed):
    scores, is_target = calibrated(2000, 9000, 1 + seed, seed)
    labels = np.where(is_target, "target", "nontarget")
    (tmp_path / "s").write_text("".join(map("{} {}\n".format, scores, labels)))
    theirs = float(run(tool("compute-eer"), tmp_path / "s").stdout) / 100
    # Kaldi gives the miss rate at the next target; we interpolate.
    assert error_curve(scores, is_target).eer == pytest.approx(theirs, abs=1.1 / 2000)


def test_gaussian_scores_have_their_closed_form_errors():
    found = measure(*calibrated(100_000, 200_000, 3))
    at = np.log(9.9) / 3
    assert found.eer == pytest.approx(norm.cdf(-1.5), abs=0.002)
    assert found.actual_dcf == pytest.approx(norm.cdf(at - 1.5) + 9.9 * norm.sf(at + 1.5), abs=0.01)
    assert found.actual_dcf - 0.01 < found.min_dcf <= found.actual_dcf
    bits = norm(4.5, 3).expect(lambda s: np.logaddexp(0, -s)) / np.log(2)
    assert found.cllr == pytest.approx(bits, abs=0.005)


def test_tied_and_separated_scores():
    is_target = np.array([True, False, True, False])
    assert measure(np.zeros(4), is_target) == pytest.approx((0.5, 1, 1, 1))
    assert measure(np.array([50, -50, 60, -60]), is_target) == pytest.approx((0, 0, 0, 0))


def test_a_score_at_the_threshold_is_accepted_and_the_best_one_lies_midway():
    curve = error_curve(np.array([0.0, 1, 3, 4]), np.array([False, False, True, True]))
    assert (curve.best_threshold(), curve.dcf_at(3), curve.dcf_at(3.1)) == (2, 0, 0.5)


@pytest.mark.parametrize("p_target", [0.01, 0.9])
def test_the_better_fixed_answer_costs_one(p_target):
    assert error_curve(np.zeros(2), np.array([True, False])).min_dcf(
        CostConfig(p_target=p_target)
    ) == pytest.approx(1)


def test_the_interval_of_independent_trials_is_binomial():
    is_target = np.arange(4000) < 2000
    scores = np.where(is_target & (np.arange(4000) >= 400), 9.0, -9)  # a fifth are missed
    low, high = bootstrap(scores, is_target, np.arange(4000), draws=1000)
    reach = 1.96 * (0.2 * 0.8 / 2000) ** 0.5
    assert (low.actual_dcf, high.actual_dcf) == pytest.approx((0.2 - reach, 0.2 + reach), abs=0.002)


def test_scores_are_written_to_five_decimals(tmp_path):
    write_scores(tmp_path / "s", [("a", "b"), ("a", "c")], np.array([-1.234567, np.nan]))
    assert (tmp_path / "s").read_text() == "a b -1.23457\na c nan\n"


def test_intervals_widen_when_trials_of_a_group_go_together():
    scores, is_target = calibrated(300, 300, 2)
    groups = np.arange(600) % 30
    scores += 3 * np.random.default_rng(1).normal(size=30)[groups] * np.where(is_target, 1, -1)
    (low, high), alone = (bootstrap(scores, is_target, g) for g in (groups, np.arange(600)))
    assert low.eer < measure(scores, is_target).eer < high.eer
    assert high.eer - low.eer > 2 * (alone[1].eer - alone[0].eer)


def test_untidy_files_join_by_key(tmp_path):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbfm1\tt1  Target \r\n\r\nm1 t2 NONTARGET")
    (tmp_path / "scores").write_text("other t1 9\nm1 t2 NaN\nm1 t1 -1e0\n")
    pairs, is_target = read_key(tmp_path / "key")
    assert is_target.tolist() == [True, False]
    np.testing.assert_array_equal(scores_for(pairs, tmp_path / "scores"), [-1, np.nan])
    with pytest.raises(SpksegError, match="no score for 1 of 1 trials, such as 'm1 t3'"):
        scores_for([("m1", "t3")], tmp_path / "scores")


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_trials, "\n", "no trials"),
        (read_trials, "a b\na,b,target", "f:2: expected 'model test"),
        (read_trials, "a b yes", "f:1: expected target or nontarget, not 'yes'"),
        (read_trials, "a b\na c\na b", "f:3: duplicate trial 'a b', first on line 1"),
        (read_key, "a b target\na c", "f:2: expected target or nontarget"),
        (read_scores, "a b 0,5", "f:1: the score '0,5' is not a number"),
        (read_scores, "a b inf", "f:1: the score 'inf' is not a number"),
    ],
)
def test_bad_rows_are_named(tmp_path, read, text, message):
    (tmp_path / "f").write_text(text)
    with pytest.raises(SpksegError, match=message):
        read(tmp_path / "f")


def test_outside_scores_are_fused_and_evaluated(tmp_path):
    """Two independent systems at a distance of 2 make one at 2 sqrt(2), whatever their scales."""
    tests = {f"t{s}_{k}": f"s{s}" for s in range(12) for k in range(80)}
    pairs = [(f"s{s}", test) for s in range(12) for test in tests]
    is_target = np.array([model == tests[test] for model, test in pairs])
    labels = np.where(is_target, "target", "nontarget")
    (tmp_path / "key").write_text("".join(map("{0[0]} {0[1]} {1}\n".format, pairs, labels)))
    (tmp_path / "map").write_text("".join(f"{test} {s}\n" for test, s in tests.items()))
    a, b = np.random.default_rng(0).normal(2 * is_target, size=(2, len(pairs)))
    write_scores(tmp_path / "a", pairs, a)
    write_scores(tmp_path / "b", pairs[::-1], 100 - 30 * b[::-1])

    def step(name, *words, **keywords):
        return run(ROOT / "steps" / name, *words, cwd=tmp_path, **keywords)

    step("fuse_scores.py", "--key", "key", "--test-speakers", "map", "--out", "f", "a", "b")
    step("fuse_scores.py", "--apply", "f/fusion.json", "--out", "fused", "b", "a=a")
    step("evaluate_scores.py", "--key", "key", "--out", "e", "a", "$both_$=fused", "f/held_out")
    rows = list(csv.DictReader((tmp_path / "e/results.csv").read_text().splitlines()))
    expected = 100 * norm.cdf([-1, -(2**0.5), -(2**0.5)])
    assert [float(row["EER %"]) for row in rows] == pytest.approx(expected, abs=1.5)
    for row in rows:
        low, high = map(float, row["EER % interval"].split("-"))
        assert low < float(row["EER %"]) < high
    assert float(rows[2]["actual DCF"]) < 1.1 * float(rows[2]["min DCF"])
    assert (tmp_path / "e/det.png").read_bytes().startswith(b"\x89PNG")
    refused = step("fuse_scores.py", "--apply", "f/fusion.json", "--out", "x", "a", status=1)
    assert "fuses a, b, but was given a" in refused.stderr
