"""What the default system learns from a block, and how that labels segments, fitted or new."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spkseg.diarization.block import Timing, cepstra_of, places_among, presence
from spkseg.diarization.enrolment import Query, Speakers
from spkseg.diarization.role_hmm import RoleHmm
from spkseg.diarization.role_model import Ratings, RoleModel, rate
from spkseg.diarization.speakers import FEWEST_TURNS, cluster_speakers, same_speaker_prior
from spkseg.diarization.transmissions import Labelling, Transmission
from spkseg.diarization.turn_taking import NO_GAP, gap_kinds
from spkseg.diarization.vectors import SegmentVectors, segment_vectors

# A segment that touches one of the other role may be a word cut off it. On degraded feeds the
# chance of that fell by about e for each of these seconds of its duration.
FALSE_CUT_SECONDS = 0.4


@dataclass(frozen=True)
class BlockModel:
    """The result of `fit_block`.

    `role_hmms` are averaged; there are none if roles are not wanted.
    `speaker_threshold` is -inf where no new speaker may be added.
    """

    segments: Sequence[Transmission]
    whitening: np.ndarray
    vectors: SegmentVectors
    pair_llr: np.ndarray
    speakers: Speakers
    role_hmms: Sequence[RoleHmm]
    role_model: RoleModel | None
    ratings: Ratings
    speaker_threshold: float


def label_segments(model: BlockModel, segments: Sequence[Transmission]) -> Labelling:
    """Segments of the fitted block keep their speakers; others are taken to follow that block.

    A voice that is not enrolled gets a number above the model's.
    """
    query, timing = _query(model, segments), Timing.of(segments)
    controller = np.zeros(len(segments))
    if model.role_hmms:
        controller = np.mean([hmm.posterior(query) for hmm in model.role_hmms], axis=0)
    speaker, is_new = model.speakers.of_segment[query.fitted], query.fitted < 0
    roles = np.where(is_new, controller >= 0.5, model.speakers.is_controller[speaker])
    pair_llr = model.pair_llr[np.ix_(query.fitted, query.fitted)]
    if is_new.any():
        pair_llr = model.speakers.space.pair_llr(query.vectors)
        speaker[is_new] = _identify(model, query, timing.clock, roles, pair_llr)
    is_cut = (np.abs(timing.gaps) < NO_GAP) & (roles[1:] != roles[:-1])
    at_cut = np.r_[is_cut, False] | np.r_[False, is_cut]
    false_cut = at_cut * np.exp(-timing.durations / FALSE_CUT_SECONDS)
    confidence = (np.where(roles, controller, 1 - controller) * (1 - false_cut)).clip(0.5)
    return Labelling(segments, speaker, roles, confidence, -pair_llr)


def _query(model: BlockModel, segments: Sequence[Transmission]) -> Query:
    n, fitted = len(model.segments), places_among(model.segments, segments)
    new = [segment for segment, place in zip(segments, fitted, strict=True) if place < 0]
    vectors, noise = model.vectors
    if new:
        added, _ = segment_vectors(cepstra_of(new), model.whitening)
        vectors, noise = np.r_[vectors, added.vectors], np.r_[noise, added.noise]
    rows = np.where(fitted < 0, n - 1 + np.cumsum(fitted < 0), fitted)
    timing = Timing.of([*model.segments, *new])
    length = np.log(timing.durations)
    return Query(
        SegmentVectors(vectors[rows], noise[rows]),
        fitted,
        presence(timing.clock[:n], timing.clock[rows]),
        gap_kinds(Timing.of(segments).gaps),
        length[rows] - length[:n].mean(),
        rate(model.role_model, segments, (model.segments, model.ratings)).scores,
    )


def _identify(
    model: BlockModel, query: Query, clock: np.ndarray, roles: np.ndarray, pair_llr: np.ndarray
) -> np.ndarray:
    """Open-set identification of the new segments; those that match nobody are clustered."""
    speakers, new = model.speakers, np.flatnonzero(query.fitted < 0)
    persistent = roles | (not model.role_hmms)
    llr, nearby = (scores[new] for scores in speakers.score(query))
    odds = llr + same_speaker_prior(
        persistent[new, None], nearby / np.bincount(speakers.of_segment)
    )
    odds[roles[new, None] != speakers.is_controller] = -np.inf
    found, is_unknown = odds.argmax(axis=1), odds.max(axis=1) <= model.speaker_threshold
    if len(rest := new[is_unknown]):
        found[is_unknown] = len(speakers.statistics) + cluster_speakers(
            pair_llr[np.ix_(rest, rest)],
            persistent[rest],
            presence(clock[rest], clock[rest]),
            model.speaker_threshold,
        )
    is_outlier = (np.bincount(found) < FEWEST_TURNS)[found] & np.isfinite(odds).any(axis=1)
    return np.where(is_outlier & persistent[new], odds.argmax(axis=1), found)
