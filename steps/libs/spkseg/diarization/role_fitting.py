"""From clusterings of a block to its role HMMs: the clusters' roles, then Viterbi training."""

from collections.abc import Sequence

import numpy as np

from spkseg.diarization.clustering import renumber
from spkseg.diarization.config import Knowledge, SystemConfig
from spkseg.diarization.enrolment import Query, Speakers
from spkseg.diarization.role_hmm import Emissions, RoleHmm
from spkseg.diarization.roles import NO_ROLE_MODEL, RECEIVERS, ClusterRoles, Evidence, cluster_roles
from spkseg.diarization.space import SpeakerSpace
from spkseg.diarization.turn_taking import Transitions, expected_shares, fit_transitions, sigmoid

# Log odds that nothing outweighs, for a role that is given.
GIVEN_ODDS = 1e4
# A controller's odd segment scores like a new pilot's, so its cluster's role counts too.
CLUSTER_ODDS = 0.5
# So few segments say nothing reliable about voices, and each is judged by itself.
FEWEST_TO_CLUSTER = 6
# A hypothesis's mean scores count as this many segments of each role.
PRIOR_SEGMENTS = 10
# The variance of scores within a role. They repeat part of what voices say, so count for less.
SCORE_VARIANCE, SHARE_ALONE, SHARE_WITH_VOICES = 0.15, 0.8, 0.5
# One talker's clusters stay under this mean distance, which this many segments halve.
ONE_TALKER_DISTANCE, ONE_TALKER_SEGMENTS = 3.0, 2
# A loop is nearly always one talker, so there the limit is that of two clearly different voices.
LOOP_DISTANCE = 4.5
# Log odds of one side at that limit, and for each unit of distance under it.
ONE_TALKER_ODDS, ONE_TALKER_WEIGHT = 5.0, 5.0
# Radio lies under this novelty and clean speech above; the log odds change by this for each unit.
NOT_RADIO_NOVELTY, NOT_RADIO_WEIGHT = 1.5, 10.0
# Leaves a trace of the roles, so that speakers are still told apart.
MOST_DOUBT = 0.98


def fit_roles(
    block: Query,
    clusterings: Sequence[tuple[SpeakerSpace, np.ndarray]],
    spread: float,
    novelty: float | None,
    known: Knowledge,
    told: np.ndarray,
    config: SystemConfig,
) -> tuple[list[RoleHmm], bool]:
    """An HMM for each clustering, and whether one talker says it all.

    `spread` is the mean distance between clusters. `novelty` is None without a role model.
    """
    n, space = len(block.fitted), clusterings[-1][0]
    given = GIVEN_ODDS * np.isin(block.fitted, known.controllers)
    limit = LOOP_DISTANCE if known.is_loop else ONE_TALKER_DISTANCE
    margin = limit * n / (n + ONE_TALKER_SEGMENTS) - spread
    margin = margin if known.fewest == 1 else -np.inf
    is_alike = margin > 0 and (n >= FEWEST_TO_CLUSTER or known.is_loop)
    if n < FEWEST_TO_CLUSTER:
        clusterings = [(space, np.arange(n))]
    evidence = Evidence(
        config.duration_weight * block.log_durations + given,
        told,
        block.scores,
        block.gap_kinds,
        NO_ROLE_MODEL if novelty is None else RECEIVERS,
        config.turn_taking,
        ONE_TALKER_ODDS + ONE_TALKER_WEIGHT * margin if is_alike else 0.0,
    )
    found = [cluster_roles(cluster, evidence) for _, cluster in clusterings]
    one_sided = np.mean([roles.one_sided for roles in found])
    if is_one_talker := n == 1 or known.most == 1 or (margin > 0 and one_sided > 0.5):
        clusterings = [(space, np.zeros(n, int))]
        found = [cluster_roles(clusterings[0][1], evidence._replace(one_side_odds=np.inf))]
    not_radio = 0.0
    if novelty is not None and not known.controllers:
        not_radio = MOST_DOUBT * float(sigmoid(NOT_RADIO_WEIGHT * (novelty - NOT_RADIO_NOVELTY)))
    given += GIVEN_ODDS * told
    hmms = [
        _fit_hmm(block, *clustering, roles, given, not_radio * roles.unconfirmed, config)
        for clustering, roles in zip(clusterings, found, strict=True)
    ]
    return hmms, bool(is_one_talker)


def _fit_hmm(
    block: Query,
    space: SpeakerSpace,
    cluster: np.ndarray,
    found: ClusterRoles,
    given: np.ndarray,
    roleless: float,
    config: SystemConfig,
) -> RoleHmm:
    """`roleless` is the probability that this is not radio, where any role is a toss-up."""
    has_voices = len(cluster) >= FEWEST_TO_CLUSTER
    rounds = config.reestimations if found.regularity is not None else 0
    held = CLUSTER_ODDS * has_voices if rounds else GIVEN_ODDS / 2
    offsets = np.r_[given + held * (2 * found.is_controller - 1), 0]
    # Any other segment is as doubtful as the typical one, in neither direction.
    doubt = np.r_[found.doubt, min(2 * np.median(found.doubt), MOST_DOUBT)]
    opposed = (1 - roleless) * doubt * np.r_[~found.is_controller, 0.5] + roleless / 2
    doubt += roleless * (1 - doubt)
    otherwise = np.divide(opposed, doubt, 0 * doubt, where=doubt > 0)
    regularity = found.regularity or 0.0

    def estimate(roles: np.ndarray) -> RoleHmm:
        speakers = Speakers.enrol(space, block.vectors, renumber(2 * cluster + roles), roles)
        transitions = Transitions.of(expected_shares(regularity))
        if config.turn_taking and has_voices:
            transitions = fit_transitions(block.gap_kinds, regularity, roles)
        totals = np.bincount(roles, block.scores, 2) + PRIOR_SEGMENTS * found.score_means
        pilot, controller = totals / (np.bincount(roles, minlength=2) + PRIOR_SEGMENTS)
        share = SHARE_WITH_VOICES if has_voices else SHARE_ALONE
        emissions = Emissions(
            config.duration_weight,
            config.voice_weight * has_voices,
            share * max(controller - pilot, 0) / SCORE_VARIANCE,
            (controller + pilot) / 2,
        )
        return RoleHmm(speakers, transitions, emissions, offsets, doubt, otherwise)

    hmm = estimate(found.is_controller)
    for _ in range(rounds - 1):
        hmm = estimate(hmm.log_odds(block) > 0)
    return hmm
