"""The input of the transmission detector: a vector every 20 ms, from past audio only.

Every level is relative to running statistics of the same band, so neither the gain nor the
frequency response of a receiver shows in it.
"""

from functools import cache

import numpy as np

from spkseg.features.mfcc import mel_scale
from spkseg.kernels.jit import kernel

RATE, STEP, WINDOW = 8000, 160, 256
MARGIN = (WINDOW - STEP) // 2
BINS, BANDS, BAND_HZ = WINDOW // 2, 15, (150.0, 3700.0)
# Levels of 5 ms show key clicks and the shortest gaps.
SUBFRAMES = 4
# Bands this far under the whole frame hold only leakage and codec noise.
BAND_RANGE = 1e-5
# The share of a rise and of a fall that a tracker follows in a step: noise floor, mean and peak.
TRACKERS = np.array([[0.01, 0.3], [0.04, 0.04], [0.3, 0.015]], np.float32)
# Crosstalk is told from faint talkers by the loudest level of the last minutes, in dB.
LOUDEST_DECAY, LEAST_LOUDEST = 0.002, 50.0
# Harmonics persist for these many steps in tones and music, and glide in speech.
LAGS = (0, 1, 3, 8)
HARMONIC_BINS = (5, 44, 104)
ENVELOPE_REACH = 4
LEVELS = BANDS + 1
PERSISTENCES = len(LAGS) * (len(HARMONIC_BINS) - 1)
DIMENSION = len(TRACKERS) * LEVELS + SUBFRAMES + 1 + PERSISTENCES


class CueStream:
    """Follows one signal, whose samples are at RATE and on the 16-bit scale."""

    def __init__(self) -> None:
        self._rest = np.zeros(MARGIN, np.float32)
        self._past = np.zeros((BINS, max(LAGS)), np.float32)
        self._tracked = np.full((len(TRACKERS), LEVELS), np.nan, np.float32)
        self._loudest = LEAST_LOUDEST

    def push(self, chunk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Steps by DIMENSION, and each step's level in dB relative to the recent loudest."""
        from spkseg.features.spectrum import filterbank_energies  # imports numba

        samples = np.concatenate([self._rest, chunk], dtype=np.float32)
        steps = max((len(samples) - 2 * MARGIN) // STEP, 0)
        self._rest, cues = samples[steps * STEP :], np.empty((steps, DIMENSION), np.float32)
        if not steps:
            return cues, np.zeros(0, np.float32)
        window, bins, mel = _tables()
        power = filterbank_energies(samples, steps, STEP, window, bins, 0.0, True)[0] + 1
        bands = power.T @ mel
        bands += BAND_RANGE * bands[:, -1:]
        # The first difference takes out DC and most hum.
        slopes = np.diff(samples[MARGIN - 1 : MARGIN + steps * STEP]).reshape(steps, SUBFRAMES, -1)
        subframes = _decibels(np.einsum("ijk,ijk->ij", slopes, slopes) * (SUBFRAMES / STEP) + 2)
        levels = _decibels(bands)
        self._loudest = _relative_levels(levels, subframes, self._tracked, self._loudest, cues)
        cues[:, -PERSISTENCES:] = _persistence(power, self._past).T
        return cues, levels[:, BANDS].copy()


def _decibels(power: np.ndarray) -> np.ndarray:
    return np.log(power) * np.float32(10 / np.log(10))


@cache
def _tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A window of unit energy, a filter for each bin, and bins by mel bands and their mean."""
    window = np.hanning(WINDOW)
    low, high = mel_scale(np.array(BAND_HZ))
    centres, width = np.linspace(low, high, BANDS + 2, retstep=True)
    mel = np.maximum(
        0, 1 - np.abs(mel_scale(np.arange(BINS) * RATE / WINDOW) - centres[1:-1, None]) / width
    )
    mel = np.vstack([mel, mel.sum(axis=0)])
    return (
        (window / np.linalg.norm(window)).astype(np.float32),
        np.eye(BINS, dtype=np.float32),
        np.ascontiguousarray((mel / mel.sum(axis=1, keepdims=True)).T, np.float32),
    )


@kernel
def _relative_levels(
    bands: np.ndarray, subframes: np.ndarray, tracked: np.ndarray, loudest: float, cues: np.ndarray
) -> float:
    """Fill in the levels above each tracker, compressed, and return the new `loudest`.

    Updates `tracked`, and makes the last of `bands` relative to the loudest.
    """
    if np.isnan(tracked[0, 0]):
        for k in range(len(TRACKERS)):
            for band in range(LEVELS):
                tracked[k, band] = bands[0, band]
    first = len(TRACKERS) * LEVELS
    for t in range(len(bands)):
        for k in range(len(TRACKERS)):
            rise, fall = TRACKERS[k, 0], TRACKERS[k, 1]
            for band in range(LEVELS):
                above = bands[t, band] - tracked[k, band]
                cues[t, k * LEVELS + band] = above
                tracked[k, band] += above * (rise if above > 0 else fall)
        for k in range(SUBFRAMES):
            cues[t, first + k] = subframes[t, k] - tracked[1, BANDS]
        loudest = max(bands[t, BANDS], loudest - LOUDEST_DECAY, LEAST_LOUDEST)
        bands[t, BANDS] -= loudest
        cues[t, first + SUBFRAMES] = bands[t, BANDS]
        for k in range(first + SUBFRAMES + 1):
            cues[t, k] /= np.sqrt(np.float32(9) * abs(cues[t, k]) + np.float32(36))
    return loudest


@kernel
def _persistence(power: np.ndarray, past: np.ndarray) -> np.ndarray:
    """The covariance of the spectrum's fine structure with that of LAGS steps before.

    Fine structure is the power over its local mean, less one. Updates `past`, its last steps.
    """
    steps, kept = power.shape[1], past.shape[1]
    out, fine = np.zeros((PERSISTENCES, steps), np.float32), np.empty(kept + steps, np.float32)
    now = fine[kept:]
    for region in range(len(HARMONIC_BINS) - 1):
        low, high = HARMONIC_BINS[region], HARMONIC_BINS[region + 1]
        weight = np.float32(1 / (high - low))
        for k in range(low, high):
            for t in range(kept):
                fine[t] = past[k, t]
            for t in range(steps):
                total = np.float32(0)
                for near in range(2 * ENVELOPE_REACH + 1):
                    total += power[np.uint64(k + near - ENVELOPE_REACH), t]
                now[t] = power[k, t] * np.float32(2 * ENVELOPE_REACH + 1) / total - np.float32(1)
            for n in range(len(LAGS)):
                row, before = out[region * len(LAGS) + n], fine[kept - LAGS[n] :]
                for t in range(steps):
                    row[t] += weight * now[t] * before[t]
            for t in range(kept):
                past[k, t] = fine[steps + t]
    return out
