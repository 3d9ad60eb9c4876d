"""RTTM and UEM files."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from spkseg.io.labels.names import LabelRow
from spkseg.io.store.text import composed, read_lines, speller, write_lines
from spkseg.turns import Span

RECORD_TYPES = {
    *("SPEAKER", "SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX"),
    *("NON-SPEECH", "FILLER", "EDIT", "IP", "SU", "CB", "A/P"),
}


def read_rttm(path: Path, record: str = "SPEAKER") -> list[Span]:
    """The records of one type, sorted, without those of zero length."""
    return sorted(Span(*row[1:5]) for row in rttm_rows(path, record))


def rttm_rows(
    path: Path, record: str = "SPEAKER", label_of: Callable[[str], str] = composed
) -> Iterator[LabelRow]:
    spell = speller()
    for line in read_lines(path):
        kind = line.text.split(maxsplit=1)[0]
        if kind.upper() not in RECORD_TYPES:
            raise line.error(f"'{kind[:40]}' is not an RTTM record type such as SPEAKER")
        if kind.upper() == record:
            words = line.fields(f"{record} recording 1 start duration <NA> <NA> label <NA>", 8, 10)
            start = line.seconds_from(words[3], "start")
            duration = line.seconds_from(words[4], "duration")
            if duration and (end := round(start + duration, 6)) > start:
                yield LabelRow(line, spell(words[1]), start, end, label_of(words[7]))


def rttm_row(span: Span) -> str:
    recording, start, end, label = span
    return f"SPEAKER {recording} 1 {start:.3f} {end - start:.3f} <NA> <NA> {label} <NA> <NA>"


def write_rttm(path: Path, spans: Iterable[Span]) -> None:
    write_lines(path, map(rttm_row, spans))


def read_uem(
    path: Path, find_id: Callable[[str], str] = str
) -> dict[str, list[tuple[float, float]]]:
    """The stretches to score in each recording."""
    regions: dict[str, list[tuple[float, float]]] = {}
    for line in read_lines(path):
        recording, _, first, last = line.fields("recording channel start end", 4)
        start, end = line.seconds_from(first, "start"), line.seconds_from(last, "end")
        if end < start:
            raise line.error(f"the region ends at {last}, before its start at {first}")
        regions.setdefault(find_id(recording), []).append((start, end))
    return {recording: sorted(regions[recording]) for recording in sorted(regions)}
