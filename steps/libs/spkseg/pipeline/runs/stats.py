"""The workload of a run's frequencies, by recording, hour, day or speaker."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import Any

from spkseg.io.kaldi.datadir import DataDir, natural_order
from spkseg.io.kaldi.rules import duration_of
from spkseg.io.labels.turn_table import clock_time
from spkseg.metrics.workload import Place, Tally, by_period, tally_into
from spkseg.turns import ROLES, Said, Turn

GROUPS = ("recording", "hour", "day", "speaker")
PERIODS = {"hour": 3600, "day": 86400}
# A pool of timed files that are mostly this short is from a recorder that listens between them,
# unless the next one comes over so many seconds later.
CLIP_SECONDS, LONGEST_LULL = 60, 3600
EPOCH, TIME_LENGTH = datetime(1970, 1, 1), len("1970-01-01T00:00:00.000")

Row = dict[str, Any]


class Workload:
    """Of the recordings that have a duration in `data`."""

    def __init__(self, data: DataDir, turns: Sequence[Turn | Said]) -> None:
        self._data, self._turns = data, turns
        self.has_roles = not turns or any(turn.role in ROLES for turn in turns)
        heard = {*data.tables.get("reco2dur", data.recordings), *(t.recording for t in turns)}
        self.seconds = {name: duration_of(data, name) for name in sorted(heard)}

    @cached_property
    def places(self) -> dict[str, Place]:
        """A timed recording's axis is its zone; any other's is its pool, laid end to end."""
        places, times = {}, self._data.start_times
        for pool, names in self._data.pools.items():
            elapsed, timed = 0.0, []
            for name in filter(self.seconds.__contains__, names):
                if time := times.get(name):
                    zone = clock_time(time, 0)[TIME_LENGTH:]
                    start = (time.replace(tzinfo=None) - EPOCH).total_seconds()
                    timed.append((start, name))
                    places[name] = Place(pool, zone, start, self.seconds[name], True)
                else:
                    places[name] = Place(pool, f"{pool} ", elapsed, self.seconds[name], False)
                    elapsed += self.seconds[name]
            if len(timed) > 1 and median(self.seconds[name] for _, name in timed) < CLIP_SECONDS:
                for (start, name), (later, _) in pairwise(sorted(timed)):
                    if self.seconds[name] < later - start <= LONGEST_LULL:
                        places[name] = places[name]._replace(seconds=later - start)
        return places

    def rows(self, by: str) -> list[Row]:
        if by == "speaker":
            return self._by_speaker()
        if by == "recording":
            tallies = {name: Tally(seconds) for name, seconds in self.seconds.items()}
            tally_into(lambda turn: tallies[turn.recording], self._turns, self.places)
        else:
            tallies = self._by_period(by)
        return [{by: name, **tally.row(self.has_roles)} for name, tally in tallies.items()]

    def over_time(
        self, lengths: Sequence[float], most: int
    ) -> tuple[float, bool, dict[int, Tally]]:
        """The shortest of `lengths` that gives at most so many periods, and those periods.

        They are by the clock if all recordings have one, which the bool says, or else end to end.
        """
        is_timed, places, elapsed = all(p.is_timed for p in self.places.values()), {}, 0.0
        for name, place in self.places.items():
            places[name] = place._replace(axis="", start=place.start if is_timed else elapsed)
            elapsed += place.seconds
        first = min((place.start for place in places.values()), default=0)
        last = max((place.start + place.seconds for place in places.values()), default=0)
        length = next((own for own in lengths if last - first <= most * own), lengths[-1])
        periods = by_period(self._turns, places, length)
        return length, is_timed, {number: tally for (_, number), tally in periods.items()}

    def _by_period(self, by: str) -> dict[str, Tally]:
        tallies, is_mixed = {}, len({p.axis for p in self.places.values() if p.is_timed}) > 1
        for (axis, number), tally in by_period(self._turns, self.places, PERIODS[by]).items():
            time = (EPOCH + timedelta(seconds=number * PERIODS[by])).isoformat(timespec="minutes")
            if axis.endswith(" "):
                tallies[f"{axis}+{number} {by[0]}"] = tally
            else:
                tallies[time + axis if by == "hour" else time[:10] + axis * is_mixed] = tally
        return tallies

    def _by_speaker(self) -> list[Row]:
        listened, tallies = defaultdict[str, float](float), dict[tuple[str, str, str], Tally]()
        for place in self.places.values():
            listened[place.pool] += place.seconds

        def tally_of(turn: Turn | Said) -> Tally:
            key = (pool := self.places[turn.recording].pool), turn.speaker, turn.role
            return tallies.get(key) or tallies.setdefault(key, Tally(listened[pool]))

        tally_into(tally_of, self._turns, self.places)
        return [
            {"speaker": speaker, "recording": pool, "role": role, **tally.use()}
            | {"talk_s": round(tally.speech[role], 2)}
            | ({"reply_s": tally.reply(role)} if self.has_roles else {})
            for (pool, speaker, role), tally in sorted(
                tallies.items(), key=lambda item: (item[0][0], natural_order(item[0][1]))
            )
        ]
