"""Finding a recorded message that is played in a loop, as on an ATIS, by autocorrelation."""

from collections.abc import Sequence

import numpy as np

from spkseg.diarization.block import Timing

# The level is followed in steps of half a short syllable, about four frames.
STEPS_PER_SECOND = 25
# No message is shorter, and at shorter lags the rhythm of speech correlates by itself.
SHORTEST_SECONDS = 8
# A longer pause counts as this one, which bounds the work on a quiet frequency.
LONGEST_PAUSE = 30.0
# Speech that is not repeated stays under half of this; three noisy passes exceed it.
LOOP_CORRELATION = 0.25
# Traffic beside a loop is no part of it, so each of this many parts must recur.
PARTS = 8


def first_pass(cepstra: Sequence[np.ndarray], timing: Timing) -> int:
    """How many segments start within one period of the loop; all of them if there is no loop."""
    starts = timing.clock - timing.durations
    starts = starts - np.r_[0, np.cumsum((np.nan_to_num(timing.gaps) - LONGEST_PAUSE).clip(0))]
    starts -= starts.min()
    frames = np.array([len(x) for x in cepstra])
    within = np.arange(frames.sum()) - np.repeat(np.cumsum(frames) - frames, frames)
    times = np.repeat(starts, frames) + within * np.repeat(timing.durations / frames, frames)
    step, level = (times * STEPS_PER_SECOND).astype(int), np.concatenate([x[:, 0] for x in cepstra])
    count = np.bincount(step)
    rise = np.diff(np.bincount(step, level) / count.clip(1))
    # Only its sign, so that no click decides.
    rise = np.sign(rise) * (count[1:] * count[:-1] > 0)
    shortest = SHORTEST_SECONDS * STEPS_PER_SECOND
    if (heard := np.count_nonzero(rise)) < 2 * shortest:
        return len(cepstra)
    spectrum = np.fft.rfft(rise, 2 << len(rise).bit_length())
    correlation = np.fft.irfft(np.abs(spectrum) ** 2)[shortest : len(rise)] / heard
    if correlation.max() < LOOP_CORRELATION:
        return len(cepstra)
    period = shortest + int(correlation.argmax())
    echo = rise[period:] * rise[:-period]
    parts = np.array_split(np.flatnonzero(rise), PARTS)
    sides = np.pad(echo, (0, period)), np.pad(echo, (period, 0))
    if any(max(side[part].mean() for side in sides) < LOOP_CORRELATION for part in parts):
        return len(cepstra)
    return int((starts * STEPS_PER_SECOND < period).sum())
