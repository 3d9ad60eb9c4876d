"""The roles of whole clusters: binary Markov random fields, and Bayesian averaging over them.

There is a field for each hypothesis about the traffic and about how the role model's scores behave
on this receiver. Each is optimised by ICM, and the modes are weighted by their evidence. So the
role model counts as far as the recording bears it out.
"""

from typing import NamedTuple

import numpy as np

from spkseg.diarization.icm import find_modes
from spkseg.diarization.turn_taking import QUICK_REPLY, UNKNOWN_GAP, Transitions, expected_shares

# Rows: the mean score of pilots and of controllers, the deviation of a speaker's own mean, and a
# prior weight. The first three span what was measured at airports that the model had not heard;
# the fourth is near what FAA tapes give. In the next three the scores say nothing about roles, and
# in the last they say the opposite.
RECEIVERS = np.array(
    [
        [-0.70, 0.60, 0.20, 0.600],
        [-0.45, 0.80, 0.20, 0.080],
        [-0.85, 0.25, 0.20, 0.150],
        [-0.65, -0.15, 0.30, 0.100],
        [0.00, 0.00, 0.35, 0.100],
        [-0.60, -0.60, 0.35, 0.060],
        [0.60, 0.60, 0.35, 0.020],
        [0.60, -0.70, 0.20, 0.005],
    ]
)
NO_ROLE_MODEL = np.array([[0.0, 0.0, 1.0, 1.0]])
# Of a score about its speaker's mean; and the degrees of freedom of a cluster's, for outliers.
SCORE_DEVIATION, DEGREES = 0.35, 6
# Rows: the regularity of turn-taking, whether a reply may follow any gap, and a prior weight. They
# are for exchanges that the controller leads, for those that pilots lead, for broken-up traffic,
# and for slow replies, as behind a squelch that closes late. Impure clusters hide some alternation.
TWO_SIDED = np.array([[0.85, 0, 0.78], [-0.85, 0, 0.04], [0.35, 0, 0.02], [0.85, 1, 0.3]])
# The prior of hearing only controllers, and of hearing only pilots. Where scores say nothing, badly
# clustered exchanges look one-sided too, so there it takes more evidence.
ONE_SIDED, UNSCORED_ONE_SIDED = 0.08, 0.005
# How much commoner each kind of gap is with one side than with two: nobody is heard to answer.
ONE_SIDED_GAPS = np.array([0.3, 0.25, 0.8, 2.0, 1.0])
# But recorders may cut pauses, and answers may be slow, so the gaps' likelihood ratio stays within:
GAP_RATIOS = 0.02, 5.0
# Log odds of a controller for each e-fold of a cluster's size: a controller talks to everyone.
# The odds are even at the root of the number of segments.
SIZE_WEIGHT = 3.0
# In a short recording too, a pilot may have this many turns, or this share of the busiest talker's.
PILOT_TURNS, PILOT_SHARE = 10, 1 / 3
# The same weight and even point for one side alone, by the size of a typical segment's cluster.
SIDE_WEIGHT, EVEN_SIDE = 5.0, 1.3
# One talker may as well be a pilot, so size alone gives no more than these log odds.
SURE_SIDE = 2.5
# Errors of clusters are correlated, so evidence is tempered by 1 + this times the root of n.
TEMPERING = 0.1
# A corrected turn is often the odd one of its cluster, so it gives that only these log odds, and
# only so many count.
TOLD_ODDS, MOST_TOLD = 6.0, 3
# ICM stalls only on large clusters, so it is restarted with each of these few flipped.
RESTARTS = 8


class Evidence(NamedTuple):
    """Of each segment, or each gap. `log_odds` holds whatever else is known of the roles.

    `receivers` is `RECEIVERS` or `NO_ROLE_MODEL`. `one_side_odds` are log odds that are added to
    the prior of hearing one side only. `told` is that of a `Transmission`.
    """

    log_odds: np.ndarray
    told: np.ndarray
    scores: np.ndarray
    gap_kinds: np.ndarray
    receivers: np.ndarray
    turn_taking: bool
    one_side_odds: float = 0.0


class ClusterRoles(NamedTuple):
    """The likeliest mode: each segment's role, and the probability of the other.

    `score_means` and `regularity` are those of its hypothesis; one side has no regularity.
    `one_sided` is the probability of one side, and `unconfirmed` that of anything but exchanges
    which bear the scores out.
    """

    is_controller: np.ndarray
    doubt: np.ndarray
    score_means: np.ndarray
    regularity: float | None
    one_sided: float
    unconfirmed: float


def cluster_roles(cluster: np.ndarray, evidence: Evidence) -> ClusterRoles:
    """True for the segments of clusters that are large, score high and are answered by others."""
    n, sizes, receivers = len(cluster), np.bincount(cluster), evidence.receivers
    unary = _log_likelihoods(cluster, evidence)
    size_trust = n / (n + PILOT_TURNS) * (len(sizes) < n)
    even = max(np.sqrt(n), min(PILOT_TURNS, sizes.max() * PILOT_SHARE))
    by_size = _log_shares(SIZE_WEIGHT * size_trust * np.log(sizes / even))
    by_side = SIDE_WEIGHT * size_trust * np.log(sizes @ sizes / n / (EVEN_SIDE * np.sqrt(n)))
    temperature = 1 + TEMPERING * np.sqrt(n)
    informed = receivers[:, 1] > receivers[:, 0]

    # Receivers by modes. The first two modes are pilots only and controllers only.
    sides = np.log(2 * np.where(informed, ONE_SIDED, UNSCORED_ONE_SIDED))[:, None]
    sides = sides + _log_shares(by_side.clip(-SURE_SIDE, SURE_SIDE))
    if evidence.turn_taking:
        sides += np.log(ONE_SIDED_GAPS)[evidence.gap_kinds].sum().clip(*np.log(GAP_RATIOS))
    weights = [unary.sum(axis=2) / temperature + sides]
    modes = [np.broadcast_to([[False], [True]], unary.shape)]
    regularities: list[float | None] = [None, None]
    unhurried = np.where(evidence.gap_kinds == UNKNOWN_GAP, UNKNOWN_GAP, QUICK_REPLY)
    for regularity, is_slow, prior in TWO_SIDED * [evidence.turn_taking, 1, 1]:
        kinds = unhurried if is_slow else evidence.gap_kinds
        found, energy = _two_sided_modes(cluster, unary + by_size, kinds, regularity)
        weights.append(energy / temperature + np.log(prior) - evidence.one_side_odds)
        modes.append(found)
        regularities += [regularity] * found.shape[1]
    weight, roles = np.hstack(weights) + np.log(receivers[:, 3:]), np.hstack(modes)
    weight = np.exp(weight - weight.max())
    weight /= weight.sum()

    controller = np.einsum("rm,rmk->k", weight, roles)
    agreement = np.where(roles, controller, 1 - controller)
    # The heaviest mode may stand alone against many lighter ones that agree with each other.
    is_typical = agreement @ sizes >= n / 2
    best = np.unravel_index((weight * is_typical).argmax(), weight.shape)
    return ClusterRoles(
        roles[best][cluster],
        1 - agreement[best][cluster].clip(0, 1),
        receivers[best[0], :2],
        regularities[best[1]],
        weight[:, :2].sum(),
        1 - weight[informed, 2:].sum(),
    )


def _log_shares(log_odds: np.ndarray) -> np.ndarray:
    """The log probabilities of a pilot and of a controller."""
    return -np.logaddexp(0, [log_odds, -log_odds])


def _log_likelihoods(cluster: np.ndarray, evidence: Evidence) -> np.ndarray:
    """Receivers by roles by clusters. A cluster's mean score follows Student's t.

    Its variance never falls below a speaker's own, so no number of turns makes the score decisive.
    """
    sizes, receivers = np.bincount(cluster), evidence.receivers[:, :, None]
    variance = receivers[:, 2:3] ** 2 + SCORE_DEVIATION**2 / sizes
    squares = (np.bincount(cluster, evidence.scores) / sizes - receivers[:, :2]) ** 2 / variance
    student = -((DEGREES + 1) * np.log1p(squares / DEGREES) + np.log(variance)) / 2
    told = TOLD_ODDS * np.bincount(cluster, evidence.told).clip(-MOST_TOLD, MOST_TOLD)
    return student + np.outer([-0.5, 0.5], np.bincount(cluster, evidence.log_odds) + told)


def _two_sided_modes(
    cluster: np.ndarray, unary: np.ndarray, kinds: np.ndarray, regularity: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each receiver's modes and their log evidence, counted from roles that ignore the gaps."""
    shares, count = expected_shares(regularity)[kinds], unary.shape[2]
    gaps, pairwise = Transitions.of(shares), np.zeros((count, count))
    np.add.at(pairwise, (cluster[:-1], cluster[1:]), gaps.coupling)
    constant = np.log(4 * shares).sum() / 4 + pairwise.trace() + unary.sum(axis=(1, 2)) / 2
    np.fill_diagonal(pairwise, 0)
    field = (unary[:, 1] - unary[:, 0] + np.bincount(cluster, gaps.unary())) / 2
    largest = np.argsort(-np.bincount(cluster), kind="stable")[:RESTARTS]
    modes, energy = find_modes(field, pairwise + pairwise.T, largest)
    return modes, energy + constant[:, None]
