"""Whether the times of labels can be seconds from the start of their recordings."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.io.labels.names import LabelRow
from spkseg.turns import UNSCORED, Span, by_recording

# Transmissions last about 3 s: 0.05 in minutes, and 75 or more in frames or any smaller unit.
SHORT_TURN = 0.4
LONG_TURN = 15.0
# Fewer turns than this may look like anything, so more evidence is asked of them.
ENOUGH_TURNS = 4
_REMEDY = "times must be in seconds from the start of the recording"


def require_within(source: Path, spans: Iterable[Span], durations: Mapping[str, float]) -> None:
    """Refuse labels that lie mostly past the end of their audio, or that are in minutes."""
    for name, turns in _scored(spans).items():
        if (duration := durations.get(name)) is None:
            continue
        inside = sum(min(turn.end, duration) - min(turn.start, duration) for turn in turns)
        if 2 * inside < sum(turn.end - turn.start for turn in turns):
            raise _misfit(source, turns, f"mostly outside it: {name} lasts {duration:g} s")
        _refuse_minutes(source, turns, duration)


def require_same_scale(
    source: Path, spans: Iterable[Span], system: Iterable[Span], uem_covers: bool
) -> None:
    """`require_within` where only a system's turns tell how long a recording is.

    A system that misses much speech ends early too, but its turns are fewer, not shorter.
    """
    answers = by_recording(system)
    for name, turns in _scored(spans).items():
        if not (found := answers[name]):
            continue
        end = _end(found)
        stretch = min(_end(turns) / end, _median_length(turns) / _median_length(found))
        is_whole = len(found) >= max(ENOUGH_TURNS, len(turns) / 2) and not uem_covers
        is_stretched = _median_length(turns) > LONG_TURN and stretch > (5 if is_whole else 50)
        # Most of the reference follows the system's turns, and most of those precede it.
        is_shifted = _middle(turns).start > end and _middle(found).end < turns[0].start
        is_clock_time = not uem_covers and turns[0].start > end + 3600
        if is_stretched or (is_whole and is_shifted) or is_clock_time:
            raise _misfit(source, turns, f"but the system's turns end at {end:g} s")
        _refuse_minutes(source, turns, end)


def refuse_regions_in_milliseconds(
    source: Path, regions: Mapping[str, Sequence[tuple[float, float]]], spans: Iterable[Span]
) -> None:
    """A region may well end far past the turns, but not if as milliseconds it ends among them."""
    for name, turns in _scored(spans).items():
        end = max((end for _, end in regions.get(name, ())), default=0)
        inside = sum(1000 * turn.start < end for turn in turns)
        if end > 20 * _end(turns) and ENOUGH_TURNS <= inside < len(turns):
            raise _misfit(source, turns, f"but its last region ends at {end:g} s")


def refuse_ends_as_durations(rows: Sequence[LabelRow]) -> None:
    """The rows of one recording overlap, yet would follow in turn if their lengths were ends."""
    pairs = list(pairwise(sorted(rows, key=lambda row: row.start)))
    telling = sum(a.start < a.end - a.start <= b.start + 1e-6 < a.end for a, b in pairs)
    if len(rows) >= ENOUGH_TURNS and 2 * telling > len(pairs):
        raise rows[-1].error("and most other turns have an end time where the duration belongs")


def _refuse_minutes(source: Path, turns: Sequence[Span], extent: float) -> None:
    length = _median_length(turns)
    shortest = SHORT_TURN if len(turns) >= ENOUGH_TURNS else SHORT_TURN / 3
    if length < shortest and 20 * _end(turns) < extent:
        raise _misfit(source, turns, f"of {extent:g} s, and typically last {length:.2g} s")


def _misfit(source: Path, turns: Sequence[Span], cause: str) -> SpksegError:
    return SpksegError(
        f"{source}: the turns of '{turns[0].recording}' run from {turns[0].start:g} to "
        f"{_end(turns):g} s, {cause}; {_REMEDY}"
    )


def _scored(spans: Iterable[Span]) -> dict[str, list[Span]]:
    return by_recording(span for span in spans if span.label not in UNSCORED)


def _middle(turns: Sequence[Span]) -> Span:
    return turns[len(turns) // 2]


def _end(turns: Sequence[Span]) -> float:
    return max(turn.end for turn in turns)


def _median_length(turns: Sequence[Span]) -> float:
    return sorted(turn.end - turn.start for turn in turns)[len(turns) // 2]
