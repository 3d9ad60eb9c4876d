"""Which flight each labelled transmission belongs to, and how many a system gets wrong."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spkseg.io.store.text import read_lines
from spkseg.metrics.assignment import best_assignment
from spkseg.turns import ROLES


class FlightRow(NamedTuple):
    start: float
    end: float
    role: str
    flight: str


def read_flights(path: Path) -> list[FlightRow]:
    """The rows that have a role and a flight, after a header."""
    rows = []
    for line in list(read_lines(path))[1:]:
        start, end, role, *flight = line.fields("start end role [flight]", 3, 4)
        if flight and role.lower() in ROLES:
            times = line.seconds_from(start, "start"), line.seconds_from(end, "end")
            rows.append(FlightRow(*times, role.lower(), flight[0].upper()))
    return rows


def turns_at(rows: Sequence[FlightRow], times: np.ndarray) -> np.ndarray:
    """For each row, the turn that overlaps it most, or -1. `times` are rows of start and end."""
    starts, ends = np.array([row[:2] for row in rows]).T
    overlaps = np.minimum(ends[:, None], times[:, 1]) - np.maximum(starts[:, None], times[:, 0])
    return np.where(overlaps.max(axis=1) > 0, overlaps.argmax(axis=1), -1)


def wrong_speakers(flights: Sequence[str], speakers: np.ndarray) -> int:
    """Under the best one-to-one mapping, so splitting and merging both count. -1 is nobody."""
    flight, is_heard = np.unique(flights, return_inverse=True)[1], speakers >= 0
    counts = np.zeros((flight.max() + 1, max(speakers.max(), 0) + 1))
    np.add.at(counts, (flight[is_heard], speakers[is_heard]), 1)
    return len(flights) - int(counts[best_assignment(counts)].sum())
