"""Praat TextGrids, in the long and the short text form, through praatio."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from spkseg.errors import SpksegError
from spkseg.io.labels.names import LabelRow, joint_label, tidy_label
from spkseg.io.store.text import Line, read_unicode, write_lines
from spkseg.turns import Span, role_of

_LABEL_TIER = re.compile(r"(speaker|label|role)s?( \(\d+\))?", re.IGNORECASE)
# The counts that a file declares: of its tiers, and then of the intervals or points of each.
_COUNT = re.compile(r'(?:<exists>|"(?:Interval|Text)Tier"\s+(?:.*\n){3})\D*(\d{1,9})')
_NEGATIVE_TIME = re.compile(r"xmin ?= ?-[0.]*[1-9]")


class Tier(NamedTuple):
    name: str
    intervals: list[LabelRow]


def read_textgrid(path: Path) -> list[LabelRow]:
    """Labels are the texts of tiers named speaker, label or role, or of the only tier.

    Where there is no such tier, each tier is a speaker and its texts are what was said.
    """
    tiers = [tier for tier in _interval_tiers(path) if tier.intervals]
    labelled = [tier for tier in tiers if _LABEL_TIER.fullmatch(tier.name)]
    labelled = labelled or [tier for tier in tiers if _holds_roles(tier)]
    if not labelled and (len(tiers) > 1 or any(role_of(tier.name) for tier in tiers)):
        return [row._replace(label=tidy_label(t.name)) for t in tiers for row in t.intervals]
    roles = [row for tier in labelled if _is_role_tier(tier) for row in tier.intervals]
    others = [
        row for tier in labelled or tiers if not _is_role_tier(tier) for row in tier.intervals
    ]
    if not roles or not others:
        return [row._replace(label=tidy_label(row.label)) for row in roles or others]
    speakers = {(row.start, row.end): row for row in others}
    rows = []
    for row in roles:
        speaker = speakers.pop((row.start, row.end), row._replace(label=""))
        rows.append(row._replace(label=joint_label(row.line, row.label, speaker.label)))
    for row in speakers.values():
        raise row.error("has no interval with the same times in the role tier")
    return rows


def write_textgrid(
    path: Path, spans: Sequence[Span], duration: float, texts: Sequence[Span] = ()
) -> None:
    """The long form, with the tiers `speaker` and `text`. What overlaps goes to further tiers."""
    from praatio.utilities.textgrid_io import getTextgridAsStr

    extent = {"xmin": 0, "xmax": max([duration, 0.001, *(span.end for span in spans)])}
    tiers = []
    for name, own in ("speaker", spans), ("text", texts):
        lanes: list[list[tuple[float, float, str]]] = [[]] if name == "speaker" else []
        for _, start, end, label in sorted(own):
            free = next((lane for lane in lanes if not lane or lane[-1][1] <= start), None)
            if free is None:
                lanes.append(free := [])
            free.append((start, end, label))
        tiers += [
            {"class": "IntervalTier", "name": f"{name} ({n})" if n > 1 else name, "entries": lane}
            for n, lane in enumerate(lanes, 1)
        ]
    grid = {"tiers": [tier | extent for tier in tiers], **extent}
    write_lines(path, [getTextgridAsStr(grid, "long_textgrid", includeBlankSpaces=True).rstrip()])


def _is_role_tier(tier: Tier) -> bool:
    return tier.name.lower() in ("role", "roles")


def _holds_roles(tier: Tier) -> bool:
    return 2 * sum(role_of(row.label) is not None for row in tier.intervals) > len(tier.intervals)


def _interval_tiers(path: Path) -> list[Tier]:
    """praatio stops quietly where a file is cut short, and drops minus signs: both are refused."""
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    text, line = read_unicode(path).strip() + "\n", Line(path, 0, "")
    refusal = SpksegError(f"{path}: not a whole TextGrid; in Praat, use Save as text file")
    if not text.startswith('File type = "ooTextFile'):
        raise refusal
    try:
        tiers = parseTextgridStr(text, includeEmptyIntervals=True)["tiers"]
    except (PraatioException, ValueError, IndexError):
        raise refusal from None
    if list(map(int, _COUNT.findall(text))) != [len(tiers), *(len(t["entries"]) for t in tiers)]:
        raise refusal
    if _NEGATIVE_TIME.search(text):
        raise line.error("the TextGrid has times before 0 s")

    def row(start: str, end: str, label: str) -> LabelRow:
        times = line.seconds_from(start, "xmin"), line.seconds_from(end, "xmax")
        return LabelRow(line, "", *times, label)

    return [
        Tier(tier["name"].strip(), [row(*entry) for entry in tier["entries"] if entry.label])
        for tier in tiers
        if tier["class"] == "IntervalTier"
    ]
