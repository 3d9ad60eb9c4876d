"""Telling pilots apart: the alignment of phrases, the cues, and the grouping."""

import numpy as np
import pytest

from spkseg.diarization.config import Knowledge
from spkseg.diarization.flights import exchange_cues, flight_odds, group_flights
from spkseg.diarization.phrases import EVEN_COSINE, WARP_COST, _best_alignments
from spkseg.diarization.transmissions import Labelling, Transmission
from spkseg.pipeline.diarize.settings import DEFAULT


def best_path(gains, i, j):
    """The best alignment that ends at these steps, by trying every path."""
    if min(i, j) < 0:
        return 0
    warped = max(best_path(gains, i - 1, j), best_path(gains, i, j - 1))
    straight = best_path(gains, i - 1, j - 1) + gains[i, j]
    return max(straight, warped + gains[i, j] / 2 - WARP_COST, 0)


def test_alignments_equal_a_search_of_all_paths():
    cosines = np.random.default_rng(0).uniform(-0.5, 1, (5, 4, 19)).astype(np.float32)
    expected = [
        max(best_path(pair - EVEN_COSINE, *end) for end in np.ndindex(5, 4))
        for pair in cosines.transpose(2, 0, 1)
    ]
    assert _best_alignments(cosines) == pytest.approx(expected, abs=1e-5)


def exchanges(flights, seed):
    """Calls that start with the flight's phrase, at a random pace, and replies that do not."""
    random, turns = np.random.default_rng(seed), []
    phrases = random.normal(size=(max(flights) + 1, 14, 40))
    for number, flight in enumerate(flights):
        call, reply = random.normal(size=(2, 30, 40))
        call[:14] = phrases[flight]
        for start, sounds in (20 * number, call), (20 * number + 3, reply):
            frames = sounds.repeat(random.integers(6, 11, 30), axis=0)
            frames = np.float32(random.normal(frames, 0.5))
            turns.append(Transmission("a", start, start + 2.5, frames, frames[:, 0] > 0))
    return turns, np.arange(len(turns)) % 2 == 0


def grouped(turns, is_controller, known):
    odds = flight_odds(exchange_cues(turns, is_controller), [np.zeros((len(turns) // 2, 1))])
    n = len(turns)
    first = Labelling(turns, 1 - is_controller, is_controller, np.ones(n), np.zeros((n, n)))
    return group_flights(first, odds, known, 0).speaker


@pytest.mark.parametrize("seed", range(3))
def test_the_controllers_callsigns_alone_group_the_replies(seed):
    flights = np.random.default_rng(seed).permutation(np.arange(24) % 6)
    speaker = grouped(*exchanges(flights, seed), Knowledge())
    assert not speaker[::2].any()
    assert np.array_equal(speaker[1::2] == speaker[1::2, None], flights == flights[:, None])


@pytest.mark.parametrize(("fewest", "most", "found"), [(1, 4, 4), (9, None, 9), (3, 20, 7)])
def test_a_given_count_is_kept(fewest, most, found):
    speaker = grouped(*exchanges(np.arange(24) % 6, 0), Knowledge(fewest, most))
    assert len(set(speaker)) == found


def test_an_embedding_ignores_the_gain_and_takes_any_length():
    turns, _ = exchanges([0], 0)
    cepstra = turns[0].cepstra
    louder = cepstra + np.float32(20) * (np.arange(40) == 0)
    first, second, *short = DEFAULT.speaker_model.embed([cepstra, louder, cepstra[:1], cepstra[:3]])
    assert first == pytest.approx(second, abs=1e-3) and np.isfinite(short).all()
