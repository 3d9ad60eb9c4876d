"""The energy detector: one threshold for a whole recording. The paper's method uses it.

Behind a squelch, the level drops far between transmissions and never within one, so even a
20 ms dip is a boundary. On an open channel every pause reaches the noise, and short ones are
bridged.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from spkseg.options import option
from spkseg.segmentation.bursts import (
    FRAMES_PER_SECOND,
    BurstConfig,
    bridge,
    cut_long,
    is_pause,
    join_speech,
    runs_of,
)

# The level given to digital silence.
SILENCE_DB = -20
# Noise and tones vary by less than this; speech varies by more even at 0 dB SNR.
STEADY_DB = 4
# A codec can take one frame this far under the threshold.
GLITCH_DB = 4
# A squelch mutes the gaps by at least this much.
SQUELCH_DEPTH_DB = 30
# Bursts that are mostly shorter than this are syllables; longer, whole conversations.
TRANSMISSION_FRAMES = 100, 3000
# A carrier moves the noise by this much from its median over so many idle frames.
CARRIER_DB, BACKGROUND_FRAMES = 1.5, 1000
# Within 10 ms, polynomials of this degree follow everything below about 200 Hz.
HUM_DEGREE = 7


@dataclass(frozen=True)
class EnergyConfig:
    squelch: str = option(
        "auto", "energy detector: whether gaps are muted", choices=("auto", "true", "false")
    )
    speech_margin: float = option(4.0, "the same, no squelch: least swing of speech", "DB", low=0)
    speech_range: float = option(30.0, "the same, no squelch: range under the peaks", "DB", low=1)


def frame_levels(chunks: Iterable[np.ndarray], rate: int) -> np.ndarray:
    """The level of every 10 ms in dB, without DC and hum."""
    size = rate // FRAMES_PER_SECOND
    slow = np.linalg.qr(np.vander(np.linspace(-1, 1, size), HUM_DEGREE + 1))[0].astype(np.float32)
    powers, rest = [np.zeros(0, np.float32)], np.zeros(0, np.float32)
    for chunk in chunks:
        chunk = np.concatenate([rest, chunk])
        whole = len(chunk) - len(chunk) % size
        frames, rest = chunk[:whole].reshape(-1, size), chunk[whole:].copy()
        frames -= frames @ slow @ slow.T
        powers.append(np.einsum("ij,ij->i", frames, frames) / size)
    return 10 * np.log10(np.concatenate(powers) + 10 ** (SILENCE_DB / 10))


def find_bursts(
    levels: np.ndarray, config: EnergyConfig, limits: BurstConfig
) -> tuple[np.ndarray, bool]:
    """Rows of first and stop frame, and whether the recording has a squelch."""
    if len(levels) < limits.min_duration * FRAMES_PER_SECOND:
        return np.zeros((0, 2), np.int64), False
    bursts = _squelch_bursts(levels)
    squelched = {"true": True, "false": False}.get(config.squelch)
    if squelched is None:
        squelched = _are_transmissions(bursts, levels)
    if squelched:
        bursts = _join_weak(bursts, levels, limits)
    else:
        bursts = _open_channel_bursts(levels, config, limits)
    return tidy_bursts(bursts, levels, limits), squelched


def tidy_bursts(bursts: np.ndarray, levels: np.ndarray, limits: BurstConfig) -> np.ndarray:
    """Drop clicks and steady noise, and cut bursts that are too long at a quiet frame."""
    shortest = limits.min_duration * FRAMES_PER_SECOND
    kept = [(a, b) for a, b in bursts if b - a >= shortest and spread(levels[a:b]) >= STEADY_DB]
    return cut_long(kept, levels, limits)


def spread(levels: np.ndarray) -> float:
    """The range from the first decile to the last."""
    ordered = np.sort(levels)
    return float(ordered[-1 - len(ordered) // 10] - ordered[len(ordered) // 10])


def _squelch_threshold(levels: np.ndarray) -> float:
    """A level in the first valley, below the speech, of how often each level is crossed.

    Speech crosses high levels at every syllable and background noise crosses low ones at random.
    Levels between are crossed once for each transmission.
    """
    steps = (levels - SILENCE_DB).clip(0).astype(np.int16) + 1
    before, size = np.concatenate([[0], steps[:-1]], dtype=np.int16), int(steps.max()) + 1
    low, high = (np.bincount(ends[steps > before], minlength=size) for ends in (before, steps))
    # A steady background has few crossings, but many frames.
    cost = (np.cumsum(low - high) + np.bincount(steps) / 20)[:0:-1]
    below_speech = np.flatnonzero(cost < np.maximum.accumulate(cost) / 3)
    if not len(below_speech):
        return SILENCE_DB
    cost = cost[below_speech[0] :]
    cost = cost[: np.argmax(np.append(cost > 2 * np.minimum.accumulate(cost) + 2, True))]
    top, bottom = np.flatnonzero(cost <= 1.2 * cost.min() + 1)[[0, -1]]
    return float(SILENCE_DB + size - 1 - below_speech[0] - min((top + bottom) / 2, top + 10))


def _squelch_bursts(levels: np.ndarray) -> np.ndarray:
    threshold = _squelch_threshold(levels)
    bursts = runs_of(levels >= threshold)
    # A 20 ms gap holds one whole frame, which is deep. A shallow one is a glitch of the codec.
    stops, starts = bursts[:-1, 1], bursts[1:, 0]
    return bridge(bursts, (starts - stops == 1) & (levels[stops] > threshold - GLITCH_DB))


def _are_transmissions(bursts: np.ndarray, levels: np.ndarray) -> bool:
    """Whether the bursts are as long as transmissions, with gaps as deep as a squelch makes."""
    lengths = np.sort(bursts[:, 1] - bursts[:, 0])
    if not 0 < lengths.sum() < len(levels):
        return False
    typical = lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 2)]
    edges = np.concatenate([[0], bursts.ravel(), [len(levels)]]).reshape(-1, 2)
    gaps = [levels[first:stop].min() for first, stop in edges if stop > first]
    peaks = [levels[first:stop].max() for first, stop in bursts if stop - first >= typical]
    is_deep = np.median(peaks) - np.median(gaps) >= SQUELCH_DEPTH_DB
    return bool(is_deep and TRANSMISSION_FRAMES[0] <= typical <= TRANSMISSION_FRAMES[1])


def _join_weak(bursts: np.ndarray, levels: np.ndarray, limits: BurstConfig) -> np.ndarray:
    """The pauses of a talker who is barely above the background look like gaps. Bridge them."""
    if len(bursts) < 2:
        return bursts
    edges = bursts.ravel()[:-1]
    peaks, depths = (
        np.maximum.reduceat(levels, edges)[::2],
        np.minimum.reduceat(levels, edges)[1::2],
    )
    is_weak = np.maximum(peaks[:-1], peaks[1:]) < depths + SQUELCH_DEPTH_DB
    return bridge(bursts, is_weak & is_pause(bursts, limits))


def _open_channel_bursts(
    levels: np.ndarray, config: EnergyConfig, limits: BurstConfig
) -> np.ndarray:
    """Speech is what varies. Steady noise is not, even if a receiver's gain makes it loud."""
    from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

    smooth = uniform_filter1d(levels, 3)
    window = 2 * round(limits.max_pause * FRAMES_PER_SECOND / 2) + 1
    swing = maximum_filter1d(smooth, window) - minimum_filter1d(smooth, window)
    varies = ~maximum_filter1d(swing < config.speech_margin, window)
    if not varies.any():
        return runs_of(varies)
    audible = smooth > np.percentile(smooth[varies], 95) - config.speech_range
    return join_speech(_with_carriers(varies & audible, levels), len(levels), limits)


def _with_carriers(speech: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Runs of speech, widened while the noise is not that of the idle channel.

    A carrier moves the noise up or down, so it shows even while its talker is silent.
    """
    from scipy.ndimage import maximum_filter1d, uniform_filter1d

    is_near = maximum_filter1d(speech, 2 * FRAMES_PER_SECOND + 1)
    if is_near.all():
        return runs_of(speech)
    idle, steady = np.flatnonzero(~is_near), uniform_filter1d(levels, 15)
    parts = np.array_split(idle, 1 + len(idle) // BACKGROUND_FRAMES)
    times, background = zip(*((p.mean(), np.median(steady[p])) for p in parts), strict=True)
    moved = np.abs(steady - np.interp(np.arange(len(levels)), times, background))
    runs, heard = runs_of(speech | (is_near & (moved > CARRIER_DB))), np.r_[0, np.cumsum(speech)]
    return runs[heard[runs[:, 1]] > heard[runs[:, 0]]]
