"""Gamma models of the distance by duration, and the file that stores them."""

import numpy as np
import pytest
from scipy import stats

from spkseg.diarization.duration_llr import (
    Curve,
    Gamma,
    LlrCurves,
    duration_class,
    fit_curves,
    llr_distances,
)
from spkseg.errors import SpksegError
from spkseg.io.store.llr_curves import read_llr_curves, write_llr_curves

SHORT, LONG = Curve(Gamma(20, 5), Gamma(20, 7)), Curve(Gamma(24, 8), Gamma(18, 17))
CURVES = LlrCurves("cov", {(0, 0): SHORT, (3, 4): LONG})


def test_classes_are_the_papers():
    seconds = np.array([0, 0.99, 1, 2.3 - 0.3, 3.5, 4, 15, 60])
    assert duration_class(seconds).tolist() == [0, 0, 1, 2, 3, 4, 4, 4]


def test_density_is_scipys_and_includes_the_chi_square():
    x = np.linspace(1, 400, 50)
    assert Gamma(22.5, 9).log_density(x) == pytest.approx(stats.gamma.logpdf(x, 22.5, scale=9))
    assert Gamma(52.5, 2).log_density(x) == pytest.approx(stats.chi2.logpdf(x, 105))


def test_moments_recover_each_cells_gammas_whichever_segment_comes_first():
    rng, n = np.random.default_rng(0), 20000
    gammas = [*SHORT, *LONG]
    distances = np.concatenate([rng.gamma(*gamma, n) for gamma in gammas])
    is_same = np.repeat([True, False, True, False], n)
    classes = rng.permuted(np.repeat([[0, 0, 3, 3], [0, 0, 4, 4]], n, axis=1), axis=0)
    fitted = fit_curves("cov", distances, is_same, classes)
    assert fitted.rows() == {c: pytest.approx(row, rel=0.04) for c, row in CURVES.rows().items()}
    assert fitted[0, 1] == fitted[0, 0] and fitted[4, 2] == fitted[3, 4]


def test_too_few_or_constant_pairs_are_refused():
    for distances in (np.arange(10.0), np.ones(100)):
        n = len(distances)
        with pytest.raises(SpksegError, match="too few labelled segments"):
            fit_curves("cov", distances, np.arange(n) % 2 == 0, np.zeros((2, n), int))


def test_a_normalised_distance_is_minus_log_the_chance_of_one_speaker():
    matrix = np.array([[0, 120, 0, 0], [120, 0, 0, 0], [0, 0, 0, 260], [0, 0, 260, 0]], np.float32)
    normalised = llr_distances(matrix, np.array([0.5, 0.7, 9, 3.5]), CURVES)
    for pair, curve in (((0, 1), SHORT), ((2, 3), LONG)):
        p0, p1 = (stats.gamma.pdf(matrix[pair], c, scale=b) for c, b in curve)
        assert normalised[pair] == pytest.approx(-np.log(p0 / (p0 + p1)), rel=1e-4)
    assert np.array_equal(normalised, normalised.T) and not normalised.diagonal().any()
    assert np.isfinite(normalised).all() and normalised.min() >= 0


def test_a_larger_distance_is_never_closer_whatever_the_fit():
    rng, d = np.random.default_rng(0), np.geomspace(1e-3, 1e4, 200)
    for _ in range(200):
        curve = Curve(*(Gamma(rng.uniform(0.5, 40), rng.uniform(1, 20)) for _ in range(2)))
        assert (np.diff(curve.falling_llr(d)) < 0).all()


def test_the_file_round_trips_as_people_save_it(tmp_path):
    path = tmp_path / "curves.txt"
    write_llr_curves(path, CURVES.kind, CURVES.rows())
    assert LlrCurves.from_rows(*read_llr_curves(path)) == CURVES
    lines = path.read_text().upper().replace(" ", "\t").splitlines()
    path.write_text("\r\n\r\n".join(lines[::-1]), encoding="utf-8-sig")
    assert LlrCurves.from_rows(*read_llr_curves(path)) == CURVES


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("curves 1", "curves 2", "version 2"),
        ("spkseg-llr-curves 1", "", "not a file of likelihood ratio curves"),
        ("3 4 24", "4 3 24", ":5: expected two classes"),
        ("3 4 24", "0 0 24", ":5: a second row"),
        ("3 4 24", "3 4 -24", ":5: shapes and scales must be positive"),
        ("3 4 24", "3 4 nan", ":5: parameter 'nan' is not a number"),
        ("3 4 24", "3 4", ":5: expected"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, old, new, message):
    path = tmp_path / "curves.txt"
    write_llr_curves(path, CURVES.kind, CURVES.rows())
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(SpksegError, match=message):
        read_llr_curves(path)
