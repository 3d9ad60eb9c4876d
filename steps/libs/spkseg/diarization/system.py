"""Fitting the default system to one block: a speaker space, speakers and roles, with no labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from spkseg.diarization.block import Timing, cepstra_of, presence, voice_stats
from spkseg.diarization.clustering import Dendrogram, mean_cluster_distance, merge_clusters
from spkseg.diarization.config import Knowledge, SystemConfig
from spkseg.diarization.enrolment import Query, Speakers
from spkseg.diarization.loops import first_pass
from spkseg.diarization.model import BlockModel
from spkseg.diarization.role_fitting import fit_roles
from spkseg.diarization.role_hmm import RoleHmm
from spkseg.diarization.role_model import RoleModel, rate
from spkseg.diarization.space import SpeakerSpace, fit_spaces
from spkseg.diarization.speakers import absorb_outliers, cluster_speakers
from spkseg.diarization.transmissions import Transmission
from spkseg.diarization.turn_taking import gap_kinds
from spkseg.diarization.vectors import chance_covariance, find_replays, segment_vectors
from spkseg.models.gaussian import GaussianStats

# No one threshold suits every recording, so the vote spans those that suit most.
THRESHOLD_STEPS = (-2.5, 0.0, 2.5)
# LDA on fewer segments than this splits speakers, so thresholds drop by up to this much, and by
# this share of how far the mean score lies below this one.
FEW_SEGMENTS, SLACK, FAR_SHARE, FAR_LLR = 100, 2.5, 0.5, -45.0


def fit_block(
    segments: Sequence[Transmission],
    glr: np.ndarray,
    known: Knowledge,
    config: SystemConfig,
    role_model: RoleModel | None = None,
    earlier: BlockModel | None = None,
) -> BlockModel:
    """`glr` holds the distances between the segments, which give the first nearest neighbours.

    `earlier` only saves time: segments that it was fitted to are not rated again.
    """
    cepstra, timing, n = cepstra_of(segments), Timing.of(segments), len(segments)
    if known.fewest == 1 and not known.is_loop and (once := first_pass(cepstra, timing)) < n:
        # Repeats would make each phrase a speaker, so one pass is fitted and the rest are new.
        told = Knowledge(most=known.most, is_loop=True)
        model = fit_block(segments[:once], glr[:once, :once], told, config, role_model, earlier)
        if len(model.speakers.statistics) == 1:
            known = known._replace(most=1)
        elif not known.controllers:
            return replace(model, speaker_threshold=-np.inf)
    (vectors, whitening), frames = segment_vectors(cepstra), np.array([len(x) for x in cepstra])
    chance = chance_covariance(cepstra, vectors.vectors, whitening)
    fresh = np.flatnonzero(~find_replays(vectors.vectors, frames, chance))
    # Between two speakers the GLR grows as N1 N2 / N.
    per_frame = glr * (1 / frames + 1 / frames[:, None])
    rounds = config.space_rounds, config.neighbours
    spaces = list(fit_spaces(vectors, chance, fresh, per_frame, *rounds))
    (space, pair_llr), stats = spaces[-1], voice_stats(segments).whitened()
    ratings = rate(role_model, segments, (earlier.segments, earlier.ratings) if earlier else None)
    nearby, length = presence(timing.clock, timing.clock), np.log(timing.durations)
    kinds = gap_kinds(timing.gaps)
    block = Query(vectors, np.arange(n), nearby, kinds, length - length.mean(), ratings.scores)

    hmms: list[RoleHmm] = []
    roles, is_one_talker = np.zeros(n, bool), False
    if config.roles:
        clusterings = list(_clusterings(spaces, stats, config))
        spread = mean_cluster_distance(stats, clusterings[-1][1])
        novelty = float(np.median(ratings.novelty)) if role_model else None
        fixed = np.array([segment.told for segment in segments])
        hmms, is_one_talker = fit_roles(block, clusterings, spread, novelty, known, fixed, config)
        roles = np.mean([hmm.posterior(block) for hmm in hmms], axis=0) >= 0.5
    speaker, persistent = np.zeros(n, int), roles | (not config.roles)
    if not is_one_talker:
        rows, fewest, most = space.statistics(vectors), known.fewest, known.most
        speaker = cluster_speakers(pair_llr, persistent, nearby, config.speaker_threshold, fewest)
        speaker = absorb_outliers(space, rows, speaker, persistent, fewest)
        speaker = merge_clusters(stats, speaker, config.merge_threshold, persistent, fewest, most)
    threshold = -np.inf if speaker.max() + 1 == known.most else config.speaker_threshold
    speakers = Speakers.enrol(space, vectors, speaker, roles)
    learnt = whitening, vectors, pair_llr, speakers, hmms
    return BlockModel(segments, *learnt, role_model, ratings, threshold)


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
