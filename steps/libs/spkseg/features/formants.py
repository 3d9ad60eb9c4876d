"""F1 to F3 and their bandwidths: poles of a linear predictor, chosen by dynamic programming."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from spkseg.features.linear_prediction import autocorrelation_method, preemphasise
from spkseg.features.pitch import DEFAULT_PITCH, PitchConfig, track_pitch
from spkseg.features.tracking import cheapest_path, frame_centres
from spkseg.kernels.jit import kernel

# Telephone speech: four resonances below 4 kHz, and a pair of poles for the source and channel.
RATE = 8000
ORDER = 10
WINDOW = np.hamming(240)  # 30 ms: two cycles of a low voice
PREEMPHASIS = 0.95  # flattens the glottal source's slope
NOMINAL_HZ = np.array([500.0, 1500.0, 2500.0])  # of a uniform tube as long as a vocal tract
EDGE_HZ = 90.0  # poles nearer to 0 or 4 kHz shape the tilt, and are no formants
# Costs, in units of one natural-log step from a nominal frequency.
COST_PER_HZ_OF_BANDWIDTH = 0.001
COST_PER_LOG_STEP = 1.0  # a jump between frames counts as much as that step
NO_FORMANTS_COST = 20.0  # above that of any three plausible poles
_CHOICES = np.array(list(combinations(range(ORDER // 2), len(NOMINAL_HZ))))


class Formants(NamedTuple):
    """Frames by three, in Hz. NaN where a frame has fewer than three resonances."""

    frequencies: np.ndarray
    bandwidths: np.ndarray


def track_formants(samples: np.ndarray) -> Formants:
    """From samples at `RATE`."""
    centres = frame_centres(len(samples), RATE)
    predictors = autocorrelation_method(preemphasise(samples, PREEMPHASIS), centres, WINDOW, ORDER)
    hertz, widths = _resonances(predictors)
    costs, positions = _assignments(np.log(hertz), widths)
    path = cheapest_path(costs, positions, 0.0)
    found, chosen = (path < len(_CHOICES))[:, None], _CHOICES.take(path, axis=0, mode="clip")
    return Formants(
        np.where(found, np.take_along_axis(hertz, chosen, 1), np.nan),
        np.where(found, np.take_along_axis(widths, chosen, 1), np.nan),
    )


def compute_fmbwf0(samples: np.ndarray, pitch: PitchConfig = DEFAULT_PITCH) -> np.ndarray:
    """F1-F3 and their bandwidths in radians, and log F0. Unvoiced frames hold a NaN."""
    f0 = track_pitch(samples, RATE, pitch).f0
    radians = np.hstack(track_formants(samples)) * (2 * np.pi / RATE)
    return np.column_stack([radians, np.log(np.where(f0 > 0, f0, np.nan))])


@kernel
def _resonances(predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies, rising, and bandwidths of each frame's complex poles, filled up with NaN."""
    hertz = np.full((len(predictors), ORDER // 2), np.nan, np.float32)
    widths = hertz.copy()
    circle = np.exp(2j * np.pi * (np.arange(ORDER) + 0.3) / ORDER)
    poles = circle.copy()
    for t in range(len(predictors)):
        if predictors[t, ORDER] == 0:  # digital silence
            continue
        # The last frame's poles are a close guess, once they are no longer exact conjugates.
        for i in range(ORDER):
            poles[i] += 0.01 * circle[i]
        if not _refine_roots(predictors[t], poles):
            poles[:] = circle
            continue
        count = 0
        for pole in poles:
            frequency = np.angle(pole) * RATE / (2 * np.pi) if pole.imag > 0 else 0.0
            if EDGE_HZ < frequency < RATE / 2 - EDGE_HZ and count < ORDER // 2:
                k, count = count, count + 1
                while k and hertz[t, k - 1] > frequency:
                    hertz[t, k], widths[t, k], k = hertz[t, k - 1], widths[t, k - 1], k - 1
                hertz[t, k], widths[t, k] = frequency, -np.log(abs(pole)) * RATE / np.pi
    return hertz, widths


@kernel
def _refine_roots(polynomial: np.ndarray, roots: np.ndarray) -> bool:
    """The Durand-Kerner iteration, in place. Says whether it converged."""
    for _ in range(100):
        moved = 0.0
        for i in range(ORDER):
            z, value, others = roots[i], 1 + 0j, 1 + 0j
            for k in range(ORDER):
                value = value * z + polynomial[k + 1]
                if k != i:
                    others *= z - roots[k]
            step = value * others.conjugate() * (1 / (others.real**2 + others.imag**2))
            roots[i] = z - step
            moved += step.real**2 + step.imag**2
        if moved < 1e-8:
            return True
    return False


@kernel
def _assignments(log_hertz: np.ndarray, widths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Costs and positions of each way to call three poles F1 to F3, and lastly of none."""
    frames, (ways, formants) = len(widths), _CHOICES.shape
    costs = np.full((frames, ways + 1), NO_FORMANTS_COST, np.float32)
    positions = np.full((frames, ways + 1, formants), np.nan, np.float32)
    nominal = np.log(NOMINAL_HZ)
    for t in range(frames):
        for way in range(ways):
            cost = 0.0
            for k in range(formants):
                pole = _CHOICES[way, k]
                cost += abs(log_hertz[t, pole] - nominal[k])
                cost += COST_PER_HZ_OF_BANDWIDTH * widths[t, pole]
                positions[t, way, k] = COST_PER_LOG_STEP * log_hertz[t, pole]
            costs[t, way] = np.inf if np.isnan(cost) else cost
    return costs, positions
