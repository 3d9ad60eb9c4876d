"""Cepstra of linear prediction over the closed phase, when the vocal tract rings freely."""

from dataclasses import dataclass

import numpy as np

from spkseg.features.glottal import PREEMPHASIS, find_closures
from spkseg.features.linear_prediction import cepstra_of, covariance_method, preemphasise
from spkseg.features.pitch import DEFAULT_PITCH, PitchConfig, track_pitch
from spkseg.features.tracking import frame_centres
from spkseg.kernels.jit import kernel
from spkseg.options import group, option

# One closed phase of a high voice has fewer samples than the predictor has terms, so each
# frame takes those of several cycles.
WINDOW_SECONDS = 0.03
# The closure itself, and what pre-emphasis smears of it, are left out.
SETTLING_SECONDS = 0.0004


@dataclass(frozen=True)
class LpccConfig:
    num_ceps: int = option(16, "cepstra, without c0", low=1, high=64)
    order: int = option(14, "poles of the predictor", low=2, high=32)
    closed_fraction: float = option(0.5, "share of a cycle taken as closed", low=0.2, high=1)
    pitch: PitchConfig = group(DEFAULT_PITCH)


DEFAULT_LPCC = LpccConfig()


def compute_lpcc(samples: np.ndarray, rate: int, config: LpccConfig = DEFAULT_LPCC) -> np.ndarray:
    """Frames by `num_ceps`. Unvoiced speech has no closures, and all its samples are used."""
    centres = frame_centres(len(samples), rate)
    if len(centres) == 0:
        return np.zeros((0, config.num_ceps), np.float32)
    f0 = track_pitch(samples, rate, config.pitch).f0
    closures = find_closures(samples, rate, f0)
    periods = rate / np.interp(closures, centres[f0 > 0], f0[f0 > 0]) if f0.any() else np.zeros(0)
    settling = round(SETTLING_SECONDS * rate)
    used = _closed_phases(len(samples), closures, periods, config.closed_fraction, settling)
    signal, length = preemphasise(samples, PREEMPHASIS), round(WINDOW_SECONDS * rate)
    predictors = covariance_method(signal, used, centres, length, config.order)
    return cepstra_of(predictors, config.num_ceps)


@kernel
def _closed_phases(
    samples: int, closures: np.ndarray, periods: np.ndarray, fraction: float, settling: int
) -> np.ndarray:
    """False over the open phase that leads up to each closure."""
    used = np.ones(samples, np.bool_)
    for k in range(len(closures)):
        opening = closures[k] - int((1 - fraction) * periods[k])
        used[max(0, opening) : closures[k] + settling] = False
    return used
