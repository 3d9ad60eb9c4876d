"""Error tables, for the terminal and as CSV and Markdown."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from math import nan
from pathlib import Path
from typing import Any, NamedTuple

from spkseg.io.labels.turn_table import write_csv
from spkseg.io.store.owned import owned_files
from spkseg.io.store.text import write_lines
from spkseg.metrics.der import DerTimes
from spkseg.metrics.roles import Verdict
from spkseg.pipeline.runs.score import Scores
from spkseg.turns import CONTROLLER, PILOT

TOTAL = "(total)"
# The duration classes of the 1991 paper, with the last left open.
DURATION_EDGES = (1, 2, 3, 4)
DURATION_NAMES = ("0-1 s", "1-2 s", "2-3 s", "3-4 s", "over 4 s")
PRINTED_ROWS = 60


class Table(NamedTuple):
    """The first column names the rows."""

    name: str
    caption: str
    rows: Sequence[Mapping[str, Any]]


def error_tables(scores: Scores) -> list[Table]:
    return [*(_role_tables(scores) if scores.verdicts else ()), _der_table(scores)]


def format_tables(tables: list[Table]) -> str:
    return "\n\n".join(f"{caption}\n{_aligned(rows)}" for _, caption, rows in tables)


def save_tables(folder: Path, tables: list[Table]) -> None:
    with owned_files(folder) as staging:
        write_tables(staging, tables)


def write_tables(folder: Path, tables: list[Table]) -> None:
    from tabulate import tabulate

    for name, caption, rows in tables:
        write_csv(folder / f"{name}.csv", rows)
        cells = [
            [as_markdown(key), *map(_shown, rest)] for key, *rest in (r.values() for r in rows)
        ]
        table = tabulate(cells, list(rows[0]), "pipe", disable_numparse=True)
        write_lines(folder / f"{name}.md", [caption, "", table])


def as_markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", lambda found: f"&#{ord(found[0])};", text)


def _shown(value: object) -> str:
    return f"{value:.2f}".replace("nan", "-") if isinstance(value, float) else str(value)


def _aligned(rows: Sequence[Mapping[str, Any]]) -> str:
    """A heading may have several lines."""
    header = zip_longest(*(name.split("\n")[::-1] for name in rows[0]), fillvalue="")
    cells: list[Sequence[str]] = [[_shown(value) for value in row.values()] for row in rows]
    if len(rows) > PRINTED_ROWS:
        cells[PRINTED_ROWS - 1 : -1] = [["..."] * len(rows[0])]
    cells = [*[*header][::-1], *cells]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.rjust, line, widths)) for line in cells)


def _percent(part: float, whole: float) -> float:
    return round(100 * part / whole, 2) if whole else nan


def _role_counts(verdicts: Sequence[Verdict]) -> dict[str, float]:
    wrong = [verdict.said for verdict in verdicts if not verdict.correct]
    return {
        "transmissions": len(verdicts),
        "controller_as_pilot": wrong.count(PILOT),
        "pilot_as_controller": wrong.count(CONTROLLER),
        "missed_or_split": wrong.count(None),
        "errors": len(wrong),
        "errors_%": _percent(len(wrong), len(verdicts)),
    }


def _role_tables(scores: Scores) -> list[Table]:
    by_recording: dict[str, list[Verdict]] = defaultdict(list)
    by_duration: dict[str, list[Verdict]] = {name: [] for name in DURATION_NAMES}
    for verdict in scores.verdicts:
        recording, start, end, _ = verdict.span
        duration = DURATION_NAMES[bisect_right(DURATION_EDGES, round(end - start, 3))]
        by_recording[recording].append(verdict)
        by_duration[duration].append(verdict)

    def row(title: str, names: Sequence[str]) -> dict[str, Any]:
        stray, spoken, oracle = (
            sum(table.get(name, 0) for name in names)
            for table in (scores.stray, scores.reference_seconds, scores.best_cut_errors)
        )
        return {
            "recording": title,
            **_role_counts([verdict for name in names for verdict in by_recording[name]]),
            "false_alarm_%": _percent(stray, spoken),
            **({"oracle_cut_errors": oracle} if scores.best_cut_errors else {}),
        }

    caption = "Role errors. A transmission is right if its role alone covers two thirds of it."
    if scores.best_cut_errors:
        caption += "\noracle_cut_errors chooses the cut with the reference: a bound, not a result."
    names = list(scores.times)
    recordings = [*(row(name, [name]) for name in names), row(TOTAL, names)]
    by_duration[TOTAL] = scores.verdicts
    durations = [{"duration": name, **_role_counts(found)} for name, found in by_duration.items()]
    return [
        Table("roles", caption, recordings),
        Table("roles_by_duration", "Role errors by duration.", durations),
    ]


def _der_table(scores: Scores) -> Table:
    def row(name: str, times: DerTimes) -> dict[str, Any]:
        errors = {**times._asdict(), "DER": sum(times[1:])}
        scored = errors.pop("scored")
        shares = {f"{part}_%": _percent(seconds, scored) for part, seconds in errors.items()}
        return {"recording": name, "scored_s": round(scored, 2), **shares}

    caption = (
        f"Diarization error. Collar {scores.config.collar:g} s on each side; overlap is "
        f"{'not ' * scores.config.skip_overlap}scored; "
        f"{'within the UEM' if scores.used_uem else 'whole recordings'}."
    )
    return Table(
        "der", caption, [row(*item) for item in [*scores.times.items(), (TOTAL, scores.total)]]
    )
