"""Filters along time for frames-by-dimensions features: RASTA, deltas and normalisation."""

import numpy as np

from spkseg.kernels.jit import kernel

RASTA_POLE = 0.98  # Hermansky and Morgan (1994)


@kernel
def _leaky_sum(x: np.ndarray, pole: float) -> None:
    for t in range(1, len(x)):
        for d in range(x.shape[1]):
            x[t, d] += pole * x[t - 1, d]


def deltas(frames: np.ndarray) -> np.ndarray:
    """The slope over five frames, with the end frames repeated, as in Kaldi's add-deltas."""
    x = np.concatenate([frames[:1], frames[:1], frames, frames[-1:], frames[-1:]])
    return 0.2 * (x[4:] - x[:-4]) + 0.1 * (x[3:-1] - x[1:-3])


def add_deltas(frames: np.ndarray) -> np.ndarray:
    return np.hstack([frames, deltas(frames)])


def rasta(frames: np.ndarray) -> np.ndarray:
    """The filter (0.2, 0.1, 0, -0.1, -0.2) / (1, -0.98), without its delay of two frames.

    It starts as if the mean frame had always been its input. Starting from the first frame
    would leave that frame's trace on a second of output.
    """
    if not len(frames):
        return frames
    lead = np.repeat(frames.mean(axis=0, keepdims=True), 2, axis=0)
    filtered = deltas(np.concatenate([lead, frames]))
    _leaky_sum(filtered, RASTA_POLE)
    return filtered[2:]


def normalise(frames: np.ndarray) -> np.ndarray:
    """Zero mean and unit variance in each dimension."""
    if not len(frames):
        return frames
    centred = frames - frames.mean(axis=0)
    return centred / np.maximum(np.sqrt(np.square(centred).mean(axis=0)), 1e-4)
