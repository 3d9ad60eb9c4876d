"""The default system's algorithms against scipy, closed forms and exhaustive search."""

from itertools import combinations, pairwise, product

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from spkseg.diarization.block import presence
from spkseg.diarization.clustering import Dendrogram, merge_clusters
from spkseg.diarization.config import Knowledge, SystemConfig
from spkseg.diarization.distances import (
    DistanceConfig,
    distance_matrix,
    segment_stats,
    updated_distances,
)
from spkseg.diarization.enrolment import Query, Speakers
from spkseg.diarization.linking import link_speakers
from spkseg.diarization.model import label_segments
from spkseg.diarization.paper import cluster_paper, label_paper, largest_cluster
from spkseg.diarization.resegment import ResegmentConfig, _decode, resegment
from spkseg.diarization.space import SpeakerSpace
from spkseg.diarization.speakers import absorb_outliers, cluster_speakers
from spkseg.diarization.system import fit_block
from spkseg.diarization.transmissions import Labelling, Transmission
from spkseg.diarization.turn_taking import (
    Transitions,
    forward_backward,
)
from spkseg.diarization.vectors import SegmentVectors
from spkseg.features.vad import loudest_frames
from spkseg.models.gaussian import GaussianStats, sum_by
from spkseg.pipeline.diarize.settings import DEFAULT
from spkseg.segmentation.change import best_cuts

seeds = pytest.mark.parametrize("seed", range(6))


def together(labels):
    return labels == labels[:, None]


@seeds
def test_average_linkage_equals_scipy(seed):
    distances = pdist(np.random.default_rng(seed).normal(size=(10 + 20 * seed, 3)))
    ours, theirs = Dendrogram(-squareform(distances)), linkage(distances, "average")
    for height in (0.5, 1.5, 2.5):
        assert (together(ours.cut(-height)) == together(fcluster(theirs, height, "distance"))).all()
    assert (together(ours.cut(-99, fewest=4)) == together(fcluster(theirs, 4, "maxclust"))).all()
    merges = np.array(ours.merges())
    assert np.sort(merges[:, :2]) == pytest.approx(theirs[:, :2])
    assert -merges[:, 2] == pytest.approx(theirs[:, 2])


def test_a_dendrogram_of_ties_still_gives_the_clusters_asked_for():
    tree = Dendrogram(np.zeros((7, 7)))
    assert [tree.cut(-1, fewest).max() + 1 for fewest in (1, 3, 7, 9)] == [1, 3, 7, 7]
    assert sorted(node for merge in tree.merges() for node in merge[:2]) == [*range(12)]


@seeds
def test_likelihood_ratios_equal_those_of_the_joint_gaussians(seed):
    random = np.random.default_rng(seed)
    z, noise = random.normal(0, 2, (7, 3)), random.uniform(0.5, 3, 7)
    space = SpeakerSpace(np.zeros(3), np.eye(3), random.uniform(1, 9, 3))
    speaker, rows = np.array([0, 1, 0, 2, 0, 1, -1]), space.statistics(SegmentVectors(z, noise))
    llr = space.llr(rows, sum_by(speaker[:6], rows[:6]), speaker)

    def evidence(turns):
        return sum(
            multivariate_normal(cov=phi + np.diag(noise[turns])).logpdf(z[turns, d])
            for d, phi in enumerate(space.phi)
            if turns
        )

    for i, k in product(range(7), range(3)):
        others = [j for j in range(7) if speaker[j] == k and j != i]
        expected = evidence([*others, i]) - evidence(others) - evidence([i])
        assert llr[i, k] == pytest.approx(expected, abs=1e-9)


@seeds
def test_forward_backward_equals_a_sum_over_all_labellings(seed):
    random = np.random.default_rng(seed)
    odds, gaps = random.normal(0, 2, 7), Transitions(*random.normal(size=(2, 6)))
    signs = np.array(list(product((-1, 1), repeat=7)))
    a, b = signs[:, :-1], signs[:, 1:]
    weight = signs @ odds / 2 + a * b @ gaps.coupling + (a - b) @ gaps.lean
    expected = [logsumexp(weight[s > 0]) - logsumexp(weight[s < 0]) for s in signs.T]
    np.testing.assert_allclose(forward_backward(odds, gaps), expected)


def test_merging_joins_one_voice_and_keeps_to_roles_and_limits():
    random, voice = np.random.default_rng(0), np.repeat([0, 1, 2], 3)
    stats = GaussianStats.of([random.normal(2 * v, 1, (400, 8)) for v in voice], 8).whitened()
    alone, roles = np.arange(9), np.arange(9) == 0
    assert (merge_clusters(stats, alone, 1.45) == voice).all()
    assert merge_clusters(stats, alone, 1.45, roles).tolist() == [0, 1, 1, 2, 2, 2, 3, 3, 3]
    assert merge_clusters(stats, alone, 1.45, fewest=5).max() == 4
    assert (merge_clusters(stats, alone, 1.45, roles, most=2) == ~roles).all()


def voices(random, speaker):
    """A segment of 400 frames for each entry, from a Gaussian of that speaker's own."""
    means = np.random.default_rng(9).normal(0, 2, (max(speaker) + 1, 8))
    frames = [random.normal(means[k], 1, (400, 8)).astype(np.float32) for k in speaker]
    return [Transmission("a", 5 * i, 5 * i + 4, x, None) for i, x in enumerate(frames)]


@pytest.mark.parametrize("count", [3, 17, 40])
def test_only_the_distances_of_new_segments_are_computed(count):
    new, config = voices(np.random.default_rng(count), range(count)), DistanceConfig()
    old = [i for i in range(count) if i % 5 != 1]
    expected = distance_matrix(segment_stats(new, config), "full")
    expected[np.ix_(old, old)] = marked = np.add.outer(old, old)
    found = updated_distances([new[i] for i in old], marked, new, config)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_a_pilot_carries_on_into_the_next_block_only_from_near_its_edge():
    random, blocks = np.random.default_rng(0), []
    for first in (0, 100):
        voice = np.arange(70) + first
        voice[[35, 10 if first else 60]] = 200, 201
        pilots = np.zeros(70, bool)
        blocks.append(Labelling(voices(random, voice), np.arange(70), pilots, None, None))
    one, other = link_speakers(blocks, 1, None, SystemConfig())
    assert set(one) & set(other) == {one[60]} == {other[10]}


def test_alike_pilots_are_one_speaker_only_if_near_in_time():
    clock, pilots = np.array([0.0, 20, 1500]), np.zeros(3, bool)
    alike = np.full((3, 3), 1.0)
    assert cluster_speakers(alike, pilots, presence(clock, clock), 0).tolist() == [0, 0, 1]
    assert not cluster_speakers(alike, ~pilots, presence(clock, clock), 0).any()


def test_a_controllers_odd_segment_joins_the_nearest_controller_and_a_pilots_stays():
    space, speaker = (
        SpeakerSpace(np.zeros(1), np.eye(1), np.ones(1)),
        np.repeat(range(4), [20, 20, 1, 1]),
    )
    rows = space.statistics(SegmentVectors(np.array([[-5], [5], [2], [4]])[speaker], np.ones(42)))
    assert absorb_outliers(space, rows, speaker, speaker < 3, 1)[-3:].tolist() == [1, 1, 2]


def test_a_segment_does_not_count_as_company_for_itself():
    space, speaker = SpeakerSpace(np.zeros(1), np.eye(1), np.ones(1)), np.array([0, 0, 1])
    vectors = SegmentVectors(np.zeros((3, 1)), np.ones(3))
    query = Query(vectors, np.array([0, -1, 2]), np.ones((3, 3)), None, None, None)
    _, nearby = Speakers.enrol(space, vectors, speaker, speaker).score(query)
    assert nearby.tolist() == [[1, 1], [2, 1], [2, 0]]


def partitions(steps, shortest):
    for count in range(steps // shortest):
        for cuts in combinations(range(1, steps), count):
            pieces = list(pairwise((0, *cuts, steps)))
            if min(stop - first for first, stop in pieces) >= shortest:
                yield cuts, pieces


@seeds
def test_decoding_equals_exhaustive_search(seed):
    random = np.random.default_rng(seed)
    scores, penalties = random.normal(0, 2, (12, 3)), random.uniform(0, 2, 12)
    best, _ = max(
        partitions(12, 3),
        key=lambda found: sum(scores[a:b].sum(axis=0).max() - penalties[a] for a, b in found[1]),
    )
    assert tuple(np.flatnonzero(_decode(scores, penalties, 3)) + 1) == best


@seeds
def test_change_points_equal_exhaustive_search(seed):
    random = np.random.default_rng(seed)
    costs, penalties = random.normal(0, 2, (13, 13)), random.uniform(-1, 3, 13)
    best, _ = min(
        partitions(12, 2), key=lambda found: sum(costs[b, a] + penalties[b] for a, b in found[1])
    )
    assert tuple(np.flatnonzero(best_cuts(np.arange(13), costs, penalties, 2))) == best


def test_the_cut_of_the_paper_finds_a_tight_half_among_scattered_pilots():
    random = np.random.default_rng(0)
    points = np.vstack([random.normal(0, 0.1, (52, 9)), random.normal(0, 1, (48, 9))])
    distances = squareform(pdist(points))
    assert (largest_cluster(cluster_paper(distances)) == (np.arange(100) < 52)).all()
    assert cluster_paper(distances, 3, 3).max() == 2
    assert (label_paper([], distances, 1, None).confidence[:52] > 0.8).all()


@seeds
def test_the_energy_screen_keeps_the_loudest_and_of_equals_the_first(seed):
    energy = np.random.default_rng(seed).integers(0, 5, 1 + 7 * seed)
    loudest = np.argsort(-energy, kind="stable")[: max(1, round(0.6 * len(energy)))]
    assert np.flatnonzero(loudest_frames(energy, 0.6)).tolist() == sorted(loudest)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(0, 300, 50))
def test_any_block_gets_valid_labels_within_the_limits_given(seed):
    for random in map(np.random.default_rng, range(seed, seed + 50)):
        dimension, turns, at = random.choice([2, 13, 40]), [], 0.0
        scales = random.choice([0, 1e-6, 1, 30], random.integers(1, 3))
        for frames in random.choice([0, 1, 9, 120, 400], random.integers(1, 14)):
            x = random.choice([0, -80]) + random.choice(scales) * random.normal(
                size=(frames, dimension)
            )
            end = round(at + frames / 100 + 0.02, 2)
            turns.append(Transmission("a", at, end, x.astype(np.float32), np.ones(frames, bool)))
            at = end + random.choice([0, 0.3, 9])
        fewest = random.choice([1, 1, 2, 5])
        known = Knowledge(fewest, random.choice([None, fewest, 6]), [0][: random.integers(2)])
        model = DEFAULT.role_model if dimension == 40 else None
        config = SystemConfig(roles=random.random() < 0.8, space_rounds=random.integers(3))
        glr = distance_matrix(segment_stats(turns, DistanceConfig()), "full")
        found = label_segments(fit_block(turns, glr, known, config, model), turns)
        assert min(fewest, len(turns)) <= len(set(found.speaker)) <= (known.most or len(turns))
        assert len(set(zip(found.speaker, found.is_controller, strict=True))) == len(
            set(found.speaker)
        )
        assert ((found.confidence >= 0.5) & (found.confidence <= 1)).all()
        assert np.isfinite(found.distances).all()
        assert found.is_controller[list(known.controllers)].all() or not config.roles
        pieces, _ = resegment(found, 0.01, 0.7, ResegmentConfig())
        assert all(piece.start < piece.end for piece in pieces)
        assert sum(p.end - p.start for p in pieces) == pytest.approx(
            sum(t.end - t.start for t in turns)
        )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(0, 200, 50))
def test_repeated_frames_of_low_rank_give_finite_results(seed):
    """As from tones and clicks: a few distinct frames, far apart, in exactly repeated segments."""
    for random in map(np.random.default_rng, range(seed, seed + 50)):
        frames = random.normal(0, random.choice([1, 30, 300]), (random.integers(1, 5), 40))
        kinds = [random.choice(frames, random.choice([1, 22, 130])) for _ in range(3)]
        turns = []
        for at, kind in enumerate(random.integers(random.integers(1, 4), size=25)):
            x = kinds[kind] + random.choice([0, 1e-5]) * random.normal(size=kinds[kind].shape)
            loud = np.ones(len(x), bool)
            turns.append(Transmission("a", 2 * at, 2 * at + 1.3, x.astype(np.float32), loud))
        glr = distance_matrix(segment_stats(turns, DistanceConfig()), "full")
        found = label_segments(
            fit_block(turns, glr, Knowledge(), SystemConfig(), DEFAULT.role_model), turns
        )
        assert np.isfinite(found.distances).all() and np.isfinite(found.confidence).all()
        assert np.isfinite(glr).all() and resegment(found, 0.01, 0.7, ResegmentConfig())[0]
