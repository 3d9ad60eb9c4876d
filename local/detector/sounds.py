"""Random sounds that are not speech, each of unit power."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from spkseg.segmentation.cues import RATE


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def filtered(samples: np.ndarray, rng: Generator, ripple_db: float) -> np.ndarray:
    """Through a causal band-pass with random edges and a smooth random response."""
    grid = np.linspace(1, RATE / 2, 257)
    low, high, order = log_uniform(rng, 40, 500), rng.uniform(2200, 4400), rng.integers(2, 10)
    log_gain = -np.log((1 + (low / grid) ** 6) * (1 + (grid / high) ** (4 * order))) / 2
    terms = np.arange(1, 7)
    ripple = np.cos(np.outer(np.pi * grid / grid[-1], terms)) @ rng.normal(0, ripple_db / terms)
    # Folding the cepstrum gives the filter of minimum phase.
    cepstrum = fft.irfft(log_gain.clip(-9) + ripple * np.log(10) / 20)
    taps = fft.irfft(np.exp(fft.rfft(2 * cepstrum[:256] * (np.arange(256) > 0), 512)))[:256]
    size = fft.next_fast_len(len(samples) + len(taps), real=True)
    taps = (taps * np.exp(cepstrum[0])).astype(np.float32)
    spectrum = fft.rfft(samples.astype(np.float32), size) * fft.rfft(taps, size)
    return fft.irfft(spectrum, size)[: len(samples)]


def static(size: int, rng: Generator) -> np.ndarray:
    """Coloured noise, which may fade or crackle."""
    noise = rng.standard_normal(size, np.float32)
    if rng.random() < 0.15:
        noise[rng.integers(size, size=1 + int(size / RATE * log_uniform(rng, 0.5, 40)))] *= 25
    if rng.random() < 0.25:
        noise *= 10 ** (wander(size, log_uniform(rng, 0.2, 3), rng) * rng.uniform(0.5, 3) / 20)
    return unit(filtered(noise, rng, rng.uniform(0, 7)))


def hum(size: int, rng: Generator) -> np.ndarray:
    """The harmonics of a power supply, and perhaps a whine that drifts."""
    pitch = rng.choice([50, 60, 100, 120, 400, log_uniform(rng, 30, 500)]) * rng.normal(1, 0.003)
    sound = _harmonics(np.full(size, pitch), int(rng.integers(3, 50)), rng.uniform(0, 1.5), rng)
    for _ in range(rng.integers(3)):
        drift = 1 + wander(size, 0.3, rng) * rng.choice([0, 0.002, 0.02])
        sound += log_uniform(rng, 0.1, 2) * _harmonics(rng.uniform(300, 3500) * drift, 1, 0, rng)
    return unit(sound)


def music(size: int, rng: Generator) -> np.ndarray:
    """One to three parts of plucked or held notes, and perhaps a drum."""
    sound, beat = np.zeros(size, np.float32), int(RATE * log_uniform(rng, 0.12, 0.6))
    for _ in range(rng.choice([1, 1, 2, 3])):
        lengths = beat * rng.choice([1, 2, 4][: rng.integers(1, 4)], size // beat + 1)
        age = (np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths))[:size]
        notes = log_uniform(rng, 90, 600) * 2 ** (rng.integers(13, size=len(lengths)) / 12)
        vibrato = rng.choice([0, 0, 0.006]) * np.sin(np.arange(size) * rng.uniform(30, 42) / RATE)
        pitch = np.repeat(notes, lengths)[:size] * (1 + vibrato)
        attack, decay = log_uniform(rng, 1, 400), RATE * log_uniform(rng, 0.08, 2)
        envelope = (1 - np.exp(-age / attack)) * np.exp(-age / decay)
        part = _harmonics(pitch, int(rng.integers(1, 12)), rng.uniform(0.3, 2), rng)
        sound += rng.uniform(0.4, 1) * envelope * part
    if rng.random() < 0.3:
        strokes = np.exp(-(np.arange(size) % (2 * beat)) / log_uniform(rng, 80, 800))
        sound += rng.uniform(0.2, 1.5) * strokes * static(size, rng)
    return unit(sound)


def keyed_tone(size: int, rng: Generator) -> np.ndarray:
    """Morse code, beeps or a steady tone, of one or two frequencies."""
    dot = int(RATE * log_uniform(rng, 0.04, 0.5))
    lengths = dot * rng.choice([1, 3], size // dot + 1)
    keyed = np.repeat((np.arange(len(lengths)) % 2 == 0) | (rng.random() < 0.2), lengths)[:size]
    pitches = (log_uniform(rng, 300, 3000) for _ in range(rng.choice([1, 1, 1, 2])))
    tones = [_harmonics(np.full(size, f), rng.choice([1, 1, 4]), 2, rng) for f in pitches]
    return unit(keyed * np.sum(tones, axis=0))


def data_burst(size: int, rng: Generator) -> np.ndarray:
    """Frequency-shift keying, from slow tone sequences to 2400 baud, after a steady preamble."""
    symbol = RATE / log_uniform(rng, 8, 2400)
    tones = rng.uniform(500, 2600, rng.choice([2, 2, 4, 8]))
    symbols = rng.choice(tones, int(size / symbol) + 1)
    pitch = symbols[(np.arange(size) / symbol).astype(int)]
    pitch[: rng.integers(RATE // 8)] = tones[0]
    return unit(_harmonics(pitch, 1, 0, rng))


def clicks(size: int, rng: Generator) -> np.ndarray:
    period = int(RATE * log_uniform(rng, 0.08, 1))
    decay = np.exp(-(np.arange(size) % period) / log_uniform(rng, 8, 200))
    return unit(decay * static(size, rng))


def _harmonics(pitch: np.ndarray, count: int, slope: float, rng: Generator) -> np.ndarray:
    """A periodic wave at the given frequency of each sample, read from a table of one period."""
    orders = np.arange(1, max(min(count, int(RATE / 2 / pitch.max())), 1) + 1)
    spectrum = rng.lognormal(0, 0.5, len(orders)) / orders**slope
    spectrum = spectrum * np.exp(2j * np.pi * rng.random(len(orders)))
    period = unit(fft.irfft(np.r_[0, spectrum], 1 << 14))
    return period[(np.cumsum(pitch) * (len(period) / RATE)).astype(int) % len(period)]


def wander(size: int, per_second: float, rng: Generator) -> np.ndarray:
    """Straight lines between standard normal values, so many a second."""
    knots = rng.standard_normal(int(size / RATE * per_second) + 2)
    return np.interp(np.arange(size) * (per_second / RATE), np.arange(len(knots)), knots)


def unit(samples: np.ndarray) -> np.ndarray:
    return (samples / (samples.std() + 1e-12)).astype(np.float32)
