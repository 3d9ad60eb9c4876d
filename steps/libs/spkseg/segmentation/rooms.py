"""Speech in a room, where breath and rustling are as loud as a talker but have no pitch."""

import numpy as np

from spkseg.segmentation.bursts import (
    FRAMES_PER_SECOND,
    HANGOVER_FRAMES,
    BurstConfig,
    bridge,
    cut_long,
    is_pause,
    runs_of,
)
from spkseg.segmentation.transmissions import Evidence

# The network's log odds of speech: in a vowel of at least so many frames, and anywhere else.
VOWEL_ODDS, VOWEL_FRAMES, SURE_ODDS = 1.0, 4, 4.5
# Talk goes on over pauses of so many frames, and has so many frames of vowels.
TALK_PAUSE_FRAMES, LEAST_VOWELS = 120, 22
# Within talk, silence lies this far under the loudest of so many frames around it.
SILENCE_DB, NEARBY_FRAMES = 46, 301
MARGIN_FRAMES = 4


def find_speech(evidence: Evidence, vowels: np.ndarray, config: BurstConfig) -> np.ndarray:
    """Rows of first and stop frame. `vowels` are such rows, wherever there is a pitch."""
    from scipy.ndimage import maximum_filter1d

    active, _, level = evidence
    is_vowel, is_talk = np.zeros((2, len(active)), bool)
    for first, stop in vowels[vowels[:, 1] - vowels[:, 0] >= VOWEL_FRAMES]:
        is_vowel[first:stop] = active[first:stop] > VOWEL_ODDS
    runs = runs_of(is_vowel | (active > SURE_ODDS))
    for first, stop in bridge(runs, runs[1:, 0] - runs[:-1, 1] < TALK_PAUSE_FRAMES):
        if is_vowel[first:stop].sum() >= LEAST_VOWELS:
            is_talk[max(first - HANGOVER_FRAMES, 0) : stop + HANGOVER_FRAMES] = True
    runs = runs_of(is_talk & (level > maximum_filter1d(level, NEARBY_FRAMES) - SILENCE_DB))
    bursts = bridge(runs, is_pause(runs, config))
    bursts = bursts[bursts[:, 1] - bursts[:, 0] >= config.min_duration * FRAMES_PER_SECOND / 2]
    wider = (bursts + np.array([-MARGIN_FRAMES, MARGIN_FRAMES])).clip(0, len(active))
    return cut_long(wider, level, config)
