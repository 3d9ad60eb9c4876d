"""`turns.tsv`, and text that is safe to open in a spreadsheet."""

from collections.abc import Iterable
from pathlib import Path

from spkseg.io.store.text import read_lines, write_lines
from spkseg.turns import Turn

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
    turns = []
    for line in read_lines(path):
        words = line.fields(" ".join(Turn._fields), len(Turn._fields))
        if tuple(word.lower() for word in words) != Turn._fields:
            start, end = line.seconds_from(words[1], "start"), line.seconds_from(words[2], "end")
            confidence = line.number_from(words[5], "confidence")
            recording, role, speaker = from_cell(words[0]), words[3].lower(), from_cell(words[4])
            turns.append(Turn(recording, start, end, role, speaker, confidence))
    return turns if in_file_order else sorted(turns)
