"""Which pilot turns are one flight's: logistic regression on pairs, then average linkage.

A flight keeps its voice and transmitter, is called by its callsign and answers with it, and leaves
the frequency after some minutes.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spkseg.diarization.block import Timing, cepstra_of
from spkseg.diarization.clustering import Dendrogram, renumber
from spkseg.diarization.config import Knowledge
from spkseg.diarization.phrases import phrase_matches, phrase_steps
from spkseg.diarization.transmissions import Labelling, Transmission
from spkseg.models.vectors import unit

# A callsign fills this many steps at the start of a call, and lies within so many of a reply's end.
CALL_STEPS, REPLY_STEPS = 26, 50
# A match must beat the usual one by this much to say anything.
LEAST_MATCH = 0.5
# A turn is answered within this many seconds. After so many, a flight is as good as gone.
REPLY_SECONDS, GONE_SECONDS = 3.0, 900.0
# From local/fit_flights.py: the weights of `exchange_cues`, then that of our own embedding and of
# a pretrained one, if there is one.
WEIGHTS = {
    1: np.array([-4.81, -2.90, 1.47, 0.80, 2.01, 6.35]),
    2: np.array([-5.02, -2.76, 1.49, 0.60, 1.85, 4.37, 6.63]),
}
# Average linkage joins two clusters down to these mean log odds.
JOINING_ODDS = -1.9
# Where transmitters are steady and distinct, clustering by them alone agrees with the flights on
# more than this share of pairs. It then counts too, by these log odds for each unit above.
USUAL_AGREEMENT, AGREEMENT_WEIGHT = 0.5, 4.0


def exchange_cues(turns: Sequence[Transmission], is_controller: np.ndarray) -> np.ndarray:
    """Pilot turns by pilot turns by cues.

    The cues are a constant, the time between the turns, the match of the controller's callsigns
    and of their own, and whether one call of the controller lies between them.
    """
    timing, cepstra, pilots = Timing.of(turns), cepstra_of(turns), np.flatnonzero(~is_controller)
    apart = np.abs(timing.clock - timing.clock[:, None]) / GONE_SECONDS

    def matches(chosen: np.ndarray, steps: int, at_end: bool) -> np.ndarray:
        """Turns by turns, with a last row and column for no turn."""
        found = np.zeros((len(turns) + 1,) * 2)
        if len(chosen):
            own, pairs = [cepstra[k] for k in chosen], np.ix_(chosen, chosen)
            found[pairs] = phrase_matches(phrase_steps(own, steps, at_end), apart[pairs] < 1)
        return (found - LEAST_MATCH).clip(0)

    # A pilot's call is the one that it answers or, failing that, the one that answers it.
    is_quick = ~(timing.gaps > REPLY_SECONDS)
    answers = np.r_[False, is_controller[:-1] & is_quick][pilots]
    is_answered = np.r_[is_controller[1:] & is_quick, False][pilots]
    call = np.select([answers, is_answered], [pilots - 1, pilots + 1], -1)
    cues = [
        np.ones((len(pilots),) * 2),
        apart[np.ix_(pilots, pilots)].clip(max=1),
        matches(np.flatnonzero(is_controller), CALL_STEPS, False)[np.ix_(call, call)],
        matches(pilots, REPLY_STEPS, True)[np.ix_(pilots, pilots)],
        (call == call[:, None]) & (call >= 0),
    ]
    return np.dstack(cues)


def voice_similarity(embeddings: np.ndarray) -> np.ndarray:
    """Cosines about the mean, which is mostly the receiver's."""
    vectors = unit(embeddings)
    vectors = unit(vectors - vectors.mean(axis=0))
    return vectors @ vectors.T


def flight_odds(cues: np.ndarray, embeddings: Sequence[np.ndarray]) -> np.ndarray:
    """The log odds that two pilot turns are one flight's."""
    return np.dstack([cues, *map(voice_similarity, embeddings)]) @ WEIGHTS[len(embeddings)]


def _with_first_pass(odds: np.ndarray, speaker: np.ndarray) -> np.ndarray:
    flight = Dendrogram(odds).cut(JOINING_ODDS)
    first, second = (np.triu(labels == labels[:, None], 1) for labels in (speaker, flight))
    agreement = 2 * (first & second).sum() / max(first.sum() + second.sum(), 1)
    sign = np.where(speaker == speaker[:, None], 1, -1)
    return odds + sign * AGREEMENT_WEIGHT * max(agreement - USUAL_AGREEMENT, 0)


def group_flights(
    labelling: Labelling, odds: np.ndarray, known: Knowledge, threshold: float
) -> Labelling:
    """The labelling with a speaker for each flight. `threshold` adds to `JOINING_ODDS`."""
    pilots = ~labelling.is_controller
    odds = _with_first_pass(odds, labelling.speaker[pilots])
    tree = Dendrogram(odds)
    controllers = len(set(labelling.speaker[~pilots].tolist()))
    flight = tree.cut(JOINING_ODDS + threshold, max(known.fewest - controllers, 1))
    if known.most and controllers + flight.max() >= known.most:
        flight = tree.cut(-np.inf, max(known.most - controllers, 1))
    speaker, distances = labelling.speaker.copy(), labelling.distances.copy()
    speaker[pilots], distances[np.ix_(pilots, pilots)] = speaker.max() + 1 + flight, -odds
    return replace(labelling, speaker=renumber(speaker), distances=distances)
