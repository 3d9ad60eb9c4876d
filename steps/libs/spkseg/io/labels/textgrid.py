"""Praat TextGrids, in the long and the short text form."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from spkseg.errors import SpksegError
from spkseg.io.labels.table import LabelRow, joint_label, read_unicode, tidy_label
from spkseg.io.store.text import Line, write_lines
from spkseg.turns import Span, role_of

# Both forms are the same strings, numbers and flags. All else, such as `xmin =`, is comment.
_TOKEN = re.compile(r'("(?:[^"]|"")*+"|[-+.\d][^\s"]*+|<\w+>)|![^\n]*|\[[^\]\[\n]*\]|[^\s"=\[]+')
_LABEL_TIER = re.compile(r"(speaker|label|role)s?( \(\d+\))?", re.IGNORECASE)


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
        raise row.line.error("the role tier has no interval with the times of this one")
    return rows


def write_textgrid(path: Path, spans: Sequence[Span], duration: float) -> None:
    """The long form, with one tier, `speaker`. Turns that overlap go to further tiers."""
    duration = max([duration, 0.001, *(span.end for span in spans)])
    tiers: list[list[tuple[float, float, str]]] = [[(0.0, 0.0, "")]]
    for _, start, end, label in sorted(spans):
        free = next((tier for tier in tiers if tier[-1][1] <= start), None)
        if free is None:
            tiers.append(free := [(0.0, 0.0, "")])
        free += [(free[-1][1], start, ""), (start, end, label)]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += [
        "xmin = 0",
        f"xmax = {duration}",
        "tiers? <exists>",
        f"size = {len(tiers)}",
        "item []:",
    ]
    for number, tier in enumerate(tiers, 1):
        name = f"speaker ({number})" if number > 1 else "speaker"
        intervals = [row for row in [*tier, (tier[-1][1], duration, "")] if row[1] > row[0]]
        lines += [
            f"    item [{number}]:",
            '        class = "IntervalTier"',
            f'        name = "{name}"',
            "        xmin = 0",
            f"        xmax = {duration}",
            f"        intervals: size = {len(intervals)}",
        ]
        for index, (start, end, label) in enumerate(intervals, 1):
            text = label.replace('"', '""')
            lines += [
                f"        intervals [{index}]:",
                f"            xmin = {start}",
                f"            xmax = {end}",
                f'            text = "{text}"',
            ]
    write_lines(path, lines)


def _is_role_tier(tier: Tier) -> bool:
    return tier.name.lower() in ("role", "roles")


def _holds_roles(tier: Tier) -> bool:
    return 2 * sum(role_of(row.label) is not None for row in tier.intervals) > len(tier.intervals)


def _tokens(path: Path) -> Iterator[Line]:
    text = read_unicode(path)
    number, position = 1, 0
    for match in _TOKEN.finditer(text):
        if match[1]:
            number += text.count("\n", position, match.start())
            position = match.start()
            yield Line(path, number, match[1])
    raise SpksegError(f"{path}:{number}: the TextGrid ends too early")


def _interval_tiers(path: Path) -> Iterator[Tier]:
    tokens = _tokens(path)

    def string() -> str:
        token = next(tokens)
        if not token.text.startswith('"'):
            raise token.error(f"expected text in quotation marks, found {token.text[:40]}")
        return token.text[1:-1].replace('""', '"').strip()

    def number(what: str) -> float:
        token = next(tokens)
        return token.number_from(token.text[:40], what)

    if not string().startswith("ooTextFile") or string() != "TextGrid":
        raise SpksegError(f"{path}:1: not a TextGrid; in Praat, use Save as text file")
    number("xmin"), number("xmax")
    if next(tokens).text != "<exists>":
        return
    for _ in range(int(number("the number of tiers"))):
        kind, tier = string(), Tier(string(), [])
        number("xmin"), number("xmax")
        for _ in range(int(number("the number of intervals"))):
            if kind != "IntervalTier":
                number("the time"), string()
                continue
            first, last, text = next(tokens), next(tokens), string()
            if text:
                times = first.seconds_from(first.text, "xmin"), last.seconds_from(last.text, "xmax")
                tier.intervals.append(LabelRow(first, "", *times, text))
        yield tier
