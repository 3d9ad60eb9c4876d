"""Telling copies of one signal from unrelated signals, by their amplitude envelopes.

An envelope survives what spoils a comparison of waveforms: a lossy codec, another sample rate,
a filter, inversion. Hum that two channels share does not show in it.
"""

from collections.abc import Sequence

import numpy as np

from spkseg.io.audio.source import MIX, Chunk

FRAMES_PER_SECOND = 200
LONGEST_DELAY = 2 * FRAMES_PER_SECOND
# Correlations above which two channels, or two files, hold one signal. Lossy copies of real radio
# reach 0.85 or more; of unrelated stretches of 2 s, one pair in a hundred reaches 0.45.
SAME_CHANNEL, SAME_FILE = 0.7, 0.8
FEW_FRAMES = 30  # any two clicks are alike
# Silence, hiss and hum stay below twice their floor, plus the rounding of 16-bit samples.
LEAST_RISE, ROUNDING = 2.0, 2.0
_SMOOTHING = np.hanning(9) / np.hanning(9).sum()
# What is compared is the slope: that two stretches of speech are both loud says little.
_SLOPE = np.diff(_SMOOTHING).astype(np.float32)


class Envelopes:
    """Gathers the deviation of each channel of a track, frame by frame."""

    def __init__(self) -> None:
        self.parts: list[np.ndarray] = []
        self.seconds = 0.0

    def add(self, chunk: Chunk) -> None:
        channels, length = chunk.samples.shape
        first, step = self.seconds, chunk.rate // FRAMES_PER_SECOND
        self.seconds += length / chunk.rate
        frames = np.arange(*np.ceil(np.array([first, self.seconds]) * FRAMES_PER_SECOND))
        if length >= step:
            levels = chunk.samples[:, : length // step * step].reshape(channels, -1, step).std(2)
            places = (frames / FRAMES_PER_SECOND - first) * chunk.rate / step
            self.parts.append(levels[:, np.rint(places).astype(int).clip(0, levels.shape[1] - 1)])

    def of_channels(self) -> list[np.ndarray]:
        """Where a stream has fewer channels for a while, its last stands for the others."""
        count = max(map(len, self.parts), default=0)
        return [np.concatenate([p[min(k, len(p) - 1)] for p in self.parts]) for k in range(count)]


def distinct_signals(envelopes: Sequence[np.ndarray]) -> list[int]:
    """One channel for each different signal, or `MIX` if all channels have it at the same time."""
    slopes = {k: slope_of(e) for k, e in enumerate(envelopes, 1) if _varies(e)}
    groups: list[list[int]] = []
    delays = []
    for channel, slope in slopes.items():
        for group in groups:
            correlation, delay = likeness(slopes[group[0]], slope)
            if correlation > SAME_CHANNEL:
                group.append(channel)
                delays.append(delay)
                break
        else:
            groups.append([channel])
    if not groups or (len(groups[0]) == len(envelopes) and not any(delays)):
        return [MIX]
    loudness = {channel: float(np.linalg.norm(slope)) for channel, slope in slopes.items()}
    return [next(k for k in g if 2 * loudness[k] >= max(loudness[j] for j in g)) for g in groups]


def is_same_sound(a: np.ndarray, b: np.ndarray) -> bool:
    """Of two slopes. The fewer frames hold the sound, the closer the match has to be."""
    power = np.square(a, dtype=np.float64)
    frames = power.sum() ** 2 / (power @ power + 1e-9)
    return bool(likeness(a, b)[0] > SAME_FILE + (1 - SAME_FILE) * np.exp(-frames / FEW_FRAMES))


def slope_of(envelope: np.ndarray) -> np.ndarray:
    """Without the edges, at which any two recordings start and stop alike."""
    if len(envelope) < len(_SLOPE):
        return np.zeros(1, np.float32)
    return np.convolve(envelope, _SLOPE, "valid")


def likeness(a: np.ndarray, b: np.ndarray) -> tuple[float, int]:
    """The peak of the normalised cross-correlation, and its delay in frames."""
    size = 1 << (max(len(a), len(b)) + 2 * LONGEST_DELAY).bit_length()
    products = np.fft.irfft(np.fft.rfft(a, size).conj() * np.fft.rfft(b, size), size)
    delays = np.arange(-LONGEST_DELAY, LONGEST_DELAY + 1)
    best = int(delays[products[delays].argmax()])
    return float(products[best] / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9)), best


def _varies(envelope: np.ndarray) -> bool:
    if len(envelope) < len(_SMOOTHING):
        return False
    smooth = np.convolve(envelope, _SMOOTHING, "valid")
    return bool(smooth.max() > LEAST_RISE * np.percentile(smooth, 20) + ROUNDING)
