"""The GLR distances against the paper's equations, evaluated as they are written."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import spkseg
from spkseg.models.gaussian import GaussianStats
from spkseg.models.glr import KINDS


def random_segments(seed, count, dimension):
    random = np.random.default_rng(seed)
    return [
        random.normal(size=(frames, dimension))
        @ (np.eye(dimension) + random.normal(size=(dimension, dimension)) / (2 * dimension**0.5))
        + random.normal(size=dimension)
        for frames in random.integers(dimension + 6, 300, count)
    ]


def covariance(x):
    return np.atleast_2d(np.cov(x.T, bias=True))


def equation_1(x, y):
    """Minus the log ratio of maximised likelihoods: one Gaussian for both, against one each."""
    one, two, both = (
        multivariate_normal(z.mean(axis=0), covariance(z)).logpdf(z).sum()
        for z in (x, y, np.vstack([x, y]))
    )
    return one + two - both


def equations_3_and_4(x, y):
    n1, n2, n = len(x), len(y), len(x) + len(y)
    w = (n1 * covariance(x) + n2 * covariance(y)) / n
    s1, s2, pooled = (np.linalg.slogdet(s)[1] for s in (covariance(x), covariance(y), w))
    m = x.mean(axis=0) - y.mean(axis=0)
    return {
        "cov": -n / 2 * (n1 / n * s1 + n2 / n * s2 - pooled),
        "mean": n / 2 * np.log1p(n1 * n2 / n**2 * m @ np.linalg.solve(w, m)),
    }


@pytest.mark.parametrize("dimension", [1, 2, 5, 14, 39])
def test_distances_equal_the_equations(dimension):
    segments = random_segments(dimension, 70, dimension)
    found = {kind: spkseg.glr_matrix(segments, kind) for kind in KINDS}
    for i, j in np.random.default_rng(0).choice(70, (30, 2), replace=False):
        expected = equations_3_and_4(segments[i], segments[j])
        expected["full"] = equation_1(segments[i], segments[j])
        for kind in KINDS:
            assert found[kind][i, j] == pytest.approx(expected[kind], rel=1e-6)


def test_every_pair_is_filled_across_tiles_and_threads():
    segments = random_segments(0, 531, 1)
    n = np.array([len(x) for x in segments])
    scatter = n * np.array([x.var() for x in segments])
    own = n * np.log(scatter / n)
    total = n + n[:, None]
    expected = (total * np.log((scatter + scatter[:, None]) / total) - own - own[:, None]) / 2
    np.testing.assert_allclose(spkseg.glr_matrix(segments, "cov"), expected, atol=1e-8)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", KINDS)
def test_symmetric_non_negative_and_affine_invariant(seed, kind):
    segments, random = random_segments(seed, 40, 14), np.random.default_rng(seed)
    distances = spkseg.glr_matrix(segments, kind)
    assert (distances == distances.T).all() and (distances >= 0).all()
    assert not distances.diagonal().any()
    transform = random.normal(size=(14, 14)) * 10.0 ** random.uniform(-3, 3, 14)
    mapped = [x @ transform + 100 * transform[0] for x in segments]
    np.testing.assert_allclose(spkseg.glr_matrix(mapped, kind), distances, rtol=1e-6)


def test_a_cepstral_offset_changes_d_mean_but_not_d_cov():
    segments, random = random_segments(1, 20, 14), np.random.default_rng(1)
    filtered = [x + 5 * random.normal(size=14) for x in segments]
    before, after = (spkseg.glr_matrix(s, "cov") for s in (segments, filtered))
    np.testing.assert_allclose(after, before, rtol=1e-9)
    assert spkseg.glr_matrix(filtered, "mean").sum() > 2 * spkseg.glr_matrix(segments, "mean").sum()


@pytest.mark.parametrize("kind", KINDS)
def test_degenerate_segments_are_finite_and_leave_the_others_alone(kind):
    sound = random_segments(2, 5, 14)
    odd = [np.zeros((0, 14)), sound[0][:1], sound[0][:9], np.zeros((50, 14)), np.full((9, 14), 7)]
    distances = spkseg.glr_matrix(sound + odd, kind)
    assert np.isfinite(distances).all() and np.isfinite(spkseg.glr_matrix(odd, kind)).all()
    np.testing.assert_allclose(distances[:5, :5], spkseg.glr_matrix(sound, kind), rtol=1e-8)


@pytest.mark.parametrize(
    ("segments", "kind", "message"),
    [
        ([np.ones((9, 2)), np.ones((9, 3))], "cov", "segment 1 has shape"),
        ([np.ones(9)], "cov", "segment 0 has shape"),
        ([np.ones((9, 2)), np.full((9, 2), np.nan)], "cov", "segment 1 holds NaN"),
        ([np.ones((9, 2))], "bic", "kind must be"),
        ([np.ones((9, 2))] * 30_001, "cov", "limit"),
    ],
)
def test_bad_segments_are_named(segments, kind, message):
    with pytest.raises(spkseg.SpksegError, match=message):
        spkseg.glr_matrix(segments, kind)


def test_a_singular_covariance_borrows_as_many_frames_as_it_has_dimensions():
    segments = random_segments(4, 3, 4)
    stats = GaussianStats.of([*segments, segments[0][:3]], 4)
    white, regular = stats.whitened(), stats.regularised()
    np.testing.assert_allclose(regular.scatter[:3], white.scatter[:3])
    np.testing.assert_allclose(regular.scatter[3] / 3, (white.scatter[3] + 4 * np.eye(4)) / 7)


def test_pooled_statistics_are_those_of_the_joined_frames():
    segments, group = random_segments(3, 6, 4), np.array([1, 0, 1, 2, 0, 1])
    pooled = GaussianStats.of(segments, 4).merged(group)
    for k in range(3):
        x = np.vstack([s for s, g in zip(segments, group, strict=True) if g == k])
        np.testing.assert_allclose(pooled.mean[k], x.mean(axis=0))
        np.testing.assert_allclose(pooled.scatter[k] / pooled.count[k], covariance(x))
