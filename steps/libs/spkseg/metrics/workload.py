"""How busy a frequency is: occupancy, transmissions, pilots, and the time to a reply."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf, nan
from statistics import fmean, median
from typing import NamedTuple

from spkseg.turns import PILOT, ROLES, Said, Turn

# A turn of the other role that starts within so many seconds is a reply.
REPLY_SECONDS = 5.0


class Place(NamedTuple):
    """A recording on an `axis` of time. `seconds` is how long its frequency was listened to.

    `is_timed` says that `start` is by a clock, and not from laying recordings end to end.
    """

    pool: str
    axis: str
    start: float
    seconds: float
    is_timed: bool


class Tally:
    """All by role: seconds of speech, the turns' lengths, the replies' delays, and who spoke."""

    def __init__(self, listened: float = 0.0) -> None:
        self.listened, self.speech = listened, defaultdict[str, float](float)
        self.lengths, self.delays = (
            defaultdict[str, list[float]](list),
            defaultdict[str, list[float]](list),
        )
        self.speakers = defaultdict[str, set[tuple[str, str]]](set)

    def count(self, turn: Turn | Said, pool: str, delay: float) -> None:
        self.lengths[turn.role].append(turn.end - turn.start)
        self.speakers[turn.role].add((pool, turn.speaker))
        if delay <= REPLY_SECONDS:
            self.delays[turn.role].append(delay)

    def use(self, role: str = "") -> dict[str, float]:
        """Of one role, or of all."""
        roles, prefix = [role] if role else [*{**self.speech, **self.lengths}], role and f"{role}_"
        seconds = sum(self.speech[own] for own in roles)
        lengths = [length for own in roles for length in self.lengths[own]]
        return {
            f"{prefix}busy_%": round(100 * seconds / self.listened, 2) if self.listened else nan,
            f"{prefix}turns": len(lengths),
            f"{prefix}mean_s": round(fmean(lengths), 2) if lengths else nan,
        }

    def reply(self, role: str) -> float:
        return round(median(self.delays[role]), 2) if self.delays[role] else nan

    def row(self, has_roles: bool) -> dict[str, float]:
        row = {"hours": round(self.listened / 3600, 4), **self.use()}
        if not has_roles:
            return row | {"speakers": sum(map(len, self.speakers.values()))}
        for role in ROLES:
            row |= self.use(role) | {f"{role}_reply_s": self.reply(role)}
        return row | {"pilots": len(self.speakers[PILOT])}


def in_order(
    turns: Sequence[Turn | Said], places: Mapping[str, Place]
) -> Iterator[tuple[Turn | Said, float, float]]:
    """Each turn, where it starts to add to the time in use, and its delay if it follows a call."""
    last: Turn | Said | None = None
    for turn in sorted(turns, key=lambda t: (*places[t.recording][:3], t.recording, t.start)):
        gap, place = inf, places[turn.recording]
        if last and last.recording == turn.recording:
            gap = turn.start - last.end
        elif last and place.is_timed and places[last.recording][:2] == place[:2]:
            gap = max(place.start - places[last.recording].start + turn.start - last.end, 0)
        is_reply = last is not None and {last.role, turn.role} == set(ROLES)
        yield turn, min(turn.start - min(gap, 0), turn.end), max(gap, 0) if is_reply else inf
        last = turn if not last or gap + turn.end - turn.start > 0 else last


def by_period(
    turns: Sequence[Turn | Said], places: Mapping[str, Place], period: float
) -> dict[tuple[str, int], Tally]:
    """By axis and number of the period. A turn counts where it starts; its time is shared out."""
    tallies = defaultdict[tuple[str, int], Tally](Tally)

    def parts(place: Place, start: float, end: float) -> Iterator[tuple[Tally, float]]:
        start, end = place.start + start, place.start + end
        for number in range(int(start // period), int(-(-end // period))):
            seconds = min(end, (number + 1) * period) - max(start, number * period)
            yield tallies[place.axis, number], seconds

    for place in places.values():
        for tally, seconds in parts(place, 0, place.seconds):
            tally.listened += seconds
    for turn, first, delay in in_order(turns, places):
        place = places[turn.recording]
        tallies[place.axis, int((place.start + turn.start) // period)].count(
            turn, place.pool, delay
        )
        for tally, seconds in parts(place, first, turn.end):
            tally.speech[turn.role] += seconds
    return dict(sorted(tallies.items()))


def tally_into(
    tally_of: Callable[[Turn | Said], Tally],
    turns: Sequence[Turn | Said],
    places: Mapping[str, Place],
) -> None:
    for turn, first, delay in in_order(turns, places):
        (tally := tally_of(turn)).count(turn, places[turn.recording].pool, delay)
        tally.speech[turn.role] += turn.end - first
