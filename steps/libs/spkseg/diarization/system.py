"""Fitting the default system to one block: a speaker space, speakers and roles, with no labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spkseg.diarization.block import Timing, cepstra_of, presence, voice_stats
from spkseg.diarization.clustering import (
    Dendrogram,
    mean_cluster_distance,
    merge_clusters,
    renumber,
)
from spkseg.diarization.model import BlockModel, Query, RoleHmm, Speakers
from spkseg.diarization.paper import PAPER_MFCC
from spkseg.diarization.roles import cluster_roles
from spkseg.diarization.space import SpeakerSpace, fit_spaces
from spkseg.diarization.speakers import absorb_outliers, cluster_speakers
from spkseg.diarization.transmissions import Transmission
from spkseg.diarization.turn_taking import Transitions, fit_transitions, gap_kinds, trust_in_timing
from spkseg.diarization.vectors import (
    cepstral_whitening,
    chance_covariance,
    find_replays,
    segment_vectors,
)
from spkseg.models.gaussian import GaussianStats
from spkseg.options import option

# Hum below the voice band and fine spectral detail tell transmitters apart.
WIDE_MFCC = replace(
    PAPER_MFCC, frame_length=32.0, num_mel_bins=40, num_ceps=40, low_freq=60.0, high_freq=3800.0
)
# No one threshold suits every recording, so the vote spans those that suit most.
THRESHOLD_STEPS = (-2.5, 0.0, 2.5)
# LDA on fewer segments than this splits speakers, so thresholds drop by up to this much, and by
# this share of how far the mean score lies below this one.
FEW_SEGMENTS, SLACK, FAR_SHARE, FAR_LLR = 100, 2.5, 0.5, -45.0
# Log odds that nothing outweighs, for a role that is given.
GIVEN_ODDS = 1e4
# A controller's odd segment scores like a new pilot's, so its cluster's role counts too.
CLUSTER_ODDS = 1.0
# One talker's clusters stay under this mean distance, less this much where they alternate.
ONE_TALKER_DISTANCE, ALTERNATION_MARGIN = 3.4, 0.8
# A distance between few segments is inflated; this many halve the limit.
ONE_TALKER_SEGMENTS = 2
# Roles that alternate as surely as this are two talkers, however alike.
ONE_TALKER_TRUST = 0.99


@dataclass(frozen=True)
class SystemConfig:
    roles: bool = option(True, "find controllers and pilots; false for ordinary dialog")
    space_rounds: int = option(2, "rounds of LDA on nearest neighbours", low=0, high=9)
    neighbours: int = option(
        2, "nearest segments that are taken to share a speaker", low=1, high=50
    )
    cluster_threshold: float = option(3.0, "mean log likelihood ratio that joins two clusters")
    speaker_threshold: float = option(0.0, "the same for final speakers; higher finds more")
    merge_threshold: float = option(1.45, "normalised GLR below which clusters merge", low=0)
    vote: bool = option(True, "average the roles from several clusterings")
    turn_taking: bool = option(True, "use the gaps between turns as evidence of roles")
    duration_weight: float = option(0.7, "log odds of a controller for each e-fold of duration")
    reestimations: int = option(2, "rounds of scoring segments against speakers", low=0, high=9)
    voice_weight: float = option(0.3, "scale of those PLDA scores", low=0)


class Knowledge(NamedTuple):
    """What the user said: a range for the number of speakers, and a controller's segments."""

    fewest: int = 1
    most: int | None = None
    controllers: Sequence[int] = ()


def fit_block(
    segments: Sequence[Transmission], glr: np.ndarray, known: Knowledge, config: SystemConfig
) -> BlockModel:
    """`glr` holds the distances between the segments, which give the first nearest neighbours."""
    cepstra, timing, n = cepstra_of(segments), Timing.of(segments), len(segments)
    frames, whitening = np.array([len(x) for x in cepstra]), cepstral_whitening(cepstra)
    vectors = segment_vectors(cepstra, whitening)
    chance = chance_covariance(cepstra, vectors.vectors, whitening)
    fresh = np.flatnonzero(~find_replays(vectors.vectors, frames, chance))
    # Between two speakers the GLR grows as N1 N2 / N.
    per_frame = glr * (1 / frames + 1 / frames[:, None])
    rounds = config.space_rounds, config.neighbours
    spaces = list(fit_spaces(vectors, chance, fresh, per_frame, *rounds))
    space, pair_llr = spaces[-1]
    stats, length = voice_stats(segments).whitened(), np.log(timing.durations)
    nearby = presence(timing.clock, timing.clock)
    block = Query(vectors, np.arange(n), nearby, gap_kinds(timing.gaps), length - length.mean())

    hmms = []
    if config.roles and n > 1 and known.most != 1:
        hmms = _fit_role_hmms(
            block, list(_clusterings(spaces, stats, config)), stats, known, config
        )
    if hmms or not config.roles:
        roles = np.sum([hmm.posterior(block) for hmm in hmms], axis=0) > np.full(n, len(hmms) / 2)
        persistent = roles | (not config.roles)
        speaker = cluster_speakers(
            pair_llr, persistent, nearby, config.speaker_threshold, known.fewest
        )
        rows = space.statistics(vectors)
        speaker = absorb_outliers(space, rows, speaker, persistent, known.fewest)
        speaker = merge_clusters(
            stats, speaker, config.merge_threshold, persistent, known.fewest, known.most
        )
    else:
        roles, speaker = np.ones(n, bool), np.zeros(n, int)
    # Nothing tells the role of a talker whom nobody answers.
    unanswered = (1.0 if known.controllers else 0.5) * config.roles
    threshold = -np.inf if speaker.max() + 1 == known.most else config.speaker_threshold
    speakers = Speakers.enrol(space, vectors, speaker, roles)
    return BlockModel(segments, whitening, vectors, pair_llr, speakers, hmms, unanswered, threshold)


def _clusterings(
    spaces: Sequence[tuple[SpeakerSpace, np.ndarray]], stats: GaussianStats, config: SystemConfig
) -> Iterator[tuple[SpeakerSpace, np.ndarray]]:
    """Several cuts in the last two spaces, so that doubt shows in the mean of their roles."""
    for space, pair_llr in spaces[-2 if config.vote else -1 :]:
        tree, far = Dendrogram(pair_llr), max(FAR_LLR - float(pair_llr.mean()), 0)
        slack = (SLACK + FAR_SHARE * far) * max(1 - len(pair_llr) / FEW_SEGMENTS, 0)
        for step in THRESHOLD_STEPS if config.vote else (0,):
            cluster = tree.cut(config.cluster_threshold + step - slack)
            yield space, merge_clusters(stats, cluster, config.merge_threshold)


def _fit_role_hmms(
    block: Query,
    clusterings: Sequence[tuple[SpeakerSpace, np.ndarray]],
    stats: GaussianStats,
    known: Knowledge,
    config: SystemConfig,
) -> list[RoleHmm]:
    """One for each clustering, by Viterbi-style training. None if one talker says it all."""
    kinds, untimed = block.gap_kinds, Transitions.ignored()
    given = GIVEN_ODDS * np.isin(block.fitted, known.controllers)
    prior = config.duration_weight * block.log_durations + given
    by_voice = [cluster_roles(cluster, prior, untimed.at(kinds)) for _, cluster in clusterings]
    trust = trust_in_timing(kinds, np.mean(by_voice, axis=0) > 0.5) if config.turn_taking else 0.5
    if known.fewest == 1 and _is_one_talker(stats, clusterings[-1][1], trust):
        return []

    def transitions(roles: np.ndarray | None) -> Transitions:
        return fit_transitions(kinds, trust, roles) if config.turn_taking else untimed

    def fit(space: SpeakerSpace, cluster: np.ndarray) -> RoleHmm:
        roles = cluster_roles(cluster, prior, transitions(None).at(kinds))
        roles = cluster_roles(cluster, prior, transitions(roles).at(kinds))
        held = CLUSTER_ODDS * roles if config.reestimations else GIVEN_ODDS * (roles - 0.5)
        offsets = np.r_[given + held, CLUSTER_ODDS / 2]

        def estimate(roles: np.ndarray) -> RoleHmm:
            speakers = Speakers.enrol(space, block.vectors, renumber(2 * cluster + roles), roles)
            weights = config.duration_weight, config.voice_weight
            return RoleHmm(speakers, transitions(roles), offsets, *weights)

        hmm = estimate(roles)
        for _ in range(config.reestimations - 1):
            hmm = estimate(hmm.posterior(block) > 0.5)
        return hmm

    return [fit(*clustering) for clustering in clusterings]


def _is_one_talker(stats: GaussianStats, cluster: np.ndarray, trust: float) -> bool:
    """Whether the clusters differ no more than one speaker does from call to call."""
    limit = ONE_TALKER_DISTANCE - ALTERNATION_MARGIN * trust
    limit *= len(cluster) / (len(cluster) + ONE_TALKER_SEGMENTS)
    return trust < ONE_TALKER_TRUST and mean_cluster_distance(stats, cluster) < limit
