"""The roles of clusters, on made-up scores and gaps."""

from itertools import product

import numpy as np
import pytest

from spkseg.diarization.roles import (
    NO_ROLE_MODEL,
    RECEIVERS,
    Evidence,
    _two_sided_modes,
    cluster_roles,
)
from spkseg.diarization.turn_taking import expected_shares

QUICK, PAUSE = 1, 3
seeds = pytest.mark.parametrize("seed", range(5))


def exchanges(random, count):
    """Cluster 0 is a controller, whom each pilot answers three times."""
    pilots = random.permutation(np.arange(count) // 3) + 1
    return np.ravel([0 * pilots, pilots], "F"), np.tile([QUICK, PAUSE], count)[:-1]


def scored(random, cluster, means, kinds, receivers=RECEIVERS):
    scores = means + random.normal(0, 0.15, cluster.max() + 1)[cluster]
    scores += random.normal(0, 0.3, len(cluster))
    return Evidence(np.zeros(len(cluster)), 0 * cluster, scores, kinds, receivers, True)


@seeds
def test_the_best_mode_and_its_energy_equal_exhaustive_search(seed):
    random = np.random.default_rng(seed)
    cluster, kinds = np.r_[:6, random.integers(6, size=24)], random.integers(5, size=29)
    unary = 40 * np.eye(2)[:, random.integers(2, size=6)] + random.normal(size=(2, 6))

    def energy(roles):
        own = np.array(roles)[cluster]
        shares = expected_shares(0.8)
        # The gaps favour neither role: two pilots in a row count like two controllers.
        shares[:, [0, 3]] = np.sqrt(shares[:, :1] * shares[:, 3:])
        pairs = 4 * shares[kinds, 2 * own[:-1] + own[1:]]
        return unary[roles, range(6)].sum() + np.log(pairs).sum()

    modes, energies = _two_sided_modes(cluster, unary[None], kinds, 0.8)
    best = max(product((0, 1), repeat=6), key=energy)
    assert tuple(modes[0, energies.argmax()]) == best
    assert np.logaddexp.reduce(energies[0]) == pytest.approx(energy(best))


@seeds
@pytest.mark.parametrize(
    ("pilot", "controller"), [(-0.7, 0.6), (0, 0), (-0.7, -0.7), (0.6, 0.6), (0.6, -0.7)]
)
def test_a_long_recording_outvotes_a_useless_or_inverted_model(seed, pilot, controller):
    random = np.random.default_rng(seed)
    cluster, kinds = exchanges(random, 45)
    means = np.where(cluster, pilot, controller)
    found = cluster_roles(cluster, scored(random, cluster, means, kinds))
    assert (found.is_controller == (cluster == 0)).all() and found.doubt[0] < 0.01
    assert abs(pilot - controller) < 1 or (found.unconfirmed > 0.5) == (pilot > controller)


@seeds
@pytest.mark.parametrize("gap", [QUICK, PAUSE])
@pytest.mark.parametrize(("mean", "sizes"), [(0.6, [50, 25, 2, 1, 1]), (-0.7, [18, 9] + [4] * 20)])
def test_one_side_gets_no_second_role(seed, gap, mean, sizes):
    random = np.random.default_rng(seed)
    cluster = random.permutation(np.repeat(range(len(sizes)), sizes))
    found = cluster_roles(cluster, scored(random, cluster, mean, np.full(len(cluster) - 1, gap)))
    assert (found.is_controller == (mean > 0)).all()


@pytest.mark.parametrize("score", [-9, -0.8, 0.7, 9])
def test_a_lone_transmission_follows_its_score_but_is_never_sure(score):
    alone = Evidence(np.zeros(1), np.zeros(1), np.array([score]), np.zeros(0, int), RECEIVERS, True)
    found = cluster_roles(np.zeros(1, int), alone)
    assert 0.01 < found.doubt[0] <= 0.5
    assert abs(score) > 1 or (found.is_controller[0] == (score > 0) and found.doubt[0] < 0.15)


def test_a_small_cluster_that_answers_pilots_is_a_controller():
    pairs = [(0, pilot) for pilot in (2, 3, 4, 5, 6, 7) * 5] + [(1, 2), (1, 3), (1, 4), (1, 5)]
    cluster, kinds = np.ravel(pairs), np.tile([QUICK, PAUSE], len(pairs))[:-1]
    timed = Evidence(0 * cluster, 0 * cluster, 0 * cluster, kinds, NO_ROLE_MODEL, True)
    assert (cluster_roles(cluster, timed).is_controller == (cluster < 2)).all()
    by_size = cluster_roles(cluster, timed._replace(turn_taking=False))
    assert (by_size.is_controller == (cluster == 0)).all()


@seeds
def test_exchanges_are_found_where_every_reply_is_slow(seed):
    random = np.random.default_rng(seed)
    cluster = exchanges(random, 9)[0]
    evidence = scored(random, cluster, 0.1, np.full(len(cluster) - 1, PAUSE))
    assert (cluster_roles(cluster, evidence).is_controller == (cluster == 0)).all()
