"""A block is the segments of one pool that are clustered at once: their times and statistics."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spkseg.diarization.paper import PAPER_MFCC
from spkseg.diarization.transmissions import Transmission
from spkseg.models.gaussian import GaussianStats

# Hum below the voice band and fine spectral detail tell transmitters apart.
WIDE_MFCC = replace(
    PAPER_MFCC, frame_length=32.0, num_mel_bins=40, num_ceps=40, low_freq=60.0, high_freq=3800.0
)
# A speaker's many frames support a larger covariance than a segment's.
SPEAKER_CEPSTRA = 30
# A pilot stays on frequency for about this long, but may return at any time.
STAY_SECONDS, RETURN_WEIGHT = 150.0, 0.02
# A typical pause stands in for a gap that is not known.
UNKNOWN_GAP_SECONDS = 3.0
# One frame, so that the logarithm of a duration is finite.
SHORTEST_SECONDS = 0.01
# A recorder closes a file after about this long a silence; its names give only whole seconds.
LEAST_FILE_GAP = 0.5


class Timing(NamedTuple):
    """In seconds. `clock` is the end of each segment, on one axis for all recordings."""

    durations: np.ndarray
    gaps: np.ndarray
    clock: np.ndarray

    @classmethod
    def of(cls, segments: Sequence[Transmission]) -> "Timing":
        durations = np.array([max(s.end - s.start, SHORTEST_SECONDS) for s in segments])
        gaps = gaps_between(segments)
        pauses = np.nan_to_num(np.r_[0, gaps], nan=UNKNOWN_GAP_SECONDS)
        return cls(durations, gaps, np.cumsum(durations + pauses))


def gaps_between(segments: Sequence[Transmission]) -> np.ndarray:
    """In seconds. From one recording to the next it is by the clock, or else NaN."""
    clocks = np.diff([segment.clock for segment in segments])
    gaps = np.array([b.start - a.end for a, b in pairwise(segments)])
    is_within = [a.recording == b.recording for a, b in pairwise(segments)]
    across = np.where(clocks < 0, np.nan, np.maximum(clocks + gaps, LEAST_FILE_GAP))
    return np.where(is_within, gaps, across)


def places_among(old: Sequence[Transmission], new: Sequence[Transmission]) -> np.ndarray:
    """For each new segment, the index of an old one with the same times, or -1."""
    if new is old:  # given segments may share their times
        return np.arange(len(old))
    places = {segment[:3]: place for place, segment in enumerate(old)}
    return np.array([places.get(segment[:3], -1) for segment in new])


def overlaps(segments: Sequence[Transmission], turns: Sequence[Transmission]) -> np.ndarray:
    """Turns by segments: the seconds that they share."""
    (heard, starts, ends), (asked, firsts, lasts) = (
        map(np.array, zip(*(t[:3] for t in own), strict=True)) for own in (segments, turns)
    )
    seconds = np.minimum(ends, lasts[:, None]) - np.maximum(starts, firsts[:, None])
    return seconds.clip(0) * (heard == asked[:, None])


def presence(heard: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """At [i, j]: how much speaking at time `heard[i]` suggests being there at `asked[j]`."""
    return np.exp(-np.abs(asked - heard[:, None]) / STAY_SECONDS) + RETURN_WEIGHT


def voice_stats(segments: Sequence[Transmission]) -> GaussianStats:
    """Each segment's part of a speaker's full-covariance Gaussian."""
    frames = [segment.cepstra[:, :SPEAKER_CEPSTRA] for segment in segments]
    return GaussianStats.of(frames, frames[0].shape[1])


def cepstra_of(segments: Sequence[Transmission]) -> list[np.ndarray]:
    """A segment shorter than one window gets the mean frame, which favours no speaker."""
    cepstra = [segment.cepstra for segment in segments]
    if all(map(len, cepstra)):
        return cepstra
    total = np.sum([x.sum(axis=0, keepdims=True) for x in cepstra], axis=0)
    return [x if len(x) else total / max(sum(map(len, cepstra)), 1) for x in cepstra]
