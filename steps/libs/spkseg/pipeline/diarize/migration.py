"""Bringing an experiment folder of version 1, which has no manifests, to the present version."""

import logging
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.io.labels.rttm import read_rttm
from spkseg.io.labels.turn_table import read_turns
from spkseg.io.store.owned import checksum, record
from spkseg.io.store.stamp import STAMP_NAME
from spkseg.io.store.text import read_table
from spkseg.pipeline.diarize.stages import INPUT, SEGMENT, Stage
from spkseg.pipeline.runs.folder import TURNS, note_export
from spkseg.turns import spans_of

log = logging.getLogger(__name__)

BACKUP = ".backup"
EDITED = "edited"


def adopt_version_1(folder: Path, files: Mapping[Stage, list[Path]]) -> None:
    """Take the files of finished stages for ours. Not every edit can be seen, so keep copies."""
    finished = (s for s in files if not s.options or (folder / s.folder / STAMP_NAME).exists())
    ours = [file for stage in finished for file in files[stage] if file.is_file()]
    for file in ours:
        copy = folder / BACKUP / file.relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, copy)
    edited = {*_edited_results(folder), *_edited_segments(folder)}
    record({file: EDITED if file in edited else checksum(file) for file in ours})
    if (folder / TURNS).exists():
        for export in (*folder.glob("export/*"), *folder.glob("names"), *folder.glob("links")):
            note_export(folder, export)
    log.info("%s is from spkseg 0.1; a copy of its files is now in %s", folder, folder / BACKUP)


def _edited_results(folder: Path) -> list[Path]:
    """The files that hold the turns, if they disagree."""
    rttms = {"role": folder / "roles.rttm", "speaker": folder / "speakers.rttm"}
    with suppress(SpksegError, FileNotFoundError):
        turns = read_turns(folder / TURNS)
        if all(sorted(spans_of(turns, field)) == read_rttm(rttms[field]) for field in rttms):
            return []
    return [folder / TURNS, *rttms.values()]


def _edited_segments(folder: Path) -> list[Path]:
    """The segments, if they disagree with `utt2spk` or, having been found, with their own ids."""
    path = folder / SEGMENT.folder / "segments"
    with suppress(SpksegError, FileNotFoundError, ValueError):
        rows = {name: line.text.split() for name, line in read_table(path).items()}
        ids = [f"{at}-{100 * float(a):08.0f}-{100 * float(b):08.0f}" for at, a, b in rows.values()]
        were_given = (folder / INPUT.folder / "segments").exists()
        listed = list(read_table(path.with_name("utt2spk")))
        if list(rows) == listed and (were_given or ids == listed):
            return []
    return [path]
