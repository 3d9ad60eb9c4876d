"""`turns.tsv` and `transcript.tsv`, and text that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from spkseg.io.audio.recordings import as_id
from spkseg.io.labels.names import tidy_label
from spkseg.io.store.atomic import atomic_write
from spkseg.io.store.text import read_lines, speller, write_lines
from spkseg.turns import ROLE_LABELS, Said, Turn

TIME = "time"
_ACTIVE_STARTS = ("=", "+", "-", "@", '"', "'")


def as_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate or unquote."""
    return f"'{text}" if text.startswith(_ACTIVE_STARTS) else text


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_ACTIVE_STARTS) else cell


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """NaN is an empty cell, and text stays text."""
    with atomic_write(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([list(rows[0])] if rows else [])
        for row in rows:
            cells = (as_cell(v) if isinstance(v, str) else v for v in row.values())
            writer.writerow("" if cell != cell else cell for cell in cells)


def clock_time(start: datetime | None, seconds: float) -> str:
    """So many seconds into a recording, in ISO 8601; empty if its start is not known."""
    if start is None:
        return ""
    time = start + timedelta(seconds=round(seconds, 3), microseconds=500)  # isoformat rounds down
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def turn_row(turn: Turn | Said, *more: str) -> str:
    numbers = f"{turn.start:.3f}\t{turn.end:.3f}", f"{turn.confidence:.4f}"
    cells = turn.recording, numbers[0], turn.role, turn.speaker, numbers[1], *turn[6:], *more
    return "\t".join(map(as_cell, cells))


def write_turns(
    path: Path,
    turns: Iterable[Turn | Said],
    columns: Sequence[str] = Turn._fields,
    starts: Mapping[str, datetime] | None = None,
) -> None:
    """With `starts` for any recordings, a last column gives the clock time."""
    if starts:
        columns = [*columns, TIME]
        rows = (turn_row(t, clock_time(starts.get(t.recording), t.start)) for t in turns)
    else:
        rows = (turn_row(turn) for turn in turns)
    write_lines(path, ["\t".join(columns), *rows])


def read_turns(path: Path, in_file_order: bool = False) -> list[Turn]:
    turns = [turn for turn, _ in _rows(path)]
    return turns if in_file_order else sorted(turns)


def read_transcript(path: Path) -> list[Said]:
    return sorted(
        Said(*turn, row.get("callsign", "").upper(), " ".join(row.get("text", "").split()))
        for turn, row in _rows(path)
    )


def _rows(path: Path) -> Iterator[tuple[Turn, dict[str, str]]]:
    """Also as a spreadsheet saves it again: with quotation marks, or with other columns too."""
    header, spell = list(Said._fields), speller()
    for line in read_lines(path):
        try:
            cells = [from_cell(c.strip()) for c in next(csv.reader([line.text], csv.excel_tab))]
        except csv.Error as error:
            raise line.error(str(error)) from None
        if set(Turn._fields) <= {cell.lower() for cell in cells}:
            header = [cell.lower() for cell in cells]
            continue
        row = dict(zip(header, cells, strict=False))
        if not all(row.get(name) for name in Turn._fields):
            raise line.error(f"expected {', '.join(Turn._fields)}, with tabs between them")
        if (role := tidy_label(row["role"]).lower()) not in ROLE_LABELS:
            raise line.error(f"the role must be one of {', '.join(ROLE_LABELS)}, not '{role}'")
        start, end = (line.seconds_from(row[name], name) for name in ("start", "end"))
        confidence = line.number_from(row["confidence"], "confidence")
        speaker = spell(as_id(row["speaker"]))
        yield Turn(spell(row["recording"]), start, end, role, speaker, confidence), row
