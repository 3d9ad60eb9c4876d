"""Labelled stretches of time, as every layer passes them around."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

CONTROLLER = "controller"
PILOT = "pilot"
ROLES = (CONTROLLER, PILOT)
# The role of everyone in a dialog that has no roles.
SPEAKER = "speaker"
# Labels of a reference that are not scored.
UNKNOWN = "unknown"
MIXED = "mixed"
UNSCORED = (UNKNOWN, MIXED)
# All that a table's column of roles may hold.
ROLE_LABELS = (*ROLES, SPEAKER, *UNSCORED)


class Span(NamedTuple):
    """One row of an RTTM or label file."""

    recording: str
    start: float
    end: float
    label: str


class Turn(NamedTuple):
    """One row of `turns.tsv`. `confidence` is the probability that the role is right."""

    recording: str
    start: float
    end: float
    role: str
    speaker: str
    confidence: float


class Said(NamedTuple):
    """One row of `transcript.tsv`. `callsign` and `text` are empty where they are not known."""

    recording: str
    start: float
    end: float
    role: str
    speaker: str
    confidence: float
    callsign: str
    text: str


class TurnDistances(NamedTuple):
    """The distances between turns that were clustered together, for display."""

    turns: Sequence[Turn]
    matrix: np.ndarray
    measure: str
    linkage: str


def spans_of(turns: Iterable[Turn], field: str) -> list[Span]:
    """Turns labelled by their `role` or their `speaker`."""
    return [Span(*turn[:3], getattr(turn, field)) for turn in turns]


def by_recording(spans: Iterable[Span]) -> dict[str, list[Span]]:
    """A recording without spans gives an empty list."""
    grouped = defaultdict(list)
    for span in sorted(spans):
        grouped[span.recording].append(span)
    return grouped


@lru_cache(4096)
def role_of(label: str) -> str | None:
    """The role in a label such as `Controller`, `pilot12` or `pilot_DAL5`, if it names one."""
    return next((role for role in ROLES if label.lower().startswith(role)), None)


def numbering(turns: Iterable[Turn]) -> Callable[[str], str]:
    """Gives labels for a role, with numbers above those of `turns`."""
    last = Counter[str]()
    for label in {turn.speaker for turn in turns}:
        if found := re.fullmatch(r"([a-z]+)(\d{1,9})", label):
            last[found[1]] = max(last[found[1]], int(found[2]))

    def new_label(role: str) -> str:
        last[role] += 1
        return f"{role}{last[role]}"

    return new_label
