"""Which of a run's turns, or of corrected labels, are exported, and with what boundaries."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple

from spkseg.errors import SpksegError
from spkseg.io.kaldi.datadir import MAX_OVERSHOOT, DataDir
from spkseg.io.kaldi.rules import duration_of
from spkseg.io.labels.names import joint_label
from spkseg.io.labels.reading import read_marked_labels
from spkseg.io.labels.times import require_within
from spkseg.io.store.text import Line
from spkseg.options import option
from spkseg.turns import ROLES, Said, Span, role_of

log = logging.getLogger(__name__)

ALL = "all"


@dataclass(frozen=True)
class SelectionConfig:
    role: str = option(ALL, "whose turns to export", choices=(ALL, *ROLES))
    min_confidence: float = option(0.0, "of the role", "P", low=0, high=1)
    min_duration: float = option(0.0, "before padding", "SECONDS", low=0)
    max_duration: float = option(0.0, "the same; 0 for no limit", "SECONDS", low=0)
    pad: float = option(0.0, "on either side, up to the next turn", "SECONDS", low=0, high=60)

    def __post_init__(self) -> None:
        if 0 < self.max_duration < self.min_duration:
            raise SpksegError("min-duration is above max-duration")


class Chosen(NamedTuple):
    """A turn to export."""

    span: Span
    confidence: float
    callsign: str
    text: str


def labelled_turns(
    data: DataDir, said: Sequence[Said], own: Path, labels: Path | None
) -> list[Chosen]:
    """A turn of `labels` gets the words of ours. It is sure, unless it is marked as uncorrected."""
    if labels is None:
        line = Line(own, 0, "")
        spans = {Span(*t[:3], joint_label(line, t.role, t.speaker)): False for t in said}
    else:
        spans = read_marked_labels(labels, data.recordings, others="refuse")
    source, heard = labels or own, {span.recording for span in spans}
    if absent := data.recordings.keys() - heard:
        log.info("%s has no turn for %d recordings, such as '%s'", source, len(absent), min(absent))
    durations = {name: duration_of(data, name) for name in heard}
    if labels:
        require_within(labels, list(spans), durations)
    ours, turns = {turn[:3]: turn for turn in said}, []
    for span, is_corrected in spans.items():
        if span.end > (duration := durations[span.recording]) + MAX_OVERSHOOT:
            raise SpksegError(
                f"{source}: the turn at {span.start:g} s ends at {span.end:g} s, "
                f"but {span.recording} lasts {duration:g} s"
            )
        turn = ours.get((span.recording, round(span.start, 3), round(span.end, 3)))
        sure = turn.confidence if turn and not is_corrected else 1.0
        if span.start < (end := min(span.end, duration)):
            words = (turn.callsign, turn.text) if turn else ("", "")
            turns.append(Chosen(span._replace(end=end), sure, *words))
    return turns


def selected(turns: Sequence[Chosen], data: DataDir, config: SelectionConfig) -> Iterator[Chosen]:
    """`turns` are sorted. Padding stops short of any other turn, exported or not."""
    for name, group in groupby(turns, lambda turn: turn.span.recording):
        own = list(group)
        earliest = accumulate((turn.span.end for turn in own), max, initial=0.0)
        latest = [*(turn.span.start for turn in own[1:]), duration_of(data, name)]
        for turn, before, after in zip(own, earliest, latest, strict=False):
            _, start, end, label = turn.span
            seconds = round(end - start, 6)
            if (
                config.role in (ALL, role_of(label))
                and turn.confidence >= config.min_confidence
                and config.min_duration <= seconds <= (config.max_duration or seconds)
            ):
                start = min(start, round(max(start - config.pad, before), 6))
                end = max(end, round(min(end + config.pad, after), 6))
                yield turn._replace(span=Span(name, start, end, label))
