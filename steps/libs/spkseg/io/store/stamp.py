"""Stamps: what a finished stage was made from, so that a stale result is never taken for new.

A stage removes its stamp before it writes, and stamps last. A stamp records options and digests
of inputs.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from spkseg.errors import SpksegError
from spkseg.io.store.text import read_text, write_lines

STAMP_VERSION = 2
STAMP_NAME = "stamp.json"


def digest(value: Any) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def files_fingerprint(paths: Iterable[Path]) -> str:
    """Changes when a file is edited, replaced or removed, without reading any."""

    def state(path: Path) -> tuple[int, int] | None:
        with suppress(OSError):
            found = path.stat()
            return found.st_size, found.st_mtime_ns
        return None

    return digest([(str(path), state(path)) for path in paths])


def write_stamp(folder: Path, made_from: Mapping[str, Any]) -> None:
    stamp = {"version": STAMP_VERSION, "made_from": made_from}
    write_lines(folder / STAMP_NAME, [json.dumps(stamp, indent=1, sort_keys=True)])


def read_stamp(folder: Path) -> dict[str, Any] | None:
    """What the folder was made from, or None if its stage has not finished."""
    return _read(folder / STAMP_NAME)[1] if (folder / STAMP_NAME).exists() else None


def stamp_version(folder: Path) -> int:
    return _read(folder / STAMP_NAME)[0]


def require_stamp(folder: Path, expected: Mapping[str, Any], remedy: str) -> None:
    """Refuse a folder that is unfinished, or was made from anything other than `expected`."""
    made_from = read_stamp(folder)
    if made_from is None:
        raise SpksegError(f"{folder}: missing or unfinished; {remedy}")
    for name, value in json.loads(json.dumps(expected)).items():
        if made_from.get(name, value) != value:  # an option that came later is not in it
            is_hash = isinstance(value, str) and len(value) == 32
            how = f"other {name}" if is_hash else f"{name}={made_from[name]}, not {value}"
            raise SpksegError(f"{folder}: made with {how}; {remedy}")


def _read(path: Path) -> tuple[int, dict[str, Any]]:
    try:
        stamp = json.loads(read_text(path))
        version, made_from = stamp["version"], dict(stamp["made_from"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise SpksegError(f"{path}: not a stamp of spkseg, or a damaged one") from None
    if version not in range(1, STAMP_VERSION + 1):
        raise SpksegError(f"{path}: format version {version} needs a newer spkseg")
    return version, made_from
