"""Fundamental frequency: peaks of the normalised cross-correlation, joined by dynamic programming.

This is the method of ESPS get_f0, in one pass over a low-passed signal.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spkseg.errors import SpksegError
from spkseg.features.tracking import cheapest_path, frame_centres
from spkseg.kernels.jit import kernel
from spkseg.options import option

WORKING_RATE = 4000  # enough for the harmonics under the cut-off
CUTOFF_HZ = 1100.0  # keeps two harmonics of the highest pitch, and drops F2
WINDOW_SECONDS = 0.024  # longer than the longest period
CANDIDATES = 5  # room for the period and its multiples
# Costs, in units of correlation. Multiples of the period correlate as well as the period itself.
COST_PER_OCTAVE_DOWN = 0.04
COST_PER_OCTAVE_JUMP = 0.5  # a real voice does not jump within 10 ms
VOICING_SWITCH_COST = 0.25  # keeps single frames from changing their voicing
LOUD_QUANTILE = 0.98  # the level of the peaks, clicks aside


@dataclass(frozen=True)
class PitchConfig:
    min_f0: float = option(60.0, "lowest pitch in Hz", low=30, high=1000)
    max_f0: float = option(450.0, "highest pitch in Hz", low=30, high=1000)
    voicing_threshold: float = option(0.6, "correlation that counts as voiced", low=0, high=1)
    silence_db: float = option(35.0, "frames this far below the loud ones are unvoiced", low=0)

    def __post_init__(self) -> None:
        if self.min_f0 >= self.max_f0:
            raise SpksegError(f"min-f0 {self.min_f0:g} is not below max-f0 {self.max_f0:g}")


DEFAULT_PITCH = PitchConfig()


class Pitch(NamedTuple):
    """For each frame: F0 in Hz, 0 if unvoiced, and the highest correlation, from 0 to 1."""

    f0: np.ndarray
    voicing: np.ndarray


def track_pitch(samples: np.ndarray, rate: int, config: PitchConfig = DEFAULT_PITCH) -> Pitch:
    centres = frame_centres(len(samples), rate)
    if len(centres) == 0:
        return Pitch(np.zeros(0, np.float32), np.zeros(0, np.float32))
    step = max(1, rate // WORKING_RATE)
    low_rate = rate / step
    shortest, longest = int(low_rate / config.max_f0), int(low_rate / config.min_f0) + 1
    window = round(WINDOW_SECONDS * low_rate)
    margin = window + longest
    taps = np.hanning(12 * step + 1)
    taps *= np.sinc(2 * CUTOFF_HZ / rate * np.arange(-6 * step, 6 * step + 1))
    padded = np.pad(samples.astype(np.float32, copy=False), (margin + 6) * step, "edge")
    signal = _decimate(padded, (taps / taps.sum()).astype(np.float32), step)

    lags, peaks, power = _candidates(signal, centres // step + margin, window, shortest, longest)
    floor = np.quantile(power, LOUD_QUANTILE) * 10 ** (-config.silence_db / 10)
    peaks[power <= max(floor, 1e-2)] = -np.inf
    octaves = np.log2(lags / shortest)
    costs = COST_PER_OCTAVE_DOWN * octaves - peaks
    # The last candidate of each frame stands for "unvoiced".
    costs[:, -1], octaves[:, -1] = COST_PER_OCTAVE_DOWN - config.voicing_threshold, np.nan
    path = cheapest_path(costs, COST_PER_OCTAVE_JUMP * octaves[..., None], VOICING_SWITCH_COST)
    f0 = np.where(path < CANDIDATES, low_rate / lags[np.arange(len(path)), path], 0)
    return Pitch(f0.astype(np.float32), peaks.max(axis=1).clip(0, 1))


@kernel
def _decimate(samples: np.ndarray, taps: np.ndarray, step: int) -> np.ndarray:
    result = np.zeros((len(samples) - len(taps)) // step + 1, np.float32)
    for n in range(len(result)):
        piece, total = samples[n * step : n * step + len(taps)], np.float32(0)
        for k in range(len(taps)):
            total += taps[k] * piece[k]
        result[n] = total
    return result


@kernel
def _candidates(
    signal: np.ndarray, centres: np.ndarray, window: int, shortest: int, longest: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lags and heights of each frame's best correlation peaks, and the frame's power."""
    lags = np.ones((len(centres), CANDIDATES + 1), np.float32)
    peaks = np.full((len(centres), CANDIDATES + 1), -np.inf, np.float32)
    power = np.empty(len(centres), np.float32)
    span = window + longest + 2
    x, energy = np.empty(span, np.float32), np.zeros(span + 1)
    r, rank = np.zeros(longest + 2), np.empty(CANDIDATES)
    for t in range(len(centres)):
        piece = signal[centres[t] - span // 2 :][:span]
        mean = piece.mean()
        for n in range(span):
            x[n] = piece[n] - mean
            energy[n + 1] = energy[n] + x[n] * x[n]
        power[t] = (energy[(span + window) // 2] - energy[(span - window) // 2]) / window
        for lag in range(shortest - 1, longest + 2):
            a = (span - window - lag) // 2  # both windows together are centred on the frame
            b = a + lag
            early, late, product = x[a : a + window], x[b : b + window], np.float32(0)
            for n in range(window):
                product += early[n] * late[n]
            norms = (energy[a + window] - energy[a]) * (energy[b + window] - energy[b])
            r[lag] = product / np.sqrt(norms + 1e-9)
        rank[:] = 0
        for lag in range(shortest, longest + 1):
            if r[lag] > 0 and r[lag - 1] < r[lag] >= r[lag + 1]:
                slope = (r[lag + 1] - r[lag - 1]) / 2
                offset = slope / (2 * r[lag] - r[lag - 1] - r[lag + 1])
                height = r[lag] + slope * offset / 2
                merit = height - COST_PER_OCTAVE_DOWN * np.log2(lag / shortest)
                worst = np.argmin(rank)
                if merit > rank[worst]:
                    rank[worst], lags[t, worst], peaks[t, worst] = merit, lag + offset, height
    return lags, peaks, power
