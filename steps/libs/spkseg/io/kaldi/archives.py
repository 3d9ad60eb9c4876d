"""Kaldi archives (ark) and their indexes (scp).

kaldi-io writes them. Its readers trust the sizes in a header, skip entries that they cannot
read, mistake ranges and lack the compressed types, so reading is done here.
"""

import importlib
import mmap
import os
import re
import shutil
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import IO

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.store.atomic import atomic_write
from spkseg.io.store.text import Line, composed, read_table, speller, write_table

MAX_KEY_BYTES = 4096
MAX_DIMENSION = 1 << 28
_DENSE = {b"FM": "<f4", b"DM": "<f8", b"FV": "<f4", b"DV": "<f8"}
_KEY = re.compile(rb"\s*(\S{1,%d})[ \t]" % MAX_KEY_BYTES)
_BLANK_TO_END = re.compile(rb"\s*\Z")
_TEXT_OBJECT = re.compile(rb"[ \t]*(?:\[([^\]]*)\]|([^\[\n]*)(?:\n|\Z))")
_ENTRY = re.compile(r"(.+?)(?::(\d{1,18}))?(?:\[([\d:, ]{0,80})\])?")


@cache
def _kaldi_io() -> ModuleType:
    """Import it without its banner, and undo what it does to the environment."""
    before = dict(os.environ)
    os.environ["KALDI_ROOT"] = "/"
    try:
        return importlib.import_module("kaldi_io")
    finally:
        del os.environ["KALDI_ROOT"]
        os.environ.update(before)


def write_archive(
    path: Path, items: Iterable[tuple[str, np.ndarray]], final: Path | None = None
) -> dict[str, str]:
    """Write float matrices or vectors, and return each key's scp entry, once moved to `final`."""
    location = _location_of(final or path)
    with atomic_write(path, "wb") as file:
        return {key: f"{location}:{_write_object(file, key, array)}" for key, array in items}


@contextmanager
def archive_part(path: Path) -> Iterator[Callable[[str, np.ndarray], None]]:
    """Yield a function that adds to one job's share of an archive, for `join_archives`."""
    offsets: dict[str, int] = {}

    def add(key: str, array: np.ndarray) -> None:
        try:
            offsets[key] = _write_object(file, key, array)
        except OSError as error:
            error.filename = str(path)  # or another part that is open would take the blame
            raise

    with atomic_write(path, "wb") as file:
        yield add
    write_table(path.with_suffix(".offsets"), offsets)


def join_archives(path: Path, parts: Sequence[Path], final: Path | None = None) -> dict[str, str]:
    """Join without parsing, and return the scp entries. The first part is moved, not copied."""
    location, entries = _location_of(final or path), {}
    with atomic_write(path, "ab", start=parts[0]) as file:
        for number, part in enumerate(parts):
            shift = file.tell() if number else 0
            for key, line in read_table(part.with_suffix(".offsets")).items():
                entries[key] = f"{location}:{shift + int(line.text)}"
            if number:
                with part.open("rb") as source:
                    shutil.copyfileobj(source, file, 1 << 20)
    return entries


def _location_of(path: Path) -> str:
    if not (location := str(path.absolute())).isprintable():
        raise SpksegError(f"{location!r}: an scp file cannot hold this path; choose another")
    return location


def _write_object(file: IO[bytes], key: str, array: np.ndarray) -> int:
    """Returns the offset that an scp entry gives."""
    file.write(f"{key} ".encode())  # kaldi-io would write Latin-1
    offset = file.tell()
    array = array if array.dtype == np.float64 else array.astype(np.float32, copy=False)
    if array.ndim == 1:
        _kaldi_io().write_vec_flt(file, array)
    else:  # Kaldi's only empty matrix is 0 x 0
        _kaldi_io().write_mat(file, array if array.size else array.reshape(0, 0))
    return offset


def read_archive(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Every matrix or vector of an archive: binary, compressed or text."""
    reader = ObjectReader(path)
    while not _BLANK_TO_END.match(reader.data, reader.position):
        key = _KEY.match(reader.data, reader.position)
        if key is None:
            raise reader.error("expected a key; this is not a Kaldi archive, or it is truncated")
        reader.position = key.end()
        yield key[1].decode(errors="replace"), reader.read_object()


def read_entries(path: Path, keys: Sequence[str] = ()) -> Iterator[tuple[str, np.ndarray]]:
    """The arrays of an scp file or an archive: all, or those of `keys` in that order."""
    arrays: Mapping[str, np.ndarray]
    if path.suffix.lower() == ".scp":
        arrays = ScpReader(path)
    elif keys:
        wanted = set(map(composed, keys))
        arrays = {key: array for key, array in read_archive(path) if composed(key) in wanted}
    else:
        return read_archive(path)
    chosen = list(map(speller(arrays), keys or arrays))
    if missing := [key for key in chosen if key not in arrays]:
        raise SpksegError(f"{path}: no entry has the key '{missing[0]}'")
    return ((key, arrays[key]) for key in chosen)


def as_text(array: np.ndarray) -> str:
    """What follows the key in a text archive, with Kaldi's seven digits."""
    if array.dtype.kind == "i":
        return "".join(f"{value} " for value in array.tolist())
    rows = ["".join(f"{value:.7g} " for value in row) for row in np.atleast_2d(array).tolist()]
    if array.ndim == 1 or not array.size:
        return f" [ {''.join(rows)}]"
    return " [" + "".join(f"\n  {row}" for row in rows) + "]"


class ScpReader(Mapping[str, np.ndarray]):
    """Random access to the arrays that an scp file lists. Threads may share one."""

    def __init__(self, source: Path | Mapping[str, Line]) -> None:
        self.entries = read_table(source) if isinstance(source, Path) else source

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __contains__(self, key: object) -> bool:
        return key in self.entries

    def __getitem__(self, key: str) -> np.ndarray:
        line = self.entries[key]
        entry = _ENTRY.fullmatch(line.text)
        if entry is None or line.text.endswith("|"):
            raise line.error("expected 'archive:offset'; commands are run only in wav.scp")
        try:
            array = ObjectReader(Path(entry[1]), int(entry[2] or 0)).read_object()
        except OSError as error:
            raise line.error(f"{entry[1]}: {error.strerror}") from None
        except SpksegError as error:
            raise line.error(str(error)) from None
        return array if entry[3] is None else _select(array, entry[3], line)


def _select(array: np.ndarray, ranges: str, line: Line) -> np.ndarray:
    """Kaldi's ranges include both ends, and rows may overshoot by two frames."""
    parts = ranges.replace(" ", "").split(",")
    slices = []
    for part, size, slack in zip(parts, array.shape, (2, 0), strict=False):
        bounds = re.fullmatch(r"(\d+):(\d+)", part)
        if part in ("", ":"):
            slices.append(slice(None))
        elif bounds and int(bounds[1]) <= int(bounds[2]) < size + slack:
            slices.append(slice(int(bounds[1]), int(bounds[2]) + 1))
    if len(slices) != len(parts):
        raise line.error(f"range [{ranges}] does not fit an array of shape {array.shape}")
    return array[tuple(slices)]


class ObjectReader:
    """A cursor in a file of Kaldi objects. No size is believed before the bytes are seen."""

    def __init__(self, path: Path, position: int = 0) -> None:
        self.path, self.position = path, position
        with path.open("rb") as file:
            self.data: mmap.mmap | bytes = (
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                if os.fstat(file.fileno()).st_size
                else b""
            )

    def error(self, cause: str) -> SpksegError:
        return SpksegError(f"{self.path}: byte {self.position}: {cause}")

    def read_object(self) -> np.ndarray:
        if self.position >= len(self.data):
            raise self.error("the file is truncated")
        return self.read_binary() if self.skip(b"\0B") else self.read_text()

    def skip(self, expected: bytes) -> bool:
        found = self.data[self.position : self.position + len(expected)] == expected
        self.position += found * len(expected)
        return found

    def read_binary(self) -> np.ndarray:
        for token, dtype in _DENSE.items():
            if self.skip(token + b" "):
                return self._take(dtype, *(self._size() for _ in range(1 + token.endswith(b"M"))))
        for token in (b"CM ", b"CM2 ", b"CM3 "):
            if self.skip(token):
                return self._compressed(token)
        return self._take("i1,<i4", self._size())["f1"].copy()

    @np.errstate(over="raise")
    def read_text(self) -> np.ndarray:
        found = _TEXT_OBJECT.match(self.data, self.position)
        try:
            if found is None:
                raise ValueError
            if found[1] is None:
                array = np.array(found[2].split(), np.int32)
            elif b"\n" in found[1]:
                rows = [row.split() for row in found[1].splitlines()]
                array = np.array([row for row in rows if row], np.float32, ndmin=2)
            else:
                array = np.array(found[1].split(), np.float32)
        except (ValueError, ArithmeticError):
            raise self.error("not a Kaldi matrix or vector, or a truncated one") from None
        self.position = found.end()
        return array

    def _size(self) -> int:
        if not self.skip(b"\4"):
            raise self.error("not a Kaldi matrix or vector, or a truncated one")
        return int(self._take("<i4", 1)[0])

    def _take(self, dtype: str, *shape: int) -> np.ndarray:
        count = shape[0] * shape[-1] if len(shape) == 2 else shape[0]
        size, left = count * np.dtype(dtype).itemsize, len(self.data) - self.position
        if min(shape) < 0 or max(shape) > MAX_DIMENSION or size > left:
            claim = " x ".join(map(str, shape))
            raise self.error(f"truncated or damaged: {claim} values claimed, {left} bytes left")
        array = np.frombuffer(self.data, dtype, count, self.position).reshape(shape).copy()
        self.position += size
        return array

    def _compressed(self, token: bytes) -> np.ndarray:
        low, span, rows, columns = struct.unpack("<ffii", self._take("u1", 16).tobytes())
        if not abs(low) + abs(span) < np.finfo(np.float32).max:
            raise self.error("damaged: the range of a compressed matrix is not finite")

        def linear(dtype: str, *shape: int) -> np.ndarray:
            codes = self._take(dtype, *shape)
            return (low + codes * (span / np.iinfo(codes.dtype).max)).astype(np.float32)

        if token != b"CM ":
            return linear("<u2" if token == b"CM2 " else "u1", rows, columns)
        # Each column is piecewise linear between its 0th, 25th, 75th and 100th percentiles.
        percentiles = linear("<u2", columns, 4)
        codes = self._take("u1", columns, rows)
        matrix = np.empty((rows, columns), np.float32)
        for column in range(columns):
            matrix[:, column] = np.interp(codes[column], (0, 64, 192, 255), percentiles[column])
        return matrix
