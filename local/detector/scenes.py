"""Scenes with known boundaries: transmissions of squelched recordings, laid out and degraded anew.

The energy detector finds the transmissions in the clean audio, so no labels are needed.
"""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import av
import numpy as np
from numpy.linalg import norm
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d
from scipy.signal import resample_poly

from detector import sounds
from detector.sounds import gain, log_uniform
from spkseg.features.degradation import FILTER_HERTZ, filtered
from spkseg.segmentation.bursts import FRAMES_PER_SECOND, BurstConfig
from spkseg.segmentation.cues import RATE
from spkseg.segmentation.energy import (
    EnergyConfig,
    find_bursts,
    frame_levels,
    spread,
)

SCENE = 20 * RATE
# A burst that is shorter or steadier may be a click or a bare carrier.
SPEECH_FRAMES, SPEECH_DB = 45, 7
# A transmission this far under the background, in dB, may not be heard at all.
MASKED_DB = 4


class Scene(NamedTuple):
    """`spans` holds each burst's first and stop sample; `is_speech` is False where in doubt."""

    samples: np.ndarray
    spans: np.ndarray
    is_speech: np.ndarray


class Material(NamedTuple):
    """What scenes are made of: squelched recordings, and recordings of music."""

    feeds: Sequence[Scene]
    tunes: Sequence[np.ndarray]

    def music(self, size: int, rng: Generator) -> np.ndarray:
        if not self.tunes or rng.random() < 0.4:
            return sounds.music(size, rng)
        tune, speed = self.tunes[rng.choice(len(self.tunes))], rng.integers(7, 15)
        played = np.take(
            tune, rng.integers(len(tune)) + np.arange(size * speed // 10 + 1), mode="wrap"
        )
        return sounds.unit(sounds.filtered(resample_poly(played, 10, speed)[:size], rng, 3))


def squelched_feed(samples: np.ndarray) -> Scene | None:
    """A recording with the bursts that the energy detector finds, if it has a squelch."""
    levels = frame_levels([samples], RATE)
    bursts, squelched = find_bursts(levels, EnergyConfig(), BurstConfig())
    if not squelched or not len(bursts):
        return None
    # The edges of a burst vary in level whatever it holds.
    is_speech = [
        b - a >= SPEECH_FRAMES and spread(levels[a + 8 : b - 8]) > SPEECH_DB for a, b in bursts
    ]
    pcm = samples.clip(-32767, 32767).round().astype(np.int16)
    return Scene(pcm, bursts * (RATE // FRAMES_PER_SECOND), np.array(is_speech))


def draw_scene(material: Material, rng: Generator) -> Scene:
    speed = rng.choice([8, 9, 11, 12]) if rng.random() < 0.25 else 10
    # In a loud background a silent carrier sounds like a gap, so it is laid out only in faint ones.
    carriers, size = rng.random() < 0.15, SCENE * speed // 10 + 1
    (samples, spans, is_speech), level = _laid_out(material, size, carriers, rng)
    samples, spans = resample_poly(samples, 10, speed)[:SCENE], spans * 10 // speed
    if rng.random() < 0.35:
        samples = sounds.filtered(samples, rng, 3)
    background = level * gain(-35 * carriers) * _background(material, spans, rng)
    for n, span in enumerate(slice(*edges) for edges in spans.clip(0)):
        is_speech[n] &= norm(samples[span]) * gain(MASKED_DB) >= norm(background[span])
    samples = samples + background
    if rng.random() < 0.1:
        limit = level * rng.uniform(1, 4)
        samples = limit * np.tanh(samples / limit)
    samples = (samples * gain(rng.uniform(42, 74)) / level).clip(-32767, 32767).round()
    if rng.random() < 0.1:
        samples = _through_mp3(samples, rng)
    return Scene(samples.astype(np.float32), spans, is_speech)


def _laid_out(material: Material, size: int, carriers: bool, rng: Generator) -> tuple[Scene, float]:
    """A run of transmissions with their own gaps, shorter ones or none; and their median level."""
    feed = material.feeds[rng.choice(len(material.feeds))]
    index = rng.integers(len(feed.spans))
    limits = 6, 0.6, log_uniform(rng, 0.02, 0.3), 0
    longest_gap = RATE * rng.choice(limits, p=[0.54, 0.12, 0.1, 0.24])
    muted, shuffled, uneven, fading = rng.random(4) < (0.25, 0.2, 0.15, 0.15)
    gated, tails, events = rng.random(3) < (0.06, 0.08, 0.16)
    trimmed = rng.random() < (0.15 if longest_gap else 0.35)
    level = np.median([feed.samples[a:b].std() for a, b in feed.spans[max(index - 4, 0) :][:9]])
    pieces: list[np.ndarray] = []
    spans, is_speech = [], []
    while sum(map(len, pieces)) < size + 2 * RATE:
        index = rng.integers(len(feed.spans)) if shuffled else (index + 1) % len(feed.spans)
        first, stop = feed.spans[index]
        following = feed.spans[index + 1, 0] if index + 1 < len(feed.spans) else stop + RATE
        gap = feed.samples[stop:following].astype(np.float32) * (not muted)
        if len(gap) > longest_gap:
            gap = _ends(gap, int(longest_gap * rng.uniform(0.6, 1)))
        call = feed.samples[first:stop].astype(np.float32)
        if len(call) > RATE and (trimmed or not longest_gap):
            head, tail = rng.integers(len(call) // 4 if trimmed else RATE // 50, size=2)
            call = call[head : len(call) - tail]
        if len(call) > RATE and rng.random() < (0.04 if longest_gap else 0.15):
            call = _ends(call, int(RATE * rng.uniform(0.5, 1.2)))
        if len(call) > RATE and carriers and longest_gap and rng.random() < 0.6:
            call = _with_silent_carrier(call, rng)
        call = _expanded(call, rng) if gated else call
        if fading:
            call = call * 10 ** (sounds.wander(len(call), 1.5, rng) * rng.uniform(2, 7) / 20)
        scale = gain(-rng.uniform(0, 44) * rng.integers(2) if uneven else rng.normal(0, 1.5))
        if not events or rng.random() < 0.4:
            spans.append(sum(map(len, pieces)) + np.array([0, len(call)]))
            is_speech.append(feed.is_speech[index])
            pieces.append(scale * call)
        if tails:
            static = sounds.static(int(RATE * log_uniform(rng, 0.3, 5)), rng)
            pieces.append(level * gain(rng.uniform(-15, 12)) * static)
        pieces.append(min(scale, 1) * gap)
        if events:
            pieces += [level * _event(material, rng), np.zeros(rng.integers(longest_gap // 4 + 1))]
    # Some scenes start in a gap, some at the start of a transmission and some within one.
    lead = rng.choice(np.r_[rng.integers(2 * RATE), 0, -rng.integers(2 * RATE)])
    samples = np.concatenate([np.resize(gap, max(lead, 0)), *pieces], dtype=np.float32)
    moved = np.array(spans, int).reshape(-1, 2) + lead
    return Scene(samples[max(-lead, 0) :][:size], moved, np.array(is_speech, bool)), float(level)


def _ends(samples: np.ndarray, size: int) -> np.ndarray:
    """Shortened to `size` by taking out the middle."""
    return np.delete(samples, slice(size // 2, len(samples) - size // 2))


def _with_silent_carrier(call: np.ndarray, rng: Generator) -> np.ndarray:
    """The key is down while nobody speaks: before, after or within a call, or around a word."""
    size = 2 * (len(FILTER_HERTZ) - 1)
    frames = call[: len(call) // size * size].reshape(-1, size)[3:-3]
    order = frames.var(axis=1).argsort()
    quiet = np.fft.rfft(frames[order[: len(order) // 8]] * np.hanning(size))
    response = np.sqrt(np.mean(np.abs(quiet) ** 2, axis=0)) / norm(np.hanning(size))
    if rng.random() < 0.5:
        centre, reach = size * (3 + rng.choice(order[-len(order) // 4 :])), rng.integers(600, 2000)
        edge = RATE // 25
        call = np.r_[call[:edge], call[max(centre - reach, edge) : centre + reach], call[-edge:]]
        places, longest = [edge, len(call) - edge], 0.7
    else:
        inner = size * (3 + order[0])
        places, longest = [rng.choice([RATE // 25, inner, len(call) - RATE // 25])], 2.0
    for place in reversed(places):
        white = rng.standard_normal(int(RATE * rng.uniform(0.05, longest)), np.float32)
        call = np.insert(call, place, filtered(white, response))
    return call


def _expanded(call: np.ndarray, rng: Generator) -> np.ndarray:
    """As from a quiet room or through a noise gate: pauses fall far below the speech."""
    power = uniform_filter1d(np.square(call, dtype=float), RATE // 25).clip(1e-3)
    return call * (power / (power + power.mean() * rng.uniform(0.03, 0.3))) ** rng.uniform(0.5, 1.5)


def _event(material: Material, rng: Generator) -> np.ndarray:
    """A sound that is not speech, perhaps on a carrier of its own."""
    sources = material.music, sounds.keyed_tone, sounds.static, sounds.data_burst, sounds.clicks
    kind = rng.choice(len(sources), p=[0.4, 0.25, 0.1, 0.15, 0.1])
    size = int(RATE * (log_uniform(rng, 0.2, 6) if kind else log_uniform(rng, 1, 20)))
    sound = sources[kind](size, rng)
    carrier = rng.integers(2) * gain(-rng.uniform(15, 50)) * sounds.static(size, rng)
    return gain(rng.uniform(-15, 10)) * (sound + carrier)


def _background(material: Material, spans: np.ndarray, rng: Generator) -> np.ndarray:
    """Relative to speech of unit power."""
    sound = np.zeros(SCENE, np.float32)
    if rng.random() < 0.4:
        sound += gain(-rng.triangular(4, 13, 40)) * sounds.static(SCENE, rng)
    if rng.random() < 0.17:
        sound += gain(-rng.uniform(8, 35)) * sounds.hum(SCENE, rng)
    if rng.random() < 0.17:
        source = material.music if rng.random() < 0.85 else sounds.keyed_tone
        sound += gain(-rng.uniform(8, 28)) * source(SCENE, rng)
    if rng.random() < 0.1:
        # A carrier quiets an open receiver, so this noise is in the gaps only.
        idle = gain(-rng.uniform(-3, 25)) * sounds.static(SCENE, rng)
        for first, stop in spans.clip(0):
            idle[first:stop] = 0
        sound += idle
    if rng.random() < 0.15:
        sound *= (np.arange(SCENE) < rng.integers(SCENE)) == rng.integers(2)
    return sound


def _through_mp3(samples: np.ndarray, rng: Generator) -> np.ndarray:
    file = io.BytesIO()
    with av.open(file, "w", format="mp3") as container:
        bit_rate = int(rng.choice([8000, 16000, 24000]))
        stream: Any = container.add_stream("libmp3lame", RATE, layout="mono", bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(samples.astype(np.int16)[None], "s16p", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    file.seek(0)
    with av.open(file, "r") as decoded:
        heard = np.concatenate([frame.to_ndarray()[0] for frame in decoded.decode(audio=0)])
    return 32768 * np.resize(heard, len(samples))
