"""Outputs that appear whole or not at all, and folders with one writer at a time."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from spkseg.errors import SpksegError

LOCK_NAME = ".lock"


def _beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name[:40]}.{os.urandom(4).hex()}.partial")


@contextmanager
def naming(path: Path | str, *aliases: Path) -> Iterator[None]:
    """A failed write names no file by itself."""
    try:
        yield
    except OSError as error:
        if error.filename in (None, *map(str, aliases)):
            error.filename = str(path)
        raise


@contextmanager
def atomic_write(path: Path, mode: str = "w", start: Path | None = None) -> Iterator[IO[Any]]:
    """Open a file that takes the name `path` only once it is complete.

    `start` is a file to move there first, for appending to.
    """
    encoding, newline = (None, None) if "b" in mode else ("utf-8", "")
    partial = _beside(path)
    try:
        with naming(path, partial):
            if start:
                start.rename(partial)
            with partial.open(mode, encoding=encoding, newline=newline) as file:
                yield file
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_directory(path: Path) -> Iterator[Path]:
    """Yield an empty folder that replaces `path` on success. `path` must be ours to replace."""
    partial, old = _beside(path), _beside(path)
    partial.mkdir()
    try:
        yield partial
        if path.exists():
            path.rename(old)
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


@contextmanager
def scratch_directory(parent: Path) -> Iterator[Path]:
    """Yield a hidden, empty folder in `parent`, and remove it afterwards."""
    folder = _beside(parent / "scratch")
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_leftovers(folder: Path) -> None:
    """Remove the partial files and folders of a killed run. The caller must hold the lock."""
    for path in folder.glob(f".*.{'[0-9a-f]' * 8}.partial"):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


@contextmanager
def locked(directory: Path, held_open: int | None = None) -> Iterator[None]:
    """Hold a folder against other runs. The system drops the lock if this process dies.

    With `held_open`, a parent's descriptor of the lock file, it lasts until the parent closes that.
    """
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / LOCK_NAME
    descriptor = os.dup(held_open) if held_open else os.open(path, os.O_CREAT | os.O_RDWR, 0o666)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SpksegError(f"{directory}: another run is writing to this folder") from None
        yield
    finally:
        os.close(descriptor)
