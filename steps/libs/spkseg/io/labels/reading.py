"""References and corrected labels in any of their formats, from a file or a folder."""

import logging
import re
from collections.abc import Collection, Iterator
from pathlib import Path, PureWindowsPath
from typing import Literal
from urllib.parse import quote, unquote

from spkseg.errors import SpksegError
from spkseg.io.audio.recordings import as_id, find_files
from spkseg.io.labels.rttm import read_rttm
from spkseg.io.labels.table import LabelRow, NotLabelsError, read_label_table, tidy_label
from spkseg.io.labels.textgrid import read_textgrid
from spkseg.io.store.text import Line, read_lines
from spkseg.turns import UNSCORED, Span, role_of

log = logging.getLogger(__name__)

LABEL_SUFFIXES = (".rttm", ".textgrid", ".txt", ".csv", ".tsv", ".lab")
_RTTM_RECORD = re.compile(rb"^\W*(SPEAKER|SPKR-INFO)\s+\S+\s+\S+\s+(<NA>|[\d.]+)\s", re.I | re.M)


def read_labels(
    path: Path,
    recordings: Collection[str] = (),
    others: Literal["drop", "keep", "refuse"] = "drop",
) -> list[Span]:
    """Sorted spans of some length, each labelled with one word that has its role in lower case.

    A file that names no recording is about the one with its stem or, if it is the only file,
    the only one of `recordings`. `others` says what becomes of rows about any further recording.
    """
    known = set(recordings)
    files = find_files(path, LABEL_SUFFIXES) if path.is_dir() else [path]
    if not files:
        raise SpksegError(f"{path}: no label files ({' '.join(LABEL_SUFFIXES)})")
    only = min(known) if len(known) == len(files) == 1 else None
    spans: set[Span] = set()
    sources: dict[str, Line] = {}
    for file in files:
        own = next((name for name in _ids_for_file(file) if name in known), only)
        try:
            rows = list(_read_rows(file))
        except NotLabelsError as error:
            if own or len(files) == 1:
                raise
            log.warning("%s; passed over", error)
            continue
        _warn_of_missing_roles(rows)
        ids = {name: _id_for_cell(name, known) for name in {row.recording for row in rows}}
        ids[""] = own or next(_ids_for_file(file))
        for line, name, start, end, label in rows:
            if end < start:
                raise line.error(f"the turn ends at {end:g} s, before its start at {start:g} s")
            first = sources.setdefault(ids[name], line)
            if first.path != file:
                raise SpksegError(f"{first.path} and {file} both label '{ids[name]}'; keep one")
            if end > start:
                spans.add(Span(ids[name], start, end, label))
    strangers = [name for name in sources if name not in known] if known else []
    if strangers and others != "keep":
        name = strangers[0]
        message = f"{_place_of(name, sources[name])}: unknown recording '{name}'"
        if others == "refuse" or len(strangers) == len(sources):
            raise SpksegError(f"{message}; the recordings have ids such as '{min(known)}'")
        log.warning("%s; the labels of %d such recordings are not used", message, len(strangers))
        spans = {span for span in spans if span.recording in known}
    return sorted(spans)


def file_stem(name: str) -> str:
    """An id as a visible file's stem. `read_labels` finds the recording from it again."""
    return re.sub(r"^\.", "%2E", re.sub(r'[%/\\<>:"|?*]', lambda c: quote(c[0], safe=""), name))


def _read_rows(path: Path) -> Iterator[LabelRow]:
    if path.exists() and not path.is_file():
        raise SpksegError(f"{path}: labels must be in a file or a folder")
    with path.open("rb") as file:
        head = file.read(4096)
    if path.suffix.lower() == ".textgrid" or b"ooTextFile" in head[:80]:
        yield from read_textgrid(path)
    elif path.suffix.lower() == ".rttm" or _RTTM_RECORD.search(head):
        line = Line(path, 0, "")
        for recording, start, end, label in read_rttm(path):
            yield LabelRow(line, recording, start, end, tidy_label(label))
    else:
        yield from read_label_table(path)


def _warn_of_missing_roles(rows: list[LabelRow]) -> None:
    """Among labels with roles, one without is likely to be misspelt."""
    scored = [row for row in rows if row.end > row.start and row.label not in UNSCORED]
    strays = [row for row in scored if not role_of(row.label)]
    if 0 < len(strays) < len(scored):
        line, *_, label = strays[0]
        message = "%s: '%s' starts with neither controller nor pilot; turns with no role: %d"
        log.warning(message, _place_of(label, line), label, len(strays))


def _place_of(word: str, line: Line) -> str:
    """The RTTM reader keeps no line numbers, so the word is looked up when a message needs it."""
    if line.number:
        return line.place
    found = (other for other in read_lines(line.path) if word in other.text.split())
    return next(found, line).place


def _ids_for_file(file: Path) -> Iterator[str]:
    """The ids that a file may be named after, likeliest first: see `recording_ids`."""
    yield as_id(file.stem)
    yield as_id(unquote(file.stem))
    folders = file.absolute().parts[1:-1]
    for depth in range(1, len(folders) + 1):
        yield as_id("_".join([*folders[-depth:], file.stem]))
    yield as_id(Path(file.stem).stem)  # tower.wav.txt, tower.corrected.txt


def _id_for_cell(cell: str, known: Collection[str]) -> str:
    """A table may give the audio file's name or path in place of the id."""
    path = PureWindowsPath(cell)
    names = [as_id(cell), as_id(f"{path.parent.name}_{path.stem}"), as_id(path.stem)]
    return next((name for name in names if name in known), names[0])
