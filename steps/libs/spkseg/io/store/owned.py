"""Output folders that people also work in: replaced only while all they hold is as we wrote it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.io.store.atomic import atomic_directory
from spkseg.io.store.stamp import file_digest
from spkseg.io.store.text import read_text, write_lines

MANIFEST_NAME = ".spkseg-files"
MANIFEST_VERSION = 1


@contextmanager
def owned_directory(path: Path, *inputs: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `path` on success."""
    place = path.resolve()
    for source in inputs if place.exists() else ():
        if source.resolve().is_relative_to(place):
            raise SpksegError(f"{path}: holds the input {source}; choose another output folder")
    _require_ours(path)
    with atomic_directory(place) as folder:
        yield folder
        digests = {name: file_digest(file) for name, file in _files_in(folder)}
        manifest = {"version": MANIFEST_VERSION, "files": digests}
        write_lines(folder / MANIFEST_NAME, [json.dumps(manifest, indent=0)])
        _require_ours(path)


def _files_in(folder: Path) -> Iterator[tuple[str, Path]]:
    for file in sorted(folder.rglob("*")):
        if file.is_symlink() or not (file.is_dir() or file.name in (MANIFEST_NAME, ".DS_Store")):
            yield file.relative_to(folder).as_posix(), file


def _require_ours(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise SpksegError(f"{path}: not a folder")
    try:
        digests = dict(json.loads(read_text(path / MANIFEST_NAME))["files"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        digests = {}
    for name, file in _files_in(path):
        if name not in digests or file_digest(file) != digests[name]:
            how = "was changed after spkseg wrote it" if name in digests else "is not spkseg's"
            raise SpksegError(f"{file} {how}, and would be lost; choose another output folder")
