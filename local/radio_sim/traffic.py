"""Who transmits when."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from spkseg.turns import CONTROLLER, PILOT

# From the 1991 paper: the controller's share of the transmissions, and the medians in seconds.
CONTROLLER_SHARE = 220 / 423
MEDIAN = {"C": 2.8, "P": 2.1}
LOG_SPREAD = {"C": 0.55, "P": 0.5}
SHORTEST, LONGEST = 0.5, 15.0
SHORTEST_GAP = 0.02
QUICK_START_SHARE = 0.35
PILOTS_ON_FREQUENCY = 5
MEAN_EXCHANGES = 5
SCANNER_HOLD = 0.6

# An exchange is a run of transmissions between the controller (C) and one pilot (P).
USUAL = {"CP": 62, "PCP": 12, "C": 8, "CPC": 6, "PC": 5, "CPCP": 5, "P": 2}
IRREGULAR = {"CP": 25, "C": 21, "P": 17, "PC": 12, "CCP": 7, "CPP": 7, "CC": 6, "PP": 5}


class Call(NamedTuple):
    """One transmission. `talker` starts with the role."""

    start: float
    end: float
    talker: str


@dataclass(frozen=True)
class Traffic:
    transmissions: int = 423
    # The share of each controller on duty. Each has pilots of their own.
    positions: tuple[float, ...] = (1.0,)
    shifts: int = 1
    scanner: bool = False
    exchanges: Mapping[str, int] = field(default_factory=USUAL.copy)
    median_pause: float = 4.0
    late_reply_share: float = 0.03
    reply_gaps: bool = True
    squelch: bool = True
    repeat_voices: bool = False
    # Radios that are alike and unsteady, and callsigns.
    is_realistic: bool = False


VARIANTS = {
    "standard": Traffic(),
    "two_controllers": Traffic(positions=(0.6, 0.4)),
    "scanner": Traffic(positions=(0.4, 0.3, 0.2, 0.1), scanner=True),
    "shift_change": Traffic(shifts=2),
    "no_squelch": Traffic(squelch=False),
    "no_gap": Traffic(reply_gaps=False),
    "irregular": Traffic(exchanges=IRREGULAR, late_reply_share=0.3),
    "day": Traffic(transmissions=12000, shifts=6, median_pause=6.35, repeat_voices=True),
    "realistic": Traffic(transmissions=270, is_realistic=True),
}


def plan_session(traffic: Traffic, rng: np.random.Generator) -> list[Call]:
    """Transmissions in order of time. Talkers of each role are numbered as they first appear."""
    if traffic.scanner:
        frequencies = [
            _frequency(Traffic(2 * traffic.transmissions, median_pause=3 / share), f"-{n}", rng)
            for n, share in enumerate(traffic.positions)
        ]
        calls = _scan(frequencies)[: traffic.transmissions]
    else:
        calls = _frequency(traffic, "", rng)
    numbers = {CONTROLLER: count(1), PILOT: count(1)}
    names = {}
    for talker in dict.fromkeys(call.talker for call in calls):
        role = talker.partition("-")[0]
        names[talker] = f"{role}{next(numbers[role])}"
    return [Call(round(start, 3), round(end, 3), names[talker]) for start, end, talker in calls]


def reply_gap(rng: np.random.Generator) -> float:
    """Real read-backs have quartiles near 0.2, 0.35 and 0.55 s, and some come after 20 ms."""
    return max(SHORTEST_GAP, rng.gamma(1.8, 0.23))


def pause(median: float, rng: np.random.Generator) -> float:
    return SHORTEST + median * rng.lognormal()


def _frequency(traffic: Traffic, suffix: str, rng: np.random.Generator) -> list[Call]:
    from_controller = round(CONTROLLER_SHARE * traffic.transmissions)
    quota = Counter(C=from_controller, P=traffic.transmissions - from_controller)
    durations = {role: _durations(role, quota[role], rng) for role in quota}
    exchanges = _exchanges(traffic.exchanges, quota, rng)
    reliefs = (np.arange(1, traffic.shifts) + rng.uniform(-0.3, 0.3)) / traffic.shifts
    pilots = [_pilots(rng) for _ in traffic.positions]
    calls: list[Call] = []
    for index, exchange in enumerate(exchanges):
        position = rng.choice(len(pilots), p=traffic.positions)
        shift = np.searchsorted(reliefs, index / len(exchanges))
        talkers = {
            "C": f"{CONTROLLER}-{position}-{shift}{suffix}",
            "P": f"{PILOT}-{position}-{next(pilots[position])}{suffix}",
        }
        for place, role in enumerate(exchange):
            last = calls[-1] if calls else Call(0, 0, talkers[role])
            again = last.talker == talkers[role]
            if place:
                quick = rng.random() >= traffic.late_reply_share
            else:  # a talker with more to say at once would have kept the key down
                quick = not again and rng.random() < QUICK_START_SHARE
            gap = reply_gap(rng) * traffic.reply_gaps if quick else pause(traffic.median_pause, rng)
            start = last.end + gap
            calls.append(Call(start, start + next(durations[role]), talkers[role]))
    return calls


def _durations(role: str, number: int, rng: np.random.Generator) -> Iterator[float]:
    """Log-normal quantiles in random order, so that every session has the paper's medians."""
    normal = np.array([NormalDist().inv_cdf((n + 0.5) / number) for n in range(number)])
    seconds = (MEDIAN[role] * np.exp(LOG_SPREAD[role] * normal)).clip(SHORTEST, LONGEST)
    return iter(rng.permutation(seconds).tolist())


def _exchanges(weights: Mapping[str, int], quota: Counter, rng: np.random.Generator) -> list[str]:
    """Exchanges that use up the quota of each role; what is left over goes unanswered."""
    shares = np.array(list(weights.values())) / sum(weights.values())
    exchanges = []
    while Counter(exchange := str(rng.choice(list(weights), p=shares))) <= quota:
        exchanges.append(exchange)
        quota = quota - Counter(exchange)
    return rng.permutation([*exchanges, *quota.elements()]).tolist()


def _pilots(rng: np.random.Generator) -> Iterator[int]:
    """The pilot of each exchange. A few are on frequency; one who leaves makes room for another."""
    arrivals = ([pilot] * (1 + rng.poisson(MEAN_EXCHANGES - 1)) for pilot in count())
    present = [next(arrivals) for _ in range(PILOTS_ON_FREQUENCY)]
    while True:
        slot = rng.integers(PILOTS_ON_FREQUENCY)
        yield present[slot].pop()
        present[slot] = present[slot] or next(arrivals)


def _scan(frequencies: list[list[Call]]) -> list[Call]:
    """What a scanner hears: it waits briefly for a reply, then joins any call, even one begun."""
    queues = [deque(calls) for calls in frequencies]
    heard: list[Call] = []
    tuned, now = 0, 0.0
    while any(queues):
        start, frequency = min(
            (max(queue[0].start, now + (n != tuned) * SCANNER_HOLD), n)
            for n, queue in enumerate(queues)
            if queue
        )
        call = queues[frequency].popleft()
        if call.end - start >= SHORTEST:
            heard.append(call._replace(start=start))
            tuned, now = frequency, call.end
    return heard
