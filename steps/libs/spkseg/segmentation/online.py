"""The detector of transmissions on audio that is still arriving.

It looks at the latest audio as if the recording ended there. When it looks depends on the audio
alone, so the size and pace of the chunks change nothing.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from spkseg.models.network import Network
from spkseg.segmentation.bursts import FRAMES_PER_SECOND, BurstConfig, runs_of
from spkseg.segmentation.change import LEAST_ODDS, ChangeConfig, find_changes, start_penalties
from spkseg.segmentation.cues import DIMENSION, MARGIN, RATE, STEP, CueStream
from spkseg.segmentation.transmissions import (
    KEYED_ODDS,
    OUTPUTS,
    Evidence,
    evidence_of,
    find_transmissions,
)

SAMPLES_PER_FRAME = RATE // FRAMES_PER_SECOND
FRAMES_PER_STEP = STEP // SAMPLES_PER_FRAME
# In frames after a possible end: when it may be decided, when it is looked at, and when it is too
# late to cut there.
SOONEST, DUE, LATEST = 68, 80, 92
# The network misjudges the last frames that it hears, so it looks at least this often.
LONGEST_WAIT = 66
# Frames that are kept before the first one that is still open to a decision.
CONTEXT = 100
BURSTS, CHANGES = BurstConfig(), ChangeConfig()
LONGEST_OPEN = round(BURSTS.max_duration * FRAMES_PER_SECOND) + 2 * CONTEXT


class Burst(NamedTuple):
    """In seconds from the first sample."""

    start: float
    end: float
    samples: np.ndarray


class OnlineDetector:
    """`cepstra_of` gives the cepstra in which a change of talker is sought."""

    def __init__(self, network: Network, cepstra_of: Callable[[np.ndarray], np.ndarray]) -> None:
        self._network, self._cepstra_of, self._stream = network, cepstra_of, CueStream()
        self._waiting = self._samples = self._levels = np.zeros(0, np.float32)
        self._cues = np.zeros((0, DIMENSION), np.float32)
        self._log_odds = np.zeros((0, OUTPUTS), np.float32)
        # The frame at which the arrays start, and the first of theirs that is not yet decided.
        self._origin = self._open = 0
        self._wanted = LONGEST_WAIT * SAMPLES_PER_FRAME + MARGIN

    def push(self, chunk: np.ndarray) -> Iterator[Burst]:
        """The transmissions that have ended, given these further samples at RATE."""
        self._waiting = np.concatenate([self._waiting, chunk], dtype=np.float32)
        while len(self._waiting) >= self._wanted:
            yield from self._look(SOONEST)

    def finish(self) -> list[Burst]:
        return self._look(0)

    def _look(self, settling: int) -> list[Burst]:
        self._hear(self._waiting[: self._wanted])
        self._waiting = self._waiting[self._wanted :]
        evidence = evidence_of(self._log_odds, self._levels)
        evidence.active[: self._open] = -np.inf
        now, possible = len(evidence.active), np.flatnonzero(evidence.active > KEYED_ODDS)
        bursts = np.zeros((0, 2), np.int64)
        if len(possible):
            bursts, squelched = find_transmissions(evidence, BURSTS)
            penalties = start_penalties(evidence.start, squelched, bursts, CHANGES)
            penalties[: max(now - LATEST, 0)] = penalties[evidence.start < LEAST_ODDS] = np.inf
            bursts = find_changes(bursts, self._cepstra, penalties, CHANGES)
        ended = [(first, stop) for first, stop in bursts.tolist() if stop + settling <= now]
        found = [self._burst(first, stop) for first, stop in ended]
        self._wanted = _frames_to_wait(evidence, bursts) // FRAMES_PER_STEP * STEP
        idle = min([now - CONTEXT, *possible[:1]])
        self._open = int(max(self._open, idle, now - LONGEST_OPEN, *(stop for _, stop in ended)))
        self._forget(max(self._open - CONTEXT, 0) // FRAMES_PER_STEP)
        return found

    def _hear(self, samples: np.ndarray) -> None:
        """The last outputs lacked their future, so they are computed again."""
        (cues, levels), reach = self._stream.push(samples), sum(self._network.dilations)
        past = self._cues[-2 * reach :]
        self._cues, redone = np.concatenate([past, cues]), min(reach, len(past))
        outputs = self._network.outputs(self._cues)[len(past) - redone :]
        self._log_odds = np.concatenate([self._log_odds[: len(self._log_odds) - redone], outputs])
        self._levels = np.concatenate([self._levels, levels])
        self._samples = np.concatenate([self._samples, samples])

    def _forget(self, steps: int) -> None:
        self._log_odds, self._levels = self._log_odds[steps:], self._levels[steps:]
        self._samples = self._samples[steps * STEP :]
        self._origin += steps * FRAMES_PER_STEP
        self._open -= steps * FRAMES_PER_STEP

    def _burst(self, first: int, stop: int) -> Burst:
        start, end = ((self._origin + frame) / FRAMES_PER_SECOND for frame in (first, stop))
        return Burst(start, end, self._cut(first, stop).copy())

    def _cut(self, first: int, stop: int) -> np.ndarray:
        return self._samples[first * SAMPLES_PER_FRAME : stop * SAMPLES_PER_FRAME]

    def _cepstra(self, bursts: np.ndarray) -> Iterator[np.ndarray]:
        return (self._cepstra_of(self._cut(first, stop)) for first, stop in bursts)


def _frames_to_wait(evidence: Evidence, bursts: np.ndarray) -> int:
    """Until the next end, pause or likely start is due."""
    first = max(len(evidence.active) - SOONEST + 1, 0)
    active, start = evidence.active[first:], evidence.start[first:]
    peaks = [a + start[a:b].argmax() for a, b in runs_of(start > LEAST_ODDS)]
    ends = [*runs_of(active > 0)[:, 1], *peaks, *(bursts[bursts[:, 1] >= first, 1] - first)]
    return int(min([LONGEST_WAIT, *(end + DUE - len(active) for end in ends)]))
