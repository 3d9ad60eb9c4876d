"""A user's corrections: they steer the roles of a run, and stand in its turns as they were given.

A run's data directory has them in `reco2labels`: start, end and label of each, on one line.
"""

from collections.abc import Iterable, Sequence

from spkseg.diarization.transmissions import Transmission
from spkseg.errors import SpksegError
from spkseg.io.kaldi.datadir import DataDir
from spkseg.turns import CONTROLLER, PILOT, ROLES, SPEAKER, Span, Turn, role_of

TABLE = "reco2labels"
# What a correction leaves of a turn is dropped if it is shorter than this, in seconds.
SHORTEST_REST = 0.25


def as_row(spans: Iterable[Span]) -> str:
    return " ".join(f"{span.start:.3f} {span.end:.3f} {span.label}" for span in spans)


def corrections_of(data: DataDir, recording: str) -> list[Span]:
    words = data.tables.get(TABLE, {}).get(recording, "").split()
    rows = zip(words[::3], words[1::3], words[2::3], strict=True)
    try:
        return [Span(recording, float(start), float(end), label) for start, end, label in rows]
    except ValueError:
        raise SpksegError(f"{TABLE}: '{recording}' needs times and labels, in threes") from None


def _shared(a: Transmission | Turn, b: Span) -> float:
    return min(a.end, b.end) - max(a.start, b.start)


def with_told_roles(segments: Sequence[Transmission], data: DataDir) -> Sequence[Transmission]:
    """A segment is told the role of a correction that covers most of it."""
    if TABLE not in data.tables:
        return segments
    spans = {name: corrections_of(data, name) for name in {s.recording for s in segments}}

    def told(s: Transmission) -> int:
        roles = [
            role_of(c.label) for c in spans[s.recording] if 2 * _shared(s, c) > s.end - s.start
        ]
        return (CONTROLLER in roles) - (PILOT in roles)

    return [segment._replace(told=told(segment)) for segment in segments]


def with_corrections(turns: Sequence[Turn], corrections: Sequence[Span]) -> list[Turn]:
    """For one recording. A bare role keeps the speaker if that has the role, or else has none."""
    fixed = []
    for span in corrections:
        role, speaker = role_of(span.label) or SPEAKER, span.label
        if speaker in (*ROLES, SPEAKER):
            alike = [turn for turn in turns if turn.role == role and _shared(turn, span) > 0]
            speaker = max(alike, key=lambda turn: _shared(turn, span)).speaker if alike else ""
        fixed.append(Turn(*span[:3], role, speaker, 1.0))
        touched = [turn for turn in turns if _shared(turn, span) > 0]
        rests = [t._replace(end=span.start) for t in touched]
        rests += [t._replace(start=span.end) for t in touched]
        turns = [turn for turn in turns if _shared(turn, span) <= 0]
        turns += [rest for rest in rests if rest.end - rest.start >= SHORTEST_REST]
    return sorted([*turns, *fixed])
