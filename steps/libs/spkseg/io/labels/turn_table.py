"""`turns.tsv`, and text that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from pathlib import Path

from spkseg.io.audio.recordings import as_id
from spkseg.io.labels.names import tidy_label
from spkseg.io.store.text import read_lines, speller, write_lines
from spkseg.turns import ROLE_LABELS, Turn

_ACTIVE_STARTS = ("=", "+", "-", "@", '"', "'")


def as_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate or unquote."""
    return f"'{text}" if text.startswith(_ACTIVE_STARTS) else text


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_ACTIVE_STARTS) else cell


def write_turns(path: Path, turns: Iterable[Turn]) -> None:
    rows = (
        f"{as_cell(t.recording)}\t{t.start:.3f}\t{t.end:.3f}\t{t.role}\t{as_cell(t.speaker)}"
        f"\t{t.confidence:.4f}"
        for t in turns
    )
    write_lines(path, ["\t".join(Turn._fields), *rows])


def read_turns(path: Path, in_file_order: bool = False) -> list[Turn]:
    """Also as a spreadsheet saves it again: with quotation marks, or with other columns too."""
    turns, header, spell = [], list(Turn._fields), speller()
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
        turns.append(Turn(spell(row["recording"]), start, end, role, speaker, confidence))
    return turns if in_file_order else sorted(turns)
