"""What the default system learns from a block, and how that labels segments, fitted or new."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spkseg.diarization.block import Timing, cepstra_of, presence
from spkseg.diarization.roles import voice_odds
from spkseg.diarization.space import SpeakerSpace
from spkseg.diarization.speakers import FEWEST_TURNS, cluster_speakers, same_speaker_prior
from spkseg.diarization.transmissions import Labelling, Transmission
from spkseg.diarization.turn_taking import Transitions, forward_backward, gap_kinds, sigmoid
from spkseg.diarization.vectors import SegmentVectors, segment_vectors
from spkseg.models.gaussian import sum_by


class Query(NamedTuple):
    """Segments to label, in order of time.

    `fitted` is each one's place in the fitted block, or -1, and `presence` is fitted by queried.
    """

    vectors: SegmentVectors
    fitted: np.ndarray
    presence: np.ndarray
    gap_kinds: np.ndarray
    log_durations: np.ndarray


class Speakers(NamedTuple):
    """Speakers enrolled in a space: each fitted segment's, and each one's statistics and role."""

    space: SpeakerSpace
    of_segment: np.ndarray
    statistics: np.ndarray
    is_controller: np.ndarray

    @classmethod
    def enrol(
        cls, space: SpeakerSpace, segments: SegmentVectors, speaker: np.ndarray, roles: np.ndarray
    ) -> "Speakers":
        summed = sum_by(speaker, space.statistics(segments))
        return cls(space, speaker, summed, np.bincount(speaker, roles) > 0)

    def score(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        """Segments by speakers: PLDA scores, and summed presence. No segment counts for itself."""
        seen = np.flatnonzero(query.fitted >= 0)
        own = np.where(query.fitted >= 0, self.of_segment[query.fitted], -1)
        weights = sum_by(self.of_segment, query.presence).T
        weights[seen, own[seen]] -= query.presence[query.fitted[seen], seen]
        llr = self.space.llr(self.space.statistics(query.vectors), self.statistics, own)
        return llr, weights.clip(0)


class RoleHmm(NamedTuple):
    """A two-state HMM whose emissions come from one clustering's speakers.

    `offsets` are log odds from elsewhere: one for each fitted segment, then one for any other.
    """

    speakers: Speakers
    transitions: Transitions
    offsets: np.ndarray
    duration_weight: float
    voice_weight: float

    def posterior(self, query: Query) -> np.ndarray:
        """The probability that each segment is a controller's."""
        llr, weights = self.speakers.score(query)
        roles = self.speakers.is_controller
        turns = np.bincount(roles[self.speakers.of_segment], minlength=2)
        odds = self.offsets[query.fitted] + self.duration_weight * query.log_durations
        odds += voice_odds(self.voice_weight * llr, weights, roles, turns)
        return sigmoid(forward_backward(odds, self.transitions.at(query.gap_kinds)))


@dataclass(frozen=True)
class BlockModel:
    """The result of `fit_block`.

    `role_hmms` are averaged. With none, every segment gets `controller_probability`.
    `speaker_threshold` is -inf where no new speaker may be added.
    """

    segments: Sequence[Transmission]
    whitening: np.ndarray
    vectors: SegmentVectors
    pair_llr: np.ndarray
    speakers: Speakers
    role_hmms: Sequence[RoleHmm]
    controller_probability: float
    speaker_threshold: float


def label_segments(model: BlockModel, segments: Sequence[Transmission]) -> Labelling:
    """Segments of the fitted block keep their speakers; others are taken to follow that block.

    A voice that is not enrolled gets a number above the model's.
    """
    query = _query(model, segments)
    controller = np.full(len(segments), model.controller_probability)
    if model.role_hmms:
        controller = np.mean([hmm.posterior(query) for hmm in model.role_hmms], axis=0)
    speaker, is_new = model.speakers.of_segment[query.fitted], query.fitted < 0
    roles = np.where(is_new, controller >= 0.5, model.speakers.is_controller[speaker])
    pair_llr = model.pair_llr[np.ix_(query.fitted, query.fitted)]
    if is_new.any():
        pair_llr = model.speakers.space.pair_llr(query.vectors)
        speaker[is_new] = _identify(model, query, Timing.of(segments).clock, roles, pair_llr)
    confidence = np.where(roles, controller, 1 - controller).clip(0.5)
    return Labelling(segments, speaker, roles, confidence, -pair_llr)


def _query(model: BlockModel, segments: Sequence[Transmission]) -> Query:
    n = len(model.segments)
    if segments is model.segments:  # given segments may share their times, so no look-up by time
        fitted = np.arange(n)
    else:
        places = {segment[:3]: place for place, segment in enumerate(model.segments)}
        fitted = np.array([places.get(segment[:3], -1) for segment in segments])
    new = [segment for segment, place in zip(segments, fitted, strict=True) if place < 0]
    vectors, noise = model.vectors
    if new:
        added = segment_vectors(cepstra_of(new), model.whitening)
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
    )


def _identify(
    model: BlockModel, query: Query, clock: np.ndarray, roles: np.ndarray, pair_llr: np.ndarray
) -> np.ndarray:
    """Open-set identification of the new segments; those that match nobody are clustered."""
    speakers, new = model.speakers, np.flatnonzero(query.fitted < 0)
    persistent = roles | (not model.role_hmms)
    llr, weights = speakers.score(query)
    odds = llr + same_speaker_prior(persistent[:, None], weights / np.bincount(speakers.of_segment))
    odds = np.where(roles[:, None] == speakers.is_controller, odds, -np.inf)[new]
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
