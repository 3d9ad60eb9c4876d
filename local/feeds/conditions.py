"""What other recorders would have written of a labelled feed.

Noise and hum come from the code that augments the role model's training, with other seeds.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spkseg.features.degradation import (
    FILTER_HERTZ,
    RATE,
    band_pass,
    filtered,
    random_hum,
    random_noise,
)
from spkseg.turns import CONTROLLER, PILOT, role_of

# Each feed draws its own levels, in dB under its median transmission.
NOISE_BELOW_DB, HUM_BELOW_DB = (12, 18), (17, 23)
# RTLSDR-Airband's defaults: its band, the audio that it keeps of a pause, and the pause that ends
# a file.
AIRBAND_HERTZ, AIRBAND_MARGIN, AIRBAND_IDLE = (100, 2500), 0.08, 0.5
# A scanner leaves a frequency after this pause. Clips keep this much of the pauses at their ends.
SCANNER_IDLE, MARGIN = 2.0, 0.4
PIECE_SECONDS, MOST_IN_A_CLIP = 300, 6


class Feed(NamedTuple):
    """`spans` has the first and stop sample of each transmission."""

    samples: np.ndarray
    spans: np.ndarray
    labels: list[str]

    @property
    def gaps(self) -> np.ndarray:
        return (self.spans[1:, 0] - self.spans[:-1, 1]) / RATE

    def cut(self, after: np.ndarray, margin: float) -> list["Feed"]:
        """Cut in the gaps where `after` is true, and keep up to `margin` seconds of each."""
        middles = np.r_[0, (self.spans[1:, 0] + self.spans[:-1, 1]) // 2, len(self.samples)]
        pieces, room = [], round(margin * RATE)
        for first, stop in pairwise([0, *np.flatnonzero(after) + 1, len(self.spans)]):
            start = max(self.spans[first, 0] - room, middles[first])
            end = min(self.spans[stop - 1, 1] + room, middles[stop])
            spans = (self.spans[first:stop] - start).clip(0, end - start)
            pieces.append(Feed(self.samples[start:end], spans, self.labels[first:stop]))
        return pieces

    def starts(self, after: np.ndarray) -> list[float]:
        """When each piece of `cut` was heard, in seconds."""
        return (self.spans[np.r_[True, after], 0] / RATE).tolist()

    def plus(self, sound: np.ndarray, below_db: float) -> "Feed":
        level = np.median([self.samples[first:stop].std() for first, stop in self.spans])
        return self._replace(samples=self.samples + sound * level * 10 ** (-below_db / 20))

    def side(self, role: str) -> "Feed":
        kept, samples = [role_of(label) == role for label in self.labels], 0 * self.samples
        for first, stop in self.spans[kept]:
            samples[first:stop] = self.samples[first:stop]
        return Feed(samples, self.spans[kept], [role] * sum(kept))


def end_to_end(pieces: Sequence[Feed]) -> Feed:
    offsets = np.cumsum([0, *(len(piece.samples) for piece in pieces)])
    return Feed(
        np.concatenate([piece.samples for piece in pieces]),
        np.concatenate([piece.spans + at for piece, at in zip(pieces, offsets, strict=False)]),
        [label for piece in pieces for label in piece.labels],
    )


def conditions(
    name: str, feed: Feed, random: np.random.Generator
) -> Iterator[tuple[str, dict[str, Feed]]]:
    """Each condition but the scanner, with its recordings by name."""
    length, count = len(feed.samples), len(feed.spans)
    everywhere = np.ones(count - 1, bool)
    yield "whole", {name: feed}
    minutes = feed.cut(np.diff(feed.spans[:, 0] // (PIECE_SECONDS * RATE)) > 0, MARGIN)
    yield "five_minutes", {f"{name}_{number}": piece for number, piece in enumerate(minutes)}
    ends = np.isin(np.arange(1, count), random.integers(1, MOST_IN_A_CLIP + 1, count).cumsum())
    yield "clips", {random.bytes(6).hex(): clip for clip in feed.cut(ends, MARGIN)}
    for condition, first in (("noise", 0), ("stuck_open", length // 2)):
        noise = np.pad(random_noise(random, length - first), (first, 0))
        yield condition, {name: feed.plus(noise, random.uniform(*NOISE_BELOW_DB))}
    yield "buzz", {name: feed.plus(random_hum(random, length), random.uniform(*HUM_BELOW_DB))}
    yield "no_gap", {name: end_to_end(feed.cut(everywhere, 0))}
    response = band_pass(FILTER_HERTZ, *AIRBAND_HERTZ, order=4)
    narrow, idle = feed._replace(samples=filtered(feed.samples, response)), feed.gaps > AIRBAND_IDLE
    yield "airband", {name: end_to_end(narrow.cut(everywhere, AIRBAND_MARGIN))}
    clock = (datetime(2025, 1, 1) + timedelta(seconds=at) for at in feed.starts(idle))
    files = zip(clock, narrow.cut(idle, AIRBAND_MARGIN), strict=True)
    yield "split", {f"{name}_{at:%Y%m%d_%H%M%S}": piece for at, piece in files}
    yield "pilots_only", {name: feed.side(PILOT)}
    yield "controller_only", {name: feed.side(CONTROLLER)}


def scanner(feeds: Sequence[Feed]) -> dict[str, Feed]:
    """The exchanges of all feeds in order of time, as one recording for each feed."""
    heard: list[tuple[float, Feed]] = []
    for feed in feeds:
        idle = feed.gaps > SCANNER_IDLE
        heard += zip(feed.starts(idle), feed.cut(idle, MARGIN), strict=True)
    heard.sort(key=lambda exchange: exchange[0])
    parts = np.array_split(np.arange(len(heard)), len(feeds))
    return {f"scanner_{k}": end_to_end([heard[i][1] for i in part]) for k, part in enumerate(parts)}
