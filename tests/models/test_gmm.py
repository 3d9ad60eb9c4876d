"""Mixtures against scipy, closed forms and Kaldi's gmm-global tools."""

import re
from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from spkseg.errors import SpksegError
from spkseg.io.kaldi.archives import read_archive, write_archive
from spkseg.io.kaldi.diag_gmm import read_diag_gmm, write_diag_gmm
from spkseg.jobs.tasks import Jobs
from spkseg.models import gmm_scoring
from spkseg.models.feature_map import FeatureMap
from spkseg.models.gmm import Gmm, map_adapt, maximise
from spkseg.models.gmm_scoring import offsets_from, score_models
from spkseg.models.hmm import viterbi
from spkseg.pipeline.verify.streaming_em import fit_gmm
from support import run, tool


def mixture(components, dimension, frames, seed=0):
    random, shape = np.random.default_rng(seed), (components, dimension)
    gmm = Gmm(
        random.dirichlet(np.full(components, 9)),
        random.normal(0, 0.6, shape),
        random.uniform(0.4, 1, shape),
    )
    return gmm, random.normal(size=(frames, dimension)).astype(np.float32)


def joint(gmm, frames):
    densities = norm.logpdf(frames[:, None].astype(float), gmm.means, np.sqrt(gmm.variances))
    return np.log(gmm.weights) + densities.sum(axis=2)


def for_kaldi(folder, gmm, frames):
    write_diag_gmm(folder / "gmm", gmm.weights, gmm.means, gmm.variances)
    write_archive(folder / "feats", [("a", frames)])
    return folder / "gmm", f"ark:{folder / 'feats'}"


@pytest.mark.parametrize(("components", "dimension"), [(1, 1), (3, 7), (16, 8), (77, 38), (300, 5)])
def test_likelihoods_statistics_and_best_components_match_scipy(components, dimension):
    gmm, frames = mixture(components, dimension, 5000 if components < 20 else 400)
    truth = joint(gmm, frames)
    assert gmm.log_likelihoods(frames) == pytest.approx(logsumexp(truth, axis=1), abs=1e-4)
    sums = softmax(truth, axis=1).T @ np.column_stack([np.ones(len(frames)), frames, frames**2])
    assert gmm.statistics(frames).sums == pytest.approx(sums, rel=1e-4, abs=5e-3)
    assert gmm.statistics(frames, False).sums == pytest.approx(sums[:, : 1 + dimension], abs=2e-2)
    for count in (1, 5, 100):
        best, posteriors = gmm.top_components(frames, count)
        expected = -np.sort(-truth, axis=1)[:, :count]
        np.testing.assert_allclose(np.take_along_axis(truth, best, 1), expected, atol=1e-4)
        np.testing.assert_allclose(posteriors, softmax(expected, axis=1), atol=1e-4)


def test_frame_likelihoods_statistics_and_update_match_kaldi(tmp_path):
    gmm, frames = mixture(64, 38, 20000)
    model, feats = for_kaldi(tmp_path, gmm, frames)
    run(tool("gmm-global-get-frame-likes"), model, feats, f"ark:{tmp_path}/likes")
    likes = dict(read_archive(tmp_path / "likes"))["a"]
    np.testing.assert_allclose(gmm.log_likelihoods(frames), likes, atol=1e-4)

    run(tool("gmm-global-acc-stats"), "--binary=false", model, feats, tmp_path / "acc")
    blocks = re.findall(r"\[([^\]]*)\]", (tmp_path / "acc").read_text())
    theirs = np.hstack([np.array(block.split(), float).reshape(64, -1) for block in blocks])
    ours = gmm.statistics(frames)
    np.testing.assert_allclose(ours.sums, theirs, rtol=1e-3, atol=0.03)
    assert ours.log_likelihood == pytest.approx(likes.sum(dtype=float), rel=1e-6)

    run(tool("gmm-global-est"), model, tmp_path / "acc", tmp_path / "new")
    updated = Gmm(*read_diag_gmm(tmp_path / "new"))
    np.testing.assert_allclose(maximise(gmm, ours, 1e-3).pack(), updated.pack(), atol=1e-3)


@pytest.mark.parametrize("parts", ["m", "wmv"])
def test_top_n_scores_match_kaldis_gaussian_selection(tmp_path, parts):
    ubm, frames = mixture(200, 12, 3000)
    speaker = map_adapt(ubm, ubm.statistics(frames[:2000] + 0.5), 4, parts)
    model, feats = for_kaldi(tmp_path, ubm, frames[2000:])
    run(tool("gmm-gselect"), "--n=5", model, feats, f"ark:{tmp_path}/best")
    likes = []
    for gmm in (speaker, ubm):
        for_kaldi(tmp_path, gmm, frames[2000:])
        selection = f"--gselect=ark:{tmp_path}/best"
        run(tool("gmm-global-get-frame-likes"), selection, model, feats, f"ark:{tmp_path}/likes")
        likes.append(dict(read_archive(tmp_path / "likes"))["a"])
    # Kaldi takes five indices for a run of neighbours whenever the last is the first plus four.
    best = ubm.top_components(frames[2000:], 5)[0]
    sound = best[:, 4] - best[:, 0] != 4
    tests = [frames[:7], frames[:0], frames[2000:][sound]]
    scores = score_models(ubm, offsets_from(ubm, speaker)[None], tests, 5)[:, 0]
    assert scores[2] == pytest.approx((likes[0] - likes[1])[sound].mean(), abs=1e-5)
    assert np.isnan(scores[1])


def test_map_adaptation_of_one_gaussian_has_its_closed_form():
    prior = Gmm(np.ones(1), np.zeros((1, 1)), np.ones((1, 1)))
    frames = np.tile(np.float32([[1], [3]]), (8, 1))
    adapted = map_adapt(prior, prior.statistics(frames), 16, "wmv")
    # alpha = 1/2, E[x] = 2 and E[x^2] = 5.
    assert adapted.pack()[0] == pytest.approx([1, 1, (5 + 1) / 2 - 1])
    assert map_adapt(prior, prior.statistics(frames), 16).variances == 1


def test_map_adaptation_moves_only_the_component_that_saw_frames():
    prior = Gmm(np.full(2, 0.5), np.array([[-20.0], [20]]), np.ones((2, 1)))
    adapted = map_adapt(prior, prior.statistics(np.full((16, 1), 22, np.float32)), 16, "wm")
    # alpha = 0 and 1/2, so the weights are 1/2 and 3/4 before they are scaled.
    assert adapted.pack() == pytest.approx(np.array([[0.4, -20, 1], [0.6, 21, 1]]))


def test_the_update_floors_variances_and_keeps_a_component_with_few_frames():
    gmm = Gmm(np.full(2, 0.5), np.array([[-20.0], [20]]), np.ones((2, 1)))
    updated = maximise(gmm, gmm.statistics(np.float32([[-22]] * 2 + [[22]] * 6)), 0.1)
    assert updated.pack() == pytest.approx(np.array([[0.25, -20, 1], [0.75, 22, 0.1]]))


def test_scores_over_several_blocks_are_mean_log_likelihood_ratios(monkeypatch):
    monkeypatch.setattr(gmm_scoring, "CHUNK_VALUES", 32 * 50)
    ubm, frames = mixture(4, 3, 300)
    speaker, tests = map_adapt(ubm, ubm.statistics(frames + 1), 4), np.split(frames, [120])
    wanted = [(logsumexp(joint(speaker, x), 1) - logsumexp(joint(ubm, x), 1)).mean() for x in tests]
    scores = score_models(ubm, offsets_from(ubm, speaker)[None], tests, 4)
    assert scores[:, 0] == pytest.approx(wanted, abs=1e-5)


def test_streaming_em_finds_a_known_mixture(tmp_path):
    random, centres = np.random.default_rng(0), np.array([[-6, 0], [-2, 3], [2, -3], [6, 0]])
    parts = [random.normal(centres[random.integers(4, size=n)], 0.5) for n in (0, 9, 40000, 20000)]
    gmm = fit_gmm(Jobs(tmp_path), 20, "test", "ubm", parts, 4)
    assert gmm.means[gmm.means[:, 0].argsort()] == pytest.approx(centres, abs=0.03)
    assert gmm.variances == pytest.approx(0.25, abs=0.02)
    assert len(fit_gmm(Jobs(tmp_path), 1, "test", "ubm", [parts[2][:450]], 2048)) == 4


def test_feature_mapping_undoes_a_channel():
    root = Gmm(np.full(2, 0.5), np.array([[-5.0], [5]]), np.ones((2, 1)))
    channel = Gmm(root.weights, np.array([[-7.0], [6]]), np.array([[4], [0.25]]))
    other = Gmm(root.weights, root.means, 2 * root.variances)
    mapping, frames = FeatureMap(root, [other, channel]), np.float32([[-9], [6.5], [-7], [6]])
    assert mapping.likeliest_channel(frames) == 1
    assert mapping.apply(frames, 1)[:, 0] == pytest.approx([-6, 6, -5, 5])


@pytest.mark.parametrize("seed", range(5))
def test_viterbi_finds_the_best_of_all_paths(seed):
    emissions, transitions = np.split(np.random.default_rng(seed).normal(size=(9, 3)), [6])
    best = max(
        product(range(3), repeat=6),
        key=lambda p: emissions[range(6), p].sum() + transitions[p[:-1], p[1:]].sum(),
    )
    assert tuple(viterbi(emissions, transitions)) == best


@pytest.mark.parametrize("binary", ["true", "false"])
def test_diag_gmm_goes_to_kaldi_and_back_and_damage_is_refused(tmp_path, binary):
    gmm, frames = mixture(5, 3, 1)
    copy = tmp_path / "copy"
    run(tool("gmm-global-copy"), f"--binary={binary}", for_kaldi(tmp_path, gmm, frames)[0], copy)
    np.testing.assert_allclose(Gmm(*read_diag_gmm(copy)).pack(), gmm.pack(), rtol=1e-5)
    whole = copy.read_bytes()
    for stop in range(0, len(whole) - 3, 7):
        copy.write_bytes(whole[:stop])
        with pytest.raises(SpksegError, match="copy"):
            read_diag_gmm(copy)
    write_diag_gmm(copy, gmm.weights, gmm.means, -gmm.variances)
    with pytest.raises(SpksegError, match="must be positive"):
        read_diag_gmm(copy)
