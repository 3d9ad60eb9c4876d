"""Batches of crops with their pairs: a stretch of one feed's pilots, or some readers.

Speech at another speed counts as another speaker. A receiver is drawn for each batch, in the
domain of log filter energies, so the network gains nothing from knowing receivers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.signal import resample_poly
from scipy.special import expit

from spkseg.diarization.block import WIDE_MFCC
from spkseg.diarization.clustering import Dendrogram
from spkseg.diarization.flights import JOINING_ODDS, flight_odds
from spkseg.diarization.speaker_model import SpeakerModel
from spkseg.features.degradation import random_response
from spkseg.features.mfcc import cepstral_transform, compute_mfcc, mel_scale

# In twentieths; the first is the true one.
PILOT_SPEEDS, READER_SPEEDS = (20, 18, 22), (20, 16, 18, 22, 24)
CROPS, CROP_FRAMES, SHORTEST_FRAMES = 54, (80, 200), 60
# Two crops of one turn are a pair that is too easy, so it counts for less.
SAME_TURN_WEIGHT = 0.3
# In nats: a smooth response for the whole batch, and one for each crop.
RECEIVER_RIPPLE, CROP_RIPPLE = 0.5, 0.1
# So few cepstra describe a microphone. Without their mean, readers seem to share one.
CHANNEL_CEPSTRA = 10

TO_CEPSTRA = cepstral_transform(WIDE_MFCC)
TO_FILTERS = np.linalg.inv(TO_CEPSTRA)
_LOW, _HIGH = mel_scale(np.array([WIDE_MFCC.low_freq, WIDE_MFCC.upper_edge]))
CENTRES_HZ = 700 * np.expm1(np.linspace(_LOW, _HIGH, len(TO_CEPSTRA) + 2)[1:-1] / 1127)
RIPPLES = np.cos(np.outer(np.arange(8), np.linspace(0, np.pi, len(TO_CEPSTRA))))
RIPPLES /= np.sqrt(np.arange(8).clip(1))[:, None]

# For each speed, the cepstra of each turn or utterance.
Takes = list[list[np.ndarray]]


class Batch(NamedTuple):
    """Frames by crops by cepstra, and for pairs of crops the weights of one voice and of two."""

    cepstra: np.ndarray
    same: np.ndarray
    different: np.ndarray
    is_centred: bool


@dataclass
class Feed:
    """The pilot turns of a recording, their `exchange_cues`, and the flights as last guessed."""

    takes: Takes
    cues: np.ndarray
    chance: np.ndarray = field(init=False)
    flight: np.ndarray = field(init=False)

    def guess_flights(self, model: SpeakerModel | None) -> None:
        """Without a model, words and times alone decide."""
        turns = self.takes[0]
        odds = flight_odds(self.cues, [model.embed(turns) if model else np.zeros((len(turns), 1))])
        self.flight = Dendrogram(odds).cut(JOINING_ODDS)
        self.chance = expit(odds - JOINING_ODDS / 2)


def at_speeds(clips: Sequence[np.ndarray], speeds: Sequence[int]) -> Takes:
    return [
        [compute_mfcc(resample_poly(x, 20, speed), WIDE_MFCC).astype(np.float16) for x in clips]
        for speed in speeds
    ]


def feed_batch(feed: Feed, rng: Generator) -> Batch:
    turns, count = feed.takes[rng.integers(len(feed.takes))], CROPS * 3 // 4
    usable = np.flatnonzero([len(x) > SHORTEST_FRAMES for x in turns])
    # Clipping makes the first and last turns nearly as likely as the others.
    first = rng.integers(-count // 4, max(len(usable) - count, 0) + count // 4)
    chosen = usable[np.clip(first, 0, max(len(usable) - count, 0)) :][:count]
    chosen = np.r_[chosen, rng.choice(chosen, len(chosen) // 3, replace=False)]
    chance, is_same = feed.chance[np.ix_(chosen, chosen)], _equal(feed.flight[chosen])
    same = np.where(_equal(chosen), SAME_TURN_WEIGHT, is_same * chance) * (1 - np.eye(len(chosen)))
    filters = _crops([turns[k] for k in chosen], rng) @ TO_FILTERS
    return Batch(_received(filters, rng), same, ~is_same * (1 - chance), True)


def reader_batch(readers: Sequence[Takes], rng: Generator) -> Batch:
    weights = np.array([len(takes[0]) for takes in readers]) ** 0.4
    count = min(CROPS // 2, len(readers))
    chosen = rng.choice(len(readers), count, replace=False, p=weights / weights.sum())
    takes = [readers[k][rng.integers(len(readers[k]))] for k in chosen]
    utterances = [own[k] for own in takes for k in rng.integers(len(own), size=2)]
    cepstra = _crops(utterances, rng)
    if rng.random() < 0.5:
        means = np.array([x[::4, :CHANNEL_CEPSTRA].mean(axis=0, dtype=float) for x in utterances])
        cepstra[..., :CHANNEL_CEPSTRA] -= means - means.mean(axis=0)
    filters = cepstra @ TO_FILTERS
    if rng.random() < 0.3:
        filters = _reverberated(filters, rng)
    is_same = _equal(chosen.repeat(2))
    return Batch(_received(filters, rng), is_same - np.eye(len(is_same)), 1.0 - is_same, False)


def _equal(labels: np.ndarray) -> np.ndarray:
    return labels == labels[:, None]


def _crops(segments: Sequence[np.ndarray], rng: Generator) -> np.ndarray:
    """Of one random length, and at one level. A shorter segment is repeated."""
    frames = np.arange(rng.integers(*CROP_FRAMES))
    firsts = [rng.integers(max(len(x) - len(frames), 0) or len(x)) for x in segments]
    taken = [x[(first + frames) % len(x)] for x, first in zip(segments, firsts, strict=True)]
    crops = np.stack(taken, axis=1, dtype=np.float32)
    crops[..., 0] -= crops[..., 0].max(axis=0)
    return crops


def _reverberated(filters: np.ndarray, rng: Generator) -> np.ndarray:
    lag = np.arange(len(filters))[:, None] - np.arange(len(filters))
    tail = np.exp(-np.abs(lag) / rng.uniform(2, 6)) * (lag > 0) * (lag < 40)
    room = (lag == 0) + tail / tail[-1].sum() * rng.uniform(0.1, 1.5)
    return np.log(np.tensordot(room.astype(np.float32), np.exp(filters), 1))


def _received(filters: np.ndarray, rng: Generator) -> np.ndarray:
    """Cepstra, after one random receiver and a little drift for each crop."""

    def ripple(deviation: float, count: int = 1) -> np.ndarray:
        return (rng.normal(0, deviation, (count, len(RIPPLES))) @ RIPPLES).astype(np.float32)

    crops = filters.shape[1]
    if rng.random() < 0.3:
        colour = filters.mean(axis=(0, 1)) + ripple(0.7) + ripple(0.1, crops) + rng.uniform(-4, 0)
        noise = colour + 0.6 * rng.standard_normal(filters.shape, np.float32)
        filters = np.log(np.exp(filters) + np.exp(noise))
    if rng.random() < 0.3:
        filters = filters + np.log(random_response(rng, CENTRES_HZ) ** 2 + 1e-3, dtype=np.float32)
    return (filters + ripple(RECEIVER_RIPPLE) + ripple(CROP_RIPPLE, crops)) @ TO_CEPSTRA
