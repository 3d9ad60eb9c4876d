"""What tells a ground station's transmission from an aircraft's, whoever speaks.

A cockpit's noise fills the pauses, and its radio compresses harder, so most of these statistics
describe how each band moves. None depends on the gain, and only the first on a fixed filter.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from spkseg.diarization.block import WIDE_MFCC
from spkseg.features.mfcc import cepstral_transform
from spkseg.models.gaussian import log_covariances

# Pairs of the 40 mel filters. The level is read where every receiver passes speech: 0.3 to 2.6 kHz.
BANDS, SPEECH_BANDS = 20, slice(3, 16)
# In frames: the slopes within a phone and between two, and the step of the delta cepstra.
FAST_LAG, SLOW_LAG, DELTA_LAG = 2, 8, 3
LEVEL_QUANTILES = np.array([0.01, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 0.99])
BAND_QUANTILES = np.array([0.05, 0.5, 0.95])
# The spans, in frames, over which a transmitter and the receiver's gain control settle.
ONSET_EDGES, ONSET_BANDS = np.array([0, 2, 5, 10, 18, 30]), 5
# Hum and its harmonics lie in these lowest filters.
HUM_FILTERS = 16
# Typical deviations of the cepstra before liftering, so that covariances lie near I.
DEVIATIONS = np.array([5, 2.5, 2, 1.6, 1.4, 1.2, 1.1, 1, 1, 0.9, 0.8, 0.8, 0.7, 0.7, 0.7, 0.7])
DELTA_CEPSTRA = 10
# Weight of I in each covariance, and a floor in nats, which keep the logarithms finite.
PRIOR_FRAMES, FLOOR = 15, 0.05


def transmitter_features(segments: Sequence[np.ndarray]) -> np.ndarray:
    """A row for each segment's `WIDE_MFCC`. A segment shorter than the onset is repeated."""
    shortest = ONSET_EDGES[-1] + 1
    segments = [x if len(x) >= shortest else np.resize(x, (shortest, x.shape[1])) for x in segments]
    frames = np.array([len(x) for x in segments])
    to_filters, to_bands, scale = _maps()
    measured = zip(*(_measure(x, to_bands) for x in segments), strict=True)
    loud, quiet, levels, bands, slopes, skew, onset, scatter, deltas = map(np.array, measured)

    spectrum = loud @ to_bands.T
    level = spectrum[:, SPEECH_BANDS].mean(axis=1, keepdims=True)
    onset = np.add.reduceat(onset, ONSET_EDGES[:-1], axis=2) / np.diff(ONSET_EDGES)
    onset = (onset - spectrum[:, :, None]).reshape(len(frames), ONSET_BANDS, -1, onset.shape[2])
    lines = np.diff((quiet - loud) @ to_filters, 2)
    parts = [
        spectrum - level,
        levels - level,
        np.log(np.diff(levels) + FLOOR),
        np.diff(bands),
        np.log(slopes + FLOOR),
        skew[:, 0] / (skew[:, 1] + FLOOR**2) ** 1.5,
        onset.mean(axis=2),
        lines[:, :HUM_FILTERS],
        np.log(np.abs(lines).reshape(len(frames), 2, -1).mean(axis=2) + FLOOR**2),
        log_covariances(scatter / scale, frames, PRIOR_FRAMES),
        log_covariances(deltas / scale[:DELTA_CEPSTRA, :DELTA_CEPSTRA], frames, PRIOR_FRAMES),
        np.log(frames)[:, None] ** [1, 2],
    ]
    return np.hstack([part.reshape(len(frames), -1) for part in parts], dtype=np.float32)


@cache
def _maps() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From cepstra back to log filter energies and to bands, and a covariance's scale."""
    transform = cepstral_transform(WIDE_MFCC)
    to_filters = np.linalg.inv(transform)
    to_bands = to_filters.T.reshape(BANDS, -1, len(transform)).mean(axis=1)
    deviations = DEVIATIONS * np.linalg.norm(transform, axis=0)[: len(DEVIATIONS)]
    return to_filters, to_bands, np.outer(deviations, deviations)


def _measure(cepstra: np.ndarray, to_bands: np.ndarray) -> tuple[np.ndarray, ...]:
    """All that needs the frames of one segment; sums are products, which are quicker."""
    n, bands = len(cepstra), to_bands @ cepstra.T
    level = bands[SPEECH_BANDS].mean(axis=0)
    order, shares = level.argsort(), np.zeros((3, n), np.float32)
    shares[0] = 1 / n
    shares[1, order[n // 2 :]] = 1 / (n - n // 2)
    shares[2, order[: n // 4]] = 1 / (n // 4)
    mean, loud, quiet = shares @ cepstra
    fast, slow = (bands[:, lag:] - bands[:, :-lag] for lag in (FAST_LAG, SLOW_LAG))
    squares, even = fast * fast, shares[0, FAST_LAG:]
    low = cepstra[:, : len(DEVIATIONS)] - mean[: len(DEVIATIONS)]
    deltas = low[DELTA_LAG:, :DELTA_CEPSTRA] - low[:-DELTA_LAG, :DELTA_CEPSTRA]
    return (
        loud,
        quiet,
        level[order[(LEVEL_QUANTILES * n).astype(int)]],
        np.sort(bands)[:, (BAND_QUANTILES * n).astype(int)],
        np.array([np.abs(fast) @ even, np.abs(slow) @ shares[0, SLOW_LAG:]]),
        np.array([(squares * fast) @ even, squares @ even]),
        bands[:, : ONSET_EDGES[-1]].copy(),
        low.T @ low,
        deltas.T @ deltas,
    )
