"""The flight of every turn, from the callsigns in all of them, their voices and their timing.

Exchanges are merged into threads by Bayesian agglomerative clustering (Heller and Ghahramani,
2005): by the odds from speakers and times, and by how much likelier their words are with one
callsign than with two. Each thread's callsign is then chosen from all its words.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache

import numpy as np
from scipy.special import logsumexp, softmax

from spkseg.models.gaussian import sum_by
from spkseg.transcription.callsigns import REGISTERED, Callsign, Mention
from spkseg.turns import CONTROLLER, Turn

# How a flight's number comes out, if it does: right, with one error, or without one or more of
# its first or last characters.
EXACT, ONE_ERROR, PART, SHORT_PART = 0.6, 0.3, 0.1, 0.04
# A mention counts by this power of its share of the texts.
SHARE_POWER = 1.5
# How much likelier a number is to be a callsign at an end of the turn, and before "heavy"; and
# with the flight's own operator, or with another's.
AT_END, INSIDE, HEAVY, OWN_OPERATOR, OTHER_OPERATOR = 3.0, 0.1, 5.0, 30.0, 0.3
# The share of numbers of 1 to 5 characters among flights, and among other numbers in the text.
FLIGHT_LENGTHS = np.array([0.01, 0.07, 0.3, 0.61, 0.01])
OTHER_LENGTHS = np.array([0.4, 0.35, 0.17, 0.07, 0.01])
# Other numbers, such as headings, end in zero this much more often than in another digit.
ROUND = 5.0
# The share of flights that a user's list lacks.
UNLISTED = 0.1
# The odds that a number which was heard once is wrong: alone, and after an operator.
MISHEARD, MISHEARD_NAMED = 1.2, 0.5
# A reply comes within so many seconds.
REPLY_SECONDS = 3.0
# The log odds that two exchanges are of one flight: with one pilot's voice, with two, and with a
# controller alone; and their fall for each second between them.
SAME_VOICE, OTHER_VOICE, NO_VOICE, ODDS_PER_SECOND = 5.0, -3.5, -1.0, 1 / 300
# A callsign with a lower probability, or log likelihood ratio from words, is not given.
SURE, LEAST_EVIDENCE = 0.5, 1.0
# So many turns are decided at once, with so many on either side.
BLOCK_TURNS, CONTEXT_TURNS = 400, 100


def find_flights(
    turns: Sequence[Turn],
    clock: np.ndarray,
    mentions: Sequence[Mapping[Mention, float]],
    listed: Collection[Callsign],
) -> list[str]:
    """Each turn's callsign, or "". `clock` holds their starts, on one axis for all recordings.

    `mentions` has the share of each turn's texts that hold each mention.
    """
    found = []
    for first in range(0, len(turns), BLOCK_TURNS):
        own = slice(max(first - CONTEXT_TURNS, 0), first + BLOCK_TURNS + CONTEXT_TURNS)
        flights = _decide(turns[own], clock[own], mentions[own], listed)
        found += flights[first - own.start :][:BLOCK_TURNS]
    return found


def _decide(
    turns: Sequence[Turn],
    clock: np.ndarray,
    mentions: Sequence[Mapping[Mention, float]],
    listed: Collection[Callsign],
) -> list[str]:
    flights = _candidates({m.callsign for own in mentions for m in own}, listed)
    if not flights:
        return [""] * len(turns)
    words, misheard = np.ones((len(turns), len(flights))), np.zeros((len(turns), len(flights)))
    for t, own in enumerate(mentions):
        for mention, share in own.items():
            ratios = share**SHARE_POWER * np.array(
                [_ratio(mention, turns[t].role, f) for f in flights]
            )
            words[t] += ratios
            is_named = str(mention.callsign)[0].isalpha()
            misheard[t] += ratios * (MISHEARD_NAMED if is_named else MISHEARD)
    unlisted = np.array([_chance(f, FLIGHT_LENGTHS) for f in flights]) * (UNLISTED if listed else 1)
    prior = unlisted + np.array([flight in listed for flight in flights]) / max(len(listed), 1)
    unheard = max(1 - prior.sum(), UNLISTED)

    def joint(evidence: np.ndarray) -> np.ndarray:
        """For threads by flights, and last for any flight whose number was never heard right."""
        others = np.log(unheard + evidence[:, -1:])
        return np.hstack([evidence[:, :-1] + np.log(prior), others])

    exchange = _exchanges(turns, clock)
    evidence = sum_by(exchange, np.column_stack([np.log(words), misheard @ unlisted]))
    odds = _voice_odds(turns, clock, exchange)
    thread = _threads(evidence, odds, lambda own: logsumexp(joint(own), axis=1))
    evidence = sum_by(thread, evidence)[thread[exchange]]
    # A short list makes its flights likely, but only words may name one.
    belief = softmax(joint(evidence), axis=1)[:, :-1] * (evidence[:, :-1] > LEAST_EVIDENCE)
    # Two operators with one number do not make that number doubtful.
    number = np.unique([flight.number for flight in flights], return_inverse=True)[1]
    best, of_number = belief.argmax(axis=1), sum_by(number, belief.T)
    return [str(flights[k]) * bool(of_number[number[k], t] > SURE) for t, k in enumerate(best)]


def _exchanges(turns: Sequence[Turn], clock: np.ndarray) -> np.ndarray:
    """A number for each turn. A call goes with its reply or, failing that, with what it answers."""
    is_pilot = np.array([turn.role != CONTROLLER for turn in turns])
    gaps = np.diff(clock) - [turn.end - turn.start for turn in turns[:-1]]
    is_quick = np.r_[False, (gaps < REPLY_SECONDS) & (is_pilot[1:] != is_pilot[:-1]), False]
    is_reply = is_quick[:-1] & is_pilot
    is_answer = is_quick[:-1] & ~is_pilot & ~is_quick[1:] & ~np.r_[False, is_reply[:-1]]
    return np.cumsum(~(is_reply | is_answer)) - 1


def _voice_odds(turns: Sequence[Turn], clock: np.ndarray, exchange: np.ndarray) -> np.ndarray:
    pilot, start = np.full(exchange[-1] + 1, "", object), np.zeros(exchange[-1] + 1)
    for turn, time, own in zip(turns, clock, exchange, strict=True):
        pilot[own], start[own] = turn.speaker * (turn.role != CONTROLLER) or pilot[own], time
    is_heard = pilot != ""
    by_voice = np.where(pilot == pilot[:, None], SAME_VOICE, OTHER_VOICE)
    odds = np.where(is_heard & is_heard[:, None], by_voice, NO_VOICE)
    return odds - ODDS_PER_SECOND * np.abs(start - start[:, None])


def _threads(
    evidence: np.ndarray, odds: np.ndarray, marginal: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Each exchange's thread. `marginal` gives the log likelihood of rows of summed evidence."""
    n, evidence, odds = len(odds), evidence.copy(), odds.copy()
    thread, size, alone = np.arange(n), np.ones(n), marginal(evidence)
    np.fill_diagonal(odds, -np.inf)
    by_words = np.array([marginal(row + evidence) for row in evidence]) - alone - alone[:, None]
    while (gains := odds + by_words).max() > 0:
        a, b = divmod(int(gains.argmax()), n)
        odds[a] = odds[:, a] = (size[a] * odds[a] + size[b] * odds[b]) / (size[a] + size[b])
        odds[b] = odds[:, b] = -np.inf
        thread[thread == b], size[a], evidence[a] = a, size[a] + size[b], evidence[a] + evidence[b]
        alone[a] = marginal(evidence[[a]])[0]
        by_words[a] = by_words[:, a] = marginal(evidence[a] + evidence) - alone - alone[a]
    return thread


def _candidates(heard: Collection[Callsign], listed: Collection[Callsign]) -> list[Callsign]:
    """Listed flights that are like one that was heard, and those heard at their fullest."""
    full = {c for c in listed if any(_likeness(h.number, c) for h in heard)}
    full |= {c for c in heard if c.operator and not any(_shortens(c, f) for f in full | {*heard})}
    bare = {c for c in heard if not c.operator and len(c.number) > 1}
    return sorted(full | {c for c in bare if not any(_shortens(c, f) for f in full)})


def _shortens(short: Callsign, full: Callsign) -> bool:
    """Whether it is the other without its operator, or the end of its registration."""
    if short == full or short.operator not in ("", full.operator):
        return False
    may_be_cut = full.operator == REGISTERED and len(short.number) >= 3
    return full.number == short.number or (may_be_cut and full.number.endswith(short.number))


def _ratio(mention: Mention, role: str, flight: Callsign) -> float:
    """How much likelier the mention is in a turn of this flight than in another's."""
    heard = mention.callsign
    if not (likeness := _likeness(heard.number, flight)):
        return 0.0
    ratio = likeness / _chance(heard, OTHER_LENGTHS)
    ratio /= ROUND if heard.number.endswith("0") else 1
    is_at_end = mention.opens or (mention.closes and role != CONTROLLER)
    ratio *= (AT_END if is_at_end else INSIDE) * HEAVY**mention.is_heavy
    if heard.operator:
        ratio *= OWN_OPERATOR if heard.operator == flight.operator else OTHER_OPERATOR
    return ratio


def _chance(callsign: Callsign, lengths: np.ndarray) -> float:
    size = min(len(callsign.number), len(lengths))
    size = (
        min(size, 4) if callsign.operator == REGISTERED or not callsign.number.isdigit() else size
    )
    return lengths[size - 1] * 0.1 ** len(callsign.number)


@lru_cache(1 << 16)
def _likeness(heard: str, flight: Callsign) -> float:
    """The chance that the flight's number is heard as this."""
    number = flight.number
    if heard == number or _shortens(Callsign("", heard), flight):
        return EXACT
    if len(heard) >= 2 and (number.startswith(heard) or number.endswith(heard)):
        return PART if len(heard) == len(number) - 1 else SHORT_PART
    if len(number) < 3:
        return 0.0
    # One error changes, drops or adds a character.
    cuts, own_cuts = (
        [word[:k] + word[k + 1 :] for k in range(len(word))] for word in (heard, number)
    )
    if heard in own_cuts:
        return ONE_ERROR / 3 / len(number)
    is_changed = len(heard) == len(number) and sum(map(str.__ne__, heard, number)) == 1
    return ONE_ERROR / 3 / (9 * len(number)) * (is_changed or number in cuts)
