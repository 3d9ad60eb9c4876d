"""Replacing or removing only what spkseg wrote and nobody has edited since.

A folder's manifest holds the digests of our files in it: under `files` those of a folder that was
written as a whole, and under `added` those that were put beside a user's.
"""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import xxhash

from spkseg.errors import SpksegError
from spkseg.io.store.atomic import atomic_directory, scratch_directory
from spkseg.io.store.stamp import STAMP_NAME, file_digest
from spkseg.io.store.text import read_text, write_lines

MANIFEST_NAME = ".spkseg-files"
MANIFEST_VERSION = 1
XXH3 = "xxh3:"


@contextmanager
def owned_files(folder: Path) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` on success, any stamp last.

    Call `require_replaceable` first if filling it takes long.
    """
    with scratch_directory(folder) as staging:
        try:
            yield staging
        except OSError as error:
            error.filename = error.filename and str(error.filename).replace(f"/{staging.name}", "")
            raise
        names = sorted(_files_in(staging), key=lambda name: name == STAMP_NAME)
        require_replaceable(folder / name for name in names)
        # Until its file is in place, each entry admits the old content too.
        digests = {folder / name: checksum(staging / name) for name in names}
        old = {path: checksum(path) for path in digests if path.exists()}
        record({path: f"{old.get(path, '')} {new}".strip() for path, new in digests.items()})
        for name in names:
            (folder / name).parent.mkdir(exist_ok=True)
            (staging / name).replace(folder / name)
        if old:
            record(digests)


@contextmanager
def owned_file(path: Path) -> Iterator[Path]:
    """`owned_files` for one file: yield the path to write it under."""
    require_replaceable([path])
    with owned_files(path.parent) as staging:
        yield staging / path.name


@contextmanager
def owned_directory(path: Path, *inputs: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `path` on success."""
    place = path.resolve()
    for source in inputs if place.exists() else ():
        if source.resolve().is_relative_to(place):
            raise SpksegError(f"{path}: holds the input {source}; choose another output folder")
    _require_all_ours(path)
    with atomic_directory(place) as folder:
        yield folder
        digests = {name: file_digest(folder / name) for name in _files_in(folder)}
        _write_manifest(folder, digests, {})
        _require_all_ours(path)


def require_replaceable(paths: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse unless each path is free, or holds what `owned_files` put there and is no input."""
    manifest_of, read = cache(_read_manifest), {path.resolve() for path in inputs}
    for path in filter(os.path.lexists, paths):
        recorded = manifest_of(path.parent)[1].get(path.name)
        if path.resolve() in read:
            raise SpksegError(f"{path}: this input would be replaced; choose another output")
        if recorded or not path.is_file() or path.stat().st_size:  # `mktemp` leaves an empty file
            _require_digest(path, recorded)


def remove_owned(paths: Iterable[Path]) -> None:
    """Remove all of these files or, if one is not ours, none."""
    present = list(filter(os.path.lexists, paths))
    require_replaceable(present)
    for path in present:
        path.unlink()
    record(dict.fromkeys(present, ""))


def is_edited(path: Path) -> bool:
    """Whether a file that `owned_files` wrote has changed since."""
    recorded = _read_manifest(path.parent)[1].get(path.name)
    return recorded is not None and path.is_file() and checksum(path) not in recorded.split()


def names_written(folder: Path) -> set[str]:
    """What the folder's manifest lists, edited or not."""
    whole, added = _read_manifest(folder)
    return {*whole, *added}


def checksum(path: Path) -> str:
    """For `added`, which lists archives of features: SHA-256 would add a fifth to their time."""
    with path.open("rb") as file:
        return XXH3 + hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def record(digests: Mapping[Path, str]) -> None:
    """Enter files in their folders' manifests. An empty digest takes an entry out."""
    for folder in {path.parent for path in digests}:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)  # other programs may write to the folder too
            whole, added = _read_manifest(folder)
            added |= {path.name: value for path, value in digests.items() if path.parent == folder}
            _write_manifest(folder, whole, {name: value for name, value in added.items() if value})
        finally:
            os.close(descriptor)


def _read_manifest(folder: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Where it is missing or damaged, nothing counts as ours."""
    try:
        manifest = json.loads(read_text(folder / MANIFEST_NAME))
        return dict(manifest["files"]), dict(manifest.get("added", {}))
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}, {}


def _write_manifest(folder: Path, whole: Mapping[str, str], added: Mapping[str, str]) -> None:
    manifest = {"version": MANIFEST_VERSION, "files": whole, "added": added}
    if whole or added:
        write_lines(folder / MANIFEST_NAME, [json.dumps(manifest, indent=0, sort_keys=True)])
    else:
        (folder / MANIFEST_NAME).unlink(missing_ok=True)


def _files_in(folder: Path) -> Iterator[str]:
    for file in sorted(folder.rglob("*")):
        if file.is_symlink() or not (file.is_dir() or file.name in (MANIFEST_NAME, ".DS_Store")):
            yield file.relative_to(folder).as_posix()


def _require_all_ours(folder: Path) -> None:
    """What we added to a whole output, such as a CTM to a data directory, goes with it."""
    if folder.exists() and not folder.is_dir():
        raise SpksegError(f"{folder}: not a folder")
    whole, manifest_of = _read_manifest(folder)[0], cache(_read_manifest)
    for name in _files_in(folder):
        path = folder / name
        added = manifest_of(path.parent)[1] if whole else {}
        _require_digest(path, whole.get(name) or added.get(path.name))


def _require_digest(path: Path, recorded: str | None) -> None:
    digest_of = checksum if recorded and recorded.startswith(XXH3) else file_digest
    if not recorded or not path.is_file() or digest_of(path) not in recorded.split():
        how = "was changed after spkseg wrote it" if recorded else "is not spkseg's"
        raise SpksegError(f"{path} {how}, and would be lost; move it, or choose another output")
