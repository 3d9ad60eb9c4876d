"""Glottal closures: the train of peaks in the prediction error that best follows the pitch."""

import numpy as np

from spkseg.features.linear_prediction import autocorrelation_method, preemphasise, residual
from spkseg.features.tracking import frame_centres, framing
from spkseg.kernels.jit import kernel

PREEMPHASIS = 0.97  # Kaldi's default
# Of a cycle whose length is off the tracked period by the whole period; a peak is worth up to 1.
IRREGULARITY_COST = 8.0


def voiced_stretches(f0: np.ndarray) -> np.ndarray:
    """Rows of (first frame, frame after the last)."""
    return np.flatnonzero(np.diff(f0 > 0, prepend=False, append=False)).reshape(-1, 2)


def find_closures(samples: np.ndarray, rate: int, f0: np.ndarray) -> np.ndarray:
    """The sample of each closure, given the pitch of each frame. Polarity does not matter."""
    frames, signal = framing(rate), preemphasise(samples, PREEMPHASIS)
    window, shift = np.hanning(frames.window_samples), frames.shift_samples
    centres = frame_centres(len(samples), rate)
    predictors = autocorrelation_method(signal, centres, window, rate // 1000 + 2)
    first = (len(window) - shift) // 2
    error = residual(signal, predictors, first, shift)
    is_closure = np.zeros(len(samples), np.bool_)
    for start, stop in voiced_stretches(f0).tolist():
        here = slice(first + start * shift, first + stop * shift)
        _mark_train(error[here], rate / f0[start:stop], shift, is_closure[here])
    return np.flatnonzero(is_closure)


@kernel
def _mark_train(error: np.ndarray, periods: np.ndarray, shift: int, marks: np.ndarray) -> None:
    size = np.abs(error)
    places, totals = np.empty(len(size), np.int64), np.empty(len(size))
    previous = np.empty(len(size), np.int64)
    count, last = 0, -1
    for t in range(len(periods)):
        period, middle = periods[t], t * shift + shift // 2
        reach = max(int(period), shift)
        largest = size[max(0, middle - reach) : middle + reach].max() + 1e-9
        for n in range(max(1, t * shift), min((t + 1) * shift, len(size) - 1)):
            if not size[n - 1] < size[n] >= size[n + 1]:
                continue
            best, link = (0.0 if n < 1.2 * period else -np.inf), -1
            for k in range(count - 1, -1, -1):
                stretch = (n - places[k]) / period - 1
                if stretch > 0.5 and best > -np.inf:
                    break
                total = totals[k] - IRREGULARITY_COST * stretch * stretch
                if stretch > -0.5 and total > best:
                    best, link = total, k
            places[count], previous[count] = n, link
            totals[count] = (0.0 if link < 0 else best) + size[n] / largest
            if last < 0 or totals[count] > totals[last] or places[last] < n - 1.5 * period:
                last = count
            count += 1
    while last >= 0:
        marks[places[last]] = True
        last = previous[last]
