"""`archive.json`: what a run's folder remembers from one run to the next."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from spkseg.errors import SpksegError
from spkseg.io.store.owned import owned_file
from spkseg.io.store.text import read_text, write_lines
from spkseg.turns import Turn

ARCHIVE, ARCHIVE_VERSION = "archive.json", 1


class Labelled(NamedTuple):
    """One recording's result. `key` is a digest of all that it depends on, and `audio` of that."""

    key: str
    audio: str
    seconds: float
    turns: list[Turn]


@dataclass
class Archive:
    """`ids` has the id and size of each file, and `channels` those to read, by its fingerprint.

    `corrections` has a digest of the start of each recording's file, and its row of `reco2labels`.
    `picked_up` is the digest of the file of corrections that was last found in the folder.
    """

    ids: dict[str, tuple[str, int]] = field(default_factory=dict)
    channels: dict[str, list[int]] = field(default_factory=dict)
    corrections: dict[str, tuple[str, str]] = field(default_factory=dict)
    picked_up: str = ""
    labelled: dict[str, Labelled] = field(default_factory=dict)


def read_archive(run: Path) -> Archive:
    if not (path := run / ARCHIVE).is_file():
        return Archive()
    try:
        stored = json.loads(read_text(path))
        if (version := stored.pop("version")) != ARCHIVE_VERSION:
            raise SpksegError(f"{path}: format version {version} needs a newer spkseg")
        labelled = {
            name: Labelled(key, audio, seconds, [Turn(name, *row) for row in rows])
            for name, (key, audio, seconds, rows) in stored.pop("labelled").items()
        }
        return Archive(**stored, labelled=labelled)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise SpksegError(f"{path}: not an archive of spkseg, or a damaged one; move it") from None


def write_archive(run: Path, archive: Archive) -> None:
    labelled = {
        name: [*own[:3], [turn[1:] for turn in own.turns]] for name, own in archive.labelled.items()
    }
    stored = {"version": ARCHIVE_VERSION, **vars(archive), "labelled": labelled}
    with owned_file(run / ARCHIVE) as path:
        write_lines(path, [json.dumps(stored, separators=(",", ":"), sort_keys=True)])
