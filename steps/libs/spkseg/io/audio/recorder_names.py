"""What a recorder says in a file's name: which frequency, and when."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from spkseg.errors import SpksegError

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
# trunk-recorder: talkgroup, seconds since 1970, then a frequency that changes from call to call.
_TRUNKED = re.compile(r"(\d+)-(\d{10}(?:\.\d{1,3})?)_\d+.*")
# RTLSDR-Airband, SDRTrunk, Gqrx, SDR# and ATCO2: the year first, with or without separators.
_YEAR_FIRST = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)[-_T ]?"
    r"(\d\d)(?:[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d(?:\.\d{1,6}(?!\d))?))?)?(?!\d)"
)
_LIVE_ATC = re.compile(rf"({'|'.join(_MONTHS)})-(\d\d)-(\d{{4}})-(\d\d)(\d\d)Z", re.IGNORECASE)
# SDRTrunk adds the radio that spoke, and a version where two calls start in one second.
_OF_ONE_CALL = re.compile(r"_FROM_.*|_V\d+$")


class RecorderName(NamedTuple):
    """`frequency` is what all files of one frequency or talkgroup have in their names.

    `time` has a zone only if the name gives one.
    """

    frequency: str
    time: datetime

    @property
    def start(self) -> float:
        return seconds_of(self.time)


def seconds_of(time: datetime) -> float:
    """Since 1970. A time without a zone is on a recorder's own clock, which counts as UTC."""
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


@lru_cache(1 << 16)
def parse_name(stem: str) -> RecorderName | None:
    """None if the name holds no time."""
    if found := _TRUNKED.fullmatch(stem):
        return RecorderName(found[1], datetime.fromtimestamp(float(found[2]), UTC))
    if found := _YEAR_FIRST.search(stem):
        year, _, month, day, hour, minute, second = found.groups("0")
    elif found := _LIVE_ATC.search(stem):
        name, day, year, hour, minute = found.groups()
        month, second = str(_MONTHS.index(name.lower()) + 1), "0"
    else:
        return None
    try:
        zone = UTC if "Z" in stem[found.end() - 1 : found.end() + 1].upper() else None
        start = datetime(int(year), int(month), int(day), int(hour), int(minute), tzinfo=zone)
    except ValueError:  # digits that only look like a time
        return None
    rest = _OF_ONE_CALL.sub("", stem[: found.start()] + stem[found.end() :])
    return RecorderName(rest.strip("-_ "), start + timedelta(seconds=float(second)))


def parse_time(text: str, place: str) -> datetime:
    with suppress(ValueError):
        if 1900 <= (time := datetime.fromisoformat(text.strip().upper())).year < 3000:
            return time
    raise SpksegError(f"{place}: '{text}' is not a time like 2021-10-01T14:30:00Z")
