"""The speakers of a fitted block, and how segments score against them."""

from typing import NamedTuple

import numpy as np

from spkseg.diarization.space import SpeakerSpace
from spkseg.diarization.vectors import SegmentVectors
from spkseg.models.gaussian import sum_by


class Query(NamedTuple):
    """Segments to label, in order of time.

    `fitted` is each one's place in the fitted block, or -1, and `presence` is fitted by queried.
    `scores` are the role model's, and 0 without one.
    """

    vectors: SegmentVectors
    fitted: np.ndarray
    presence: np.ndarray
    gap_kinds: np.ndarray
    log_durations: np.ndarray
    scores: np.ndarray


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
