"""Resegmentation, on Gaussian talkers whose boundaries are known."""

import numpy as np
import pytest

from spkseg.diarization.resegment import ResegmentConfig, resegment
from spkseg.diarization.transmissions import Labelling, Transmission


def starts_after(last_burst, seed):
    """Ten clips of two talkers, then one of pieces (label, frames by talker): its turns' starts."""
    random = np.random.default_rng(seed)
    voices, turns, labels = random.normal(0, 0.7, (2, 30)), [], []
    clips = [[(n % 2, [(n % 2, 300)])] for n in range(10)] + [last_burst]
    for clip, pieces in enumerate(clips):
        at = 0.0
        for label, talkers in pieces:
            means = np.concatenate([np.tile(voices[k], (frames, 1)) for k, frames in talkers])
            x = np.float32(random.normal(means))
            turns.append(Transmission(str(clip), at, at + len(x) / 100, x, np.ones(len(x), bool)))
            labels.append(label)
            at = turns[-1].end
    n = len(turns)
    labelling = Labelling(turns, np.array(labels), np.zeros(n, bool), np.ones(n), np.zeros((n, n)))
    return [turn.start for turn in resegment(labelling, 0.01, 0.7, ResegmentConfig())[0][10:]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("last_burst", "starts"),
    [
        ([(0, [(0, 250), (1, 150)])], [0, 2.5]),
        ([(0, [(0, 200), (1, 50)]), (1, [(1, 150)])], [0, 2]),
        ([(0, [(0, 200)]), (2, [(0, 100)])], [0]),
    ],
    ids=["added", "moved", "removed although the piece has a label of its own"],
)
def test_boundaries_go_where_the_talker_changes(last_burst, starts, seed):
    assert starts_after(last_burst, seed) == pytest.approx(starts, abs=0.05)
