"""References and corrected labels in any of their formats, from a file or a folder."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Literal
from urllib.parse import quote, unquote

from spkseg.errors import SpksegError
from spkseg.io.audio.recordings import as_id, find_files
from spkseg.io.labels.names import (
    LabelRow,
    require_clear_roles,
    require_one_spelling,
    tidy_label,
    usual_spellings,
)
from spkseg.io.labels.rttm import rttm_rows
from spkseg.io.labels.table import NotLabelsError, read_label_table
from spkseg.io.labels.textgrid import read_textgrid
from spkseg.io.labels.times import refuse_ends_as_durations
from spkseg.io.store.text import composed
from spkseg.turns import Span

log = logging.getLogger(__name__)

LABEL_SUFFIXES = (".rttm", ".textgrid", ".txt", ".csv", ".tsv", ".lab")
# Ends the name of an exported track of words, which lies beside that of speakers.
TEXT_TRACK = ".text.txt"
_RTTM_RECORD = re.compile(rb"^\W*(SPEAKER|SPKR-INFO)\s+\S+\s+\S+\s+(<NA>|[\d.]+)\s", re.I | re.M)


def read_labels(
    path: Path,
    recordings: Collection[str] = (),
    others: Literal["drop", "keep", "refuse"] = "drop",
) -> list[Span]:
    """Sorted spans of some length, each labelled with one word that has its role in lower case.

    A file that names no recording is about the one with its stem or, if it is the only file,
    the only one of `recordings`. `others` says what becomes of rows about any further recording.
    They are dropped only if all of `recordings` have labels: otherwise a name may be wrong.
    """
    return list(read_marked_labels(path, recordings, others))


def read_marked_labels(
    path: Path, recordings: Collection[str], others: Literal["drop", "keep", "refuse"]
) -> dict[Span, bool]:
    """The spans of `read_labels`, and whether each counts as a correction."""
    known = set(recordings)
    labelled = _rows_by_recording(path, known)
    strangers = [name for name in labelled if name not in known] if known else []
    _refuse_misspelt_ids(strangers, labelled)
    if strangers and others != "keep":
        unlabelled = known - labelled.keys()
        if unlabelled or others == "refuse":
            hint = f"'{min(unlabelled)}' has no labels" if unlabelled else "remove its labels"
            raise labelled[strangers[0]][0].line.error(
                f"unknown recording '{strangers[0]}'; {hint}"
            )
        log.info("%s also labels %d other recordings, which are not used", path, len(strangers))
        labelled = {name: own for name, own in labelled.items() if name in known}
    for own in labelled.values():
        refuse_ends_as_durations(own)
    turns = [(name, row) for name, own in labelled.items() for row in own if row.end > row.start]
    require_clear_roles([row for _, row in turns])
    usual = usual_spellings(row.label for _, row in turns)
    spans = {Span(n, row.start, row.end, usual[row.label]): row.is_corrected for n, row in turns}
    return dict(sorted(spans.items()))


def id_finder(known: Collection[str]) -> Callable[[str], str]:
    """Gives the id for a name in any case and Unicode form, or for the audio file's path."""
    spellings = defaultdict(list)
    for name in known:
        spellings[composed(name).casefold()].append(name)

    def find(name: str) -> str:
        if name in known:
            return name
        path = PureWindowsPath(name)
        for guess in (name, f"{path.parent.name}_{path.stem}", path.stem):
            guess = composed(as_id(guess))
            alike = spellings.get(guess.casefold(), [])
            if len(found := [n for n in alike if composed(n) == guess] or alike) == 1:
                return found[0]
        return composed(as_id(name))

    return find


def file_stem(name: str) -> str:
    """An id as a visible file's stem. `read_labels` finds the recording from it again."""
    return re.sub(r"^\.", "%2E", re.sub(r'[%/\\<>:"|?*]', lambda c: quote(c[0], safe=""), name))


def _rows_by_recording(path: Path, known: set[str]) -> dict[str, list[LabelRow]]:
    files = find_files(path, LABEL_SUFFIXES) if path.is_dir() else [path]
    tracks = {file.with_suffix(TEXT_TRACK) for file in files if file.suffix == ".txt"}
    files = [file for file in files if file not in tracks]
    if not files:
        raise SpksegError(f"{path}: no label files ({' '.join(LABEL_SUFFIXES)})")
    only, find = min(known) if len(known) == len(files) == 1 else None, id_finder(known)
    labelled: dict[str, list[LabelRow]] = {}
    for file in files:
        own = next((name for name in map(find, _names_of(file)) if name in known), only)
        try:
            rows = _read_rows(file)
        except NotLabelsError as error:
            if own or len(files) == 1:
                raise
            log.warning("%s; passed over", error)
            continue
        ids = {
            name: find(name) if name else own or find(file.stem)
            for name in {row.recording for row in rows}
        }
        for row in rows:
            if row.end < row.start:
                raise row.line.error(
                    f"the turn ends at {row.end:g} s, before its start at {row.start:g} s"
                )
            labelled.setdefault(ids[row.recording], []).append(row)
        for name in ids.values():
            if (first := labelled[name][0].line.path) != file:
                raise SpksegError(f"{first} and {file} both label '{name}'; keep one")
    return labelled


def _read_rows(path: Path) -> list[LabelRow]:
    if path.exists() and not path.is_file():
        raise SpksegError(f"{path}: labels must be in a file or a folder")
    with path.open("rb") as file:
        head = file.read(4096)
    if path.suffix.lower() == ".textgrid" or b"ooTextFile" in head[:80]:
        return read_textgrid(path)
    if path.suffix.lower() == ".rttm" or _RTTM_RECORD.search(head):
        rows = list(rttm_rows(path, label_of=tidy_label))
        require_one_spelling(rows)
        return rows
    return read_label_table(path)


def _names_of(file: Path) -> Iterator[str]:
    """The names that a file may have after its recording, likeliest first: see `recording_ids`."""
    yield file.stem
    yield unquote(file.stem)
    folders = file.absolute().parts[1:-1]
    for depth in range(1, len(folders) + 1):
        yield "_".join([*folders[-depth:], file.stem])


def _refuse_misspelt_ids(strangers: list[str], labelled: Mapping[str, Sequence[LabelRow]]) -> None:
    """Rows under nearly a recording's name, in its file and between its turns, are likely its."""
    if not strangers:
        return
    from difflib import get_close_matches

    def kin(name: str) -> tuple[Path, str]:
        return labelled[name][0].line.path, re.sub(r"\D", "", name)

    known = defaultdict(list)
    for name in labelled.keys() - strangers:
        known[kin(name)].append(name)
    for name in strangers:
        for near in get_close_matches(name, known[kin(name)], n=1, cutoff=0.75):
            own, rest = labelled[name], labelled[near]
            if len(own) < len(rest) and not any(
                a.start < b.end and b.start < a.end for a in own for b in rest
            ):
                raise own[0].line.error(f"unknown recording '{name}'; did you mean '{near}'?")
