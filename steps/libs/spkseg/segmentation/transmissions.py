"""Transmissions from the log odds of the network. Every decision rests on the audio near it."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spkseg.models.network import Network
from spkseg.segmentation.bursts import (
    FRAMES_PER_SECOND,
    BurstConfig,
    bridge,
    cut_long,
    is_pause,
    runs_of,
)
from spkseg.segmentation.cues import CueStream

# The network hears under a second on either side. It gives the log odds that a step's first and
# second 10 ms lie in a transmission, and that one starts near it.
DILATIONS, OUTPUTS = (1, 2, 4, 8, 16, 12, 3), 3
# A start with these log odds parts two transmissions. Weaker ones are left to change detection.
SURE_START = 1.8
# A start lies within this many frames of the peak of its log odds.
START_TOLERANCE = 10
# A transmission's mean log odds reach this, with the help of a share of those of its start.
SURE_SPEECH, START_SHARE = 1.6, 0.3
# Speech that stays so far under the loudest for so many frames is crosstalk from another channel.
CROSSTALK_DB, CROSSTALK_FRAMES = -62, 80
# A squelch takes the level this far under that of a talker's pauses, within so many frames.
SQUELCH_DB, SQUELCH_FRAMES = 12, 30
# A doubtful run of these odds and frames gains this much if it stands so far above both sides,
# and holds a syllable so far above its pauses. Key clicks lie within so many frames of its ends.
KEYED_ODDS, KEYED_FRAMES, KEYED_GAIN = -5.0, 40, 4.0
KEYED_DB, SYLLABLE_DB, CLICK_FRAMES = 20, 8, 6


class Evidence(NamedTuple):
    """For every 10 ms: the log odds of a transmission and of a start nearby, and the level."""

    active: np.ndarray
    start: np.ndarray
    level: np.ndarray


def weigh_frames(network: Network, chunks: Iterable[np.ndarray]) -> Evidence:
    levels = [np.zeros(0, np.float32)]

    def cues() -> Iterator[np.ndarray]:
        for chunk, level in map(CueStream().push, chunks):
            levels.append(level)
            yield chunk

    log_odds = np.concatenate(list(network.stream(cues())))
    return evidence_of(log_odds, np.concatenate(levels))


def evidence_of(log_odds: np.ndarray, levels: np.ndarray) -> Evidence:
    """From the network's outputs and the level of each step."""
    start, level = log_odds[:, 2].repeat(2), levels.repeat(2)
    active, faint = log_odds[:, :2].flatten(), runs_of(level < CROSSTALK_DB)
    for first, stop in faint[faint[:, 1] - faint[:, 0] >= CROSSTALK_FRAMES]:
        active[first:stop] = -np.inf
    return Evidence(active, start, level)


def find_transmissions(evidence: Evidence, config: BurstConfig) -> tuple[np.ndarray, np.ndarray]:
    """Rows of first and stop frame, and for each frame whether a squelch bounds its row.

    A start leaves a frame between two rows, so that later stages keep the boundary.
    """
    active, start, _ = evidence = _with_keyed_calls(evidence)
    starts = np.array([a + _centre(start[a:b]) for a, b in runs_of(start > SURE_START)], np.int64)
    runs = runs_of(active > 0)
    earlier = np.searchsorted(starts, runs[:-1, 1] - START_TOLERANCE)
    has_start = np.searchsorted(starts, runs[1:, 0] + START_TOLERANCE) > earlier
    shortest, pieces = round(config.min_duration * FRAMES_PER_SECOND), []
    margin = max(shortest, START_TOLERANCE)
    for first, stop in bridge(runs, is_pause(runs, config) & ~has_start).tolist():
        cuts = starts[slice(*np.searchsorted(starts, [first + margin, stop - margin]))]
        pieces += [
            (a, b - 1)
            for a, b in pairwise([first, *cuts, stop + 1])
            if b - a > shortest and _speech_odds(evidence, a, b - 1) > SURE_SPEECH
        ]
    squelched = np.zeros(len(active), bool)
    for first, stop in pieces:
        squelched[first:stop] = _is_squelched(evidence, first, stop)
    return cut_long(pieces, -start, config), squelched


def _with_keyed_calls(evidence: Evidence) -> Evidence:
    """Raise the odds between a squelch's opening and closing, if the level there moves as speech.

    The network hears too little of a silent carrier or a single word to be sure of them.
    """
    active, runs = evidence.active.copy(), runs_of(evidence.active > KEYED_ODDS)
    for first, stop in runs[runs[:, 1] - runs[:, 0] >= KEYED_FRAMES].tolist():
        inner = np.sort(evidence.level[first + CLICK_FRAMES : stop - CLICK_FRAMES])
        pauses = inner[len(inner) // 10]
        sides = slice(max(first - CLICK_FRAMES, 0), first + 1), slice(stop - 1, stop + CLICK_FRAMES)
        gaps = max(evidence.level[side].min() for side in sides)
        if gaps < pauses - KEYED_DB and inner[-1] > pauses + SYLLABLE_DB:
            active[first:stop] += KEYED_GAIN * (evidence.level[first:stop] > pauses - SYLLABLE_DB)
    return evidence._replace(active=active)


def _centre(log_odds: np.ndarray) -> int:
    return round(np.average(np.arange(len(log_odds)), weights=log_odds))


def _speech_odds(evidence: Evidence, first: int, stop: int) -> float:
    """Negative log odds count as zero, so that pauses do not weigh against a talker."""
    start = evidence.start[first : first + START_TOLERANCE].max(initial=0)
    return float(evidence.active[first:stop].clip(0).mean() + START_SHARE * start)


def _is_squelched(evidence: Evidence, first: int, stop: int) -> bool:
    around = slice(max(first - SQUELCH_FRAMES, 0), stop + SQUELCH_FRAMES)
    gaps = evidence.level[around].min(initial=np.inf, where=evidence.active[around] < 0)
    pauses = np.sort(evidence.level[first:stop])[(stop - first) // 10]
    return bool(gaps < pauses - SQUELCH_DB)
