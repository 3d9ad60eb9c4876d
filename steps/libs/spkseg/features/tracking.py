"""What the trackers share: the frames of the cepstra, and the best path through candidates."""

import numpy as np

from spkseg.features.mfcc import MfccConfig
from spkseg.kernels.jit import kernel


def framing(rate: int) -> MfccConfig:
    """Trackers use the default frames of the cepstra, so that all features line up."""
    return MfccConfig(sample_frequency=rate)


def frame_centres(samples: int, rate: int) -> np.ndarray:
    """The sample in the middle of each frame."""
    frames = framing(rate)
    first = frames.window_samples // 2
    return first + frames.shift_samples * np.arange(frames.frame_count(samples))


@kernel
def cheapest_path(costs: np.ndarray, positions: np.ndarray, switch_cost: float) -> np.ndarray:
    """One candidate for each frame, from costs[frame, candidate].

    A move costs the L1 distance between positions[frame, candidate, :]. A candidate at NaN
    stands for "nothing here"; going to or from one costs `switch_cost`.
    """
    frames, count, dimensions = positions.shape
    path = np.zeros(frames, np.int64)
    if frames == 0:
        return path
    came_from = np.zeros((frames, count), np.uint8)
    total, before = costs[0].astype(np.float64), np.empty(count)
    for t in range(1, frames):
        total, before = before, total
        for j in range(count):
            best = np.inf
            for i in range(count if costs[t, j] < np.inf else 0):
                move = 0.0
                for d in range(dimensions):
                    move += abs(positions[t, j, d] - positions[t - 1, i, d])
                if np.isnan(move):
                    stays = np.isnan(positions[t, j, 0]) and np.isnan(positions[t - 1, i, 0])
                    move = 0.0 if stays else switch_cost
                if before[i] + move < best:
                    best, came_from[t, j] = before[i] + move, i
            total[j] = best + costs[t, j]
    path[-1] = np.argmin(total)
    for t in range(frames - 1, 0, -1):
        path[t - 1] = came_from[t, path[t]]
    return path
