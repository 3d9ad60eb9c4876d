"""A user's lists: the flights that are about, and what operators are called."""

import csv
import re
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.io.store.text import Line, read_lines

_CALLSIGN = re.compile(r"[A-Z]{3}\d[A-Z\d]{0,4}|N\d[A-Z\d]{0,4}|[A-Z]{5}")
_COLUMNS = ("callsign", "flight", "ident")


def read_callsigns(path: Path) -> set[str]:
    """In ICAO form, one on a line or in a table's column named callsign, flight or ident."""
    found, column = set(), 0
    for line in read_lines(path):
        cells = [re.sub(r"[\s-]", "", cell).upper() for cell in _cells(line)]
        if named := [name.upper() for name in _COLUMNS if name.upper() in cells]:
            column = cells.index(named[0])
        elif callsign := "".join(cells[column : column + 1]):
            if not _CALLSIGN.fullmatch(callsign):
                raise line.error(f"'{callsign}' is not in ICAO form, as UAL1234 and N123AB are")
            found.add(callsign)
    if not found:
        raise SpksegError(f"{path}: no callsigns")
    return found


def read_telephony(path: Path) -> dict[str, str]:
    """From each name to its code, from lines such as `BAW speedbird`."""
    names = {}
    for line in read_lines(path):
        row = re.fullmatch(r'"?([A-Za-z]{3})["\s,;]+([^\W\d_][^\d,;"]*)[\s,;"]*', line.text)
        if not row:
            raise line.error("expected an ICAO code and what it is called, as in 'BAW speedbird'")
        names[re.sub(r"\W", "", row[2].lower())] = row[1].upper()
    return names


def _cells(line: Line) -> list[str]:
    try:
        return next(csv.reader([re.sub(r"[;\t]", ",", line.text)]))
    except csv.Error as error:
        raise line.error(str(error)) from None
