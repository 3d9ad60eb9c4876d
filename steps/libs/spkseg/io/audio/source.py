"""Where audio comes from, and the form in which decoders give it."""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spkseg.errors import SpksegError

log = logging.getLogger(__name__)

MIX = 0
CHUNK_SAMPLES = 1 << 18
FULL_SCALE = 32768.0


class AudioError(SpksegError):
    """One recording cannot be read. Others may still be."""


class NoSoundError(AudioError):
    """A container that holds only pictures or text."""


@dataclass(frozen=True)
class AudioSource:
    """A file, or the shell command of a `wav.scp` line.

    Channels count from 1, and on through the further tracks of a container.
    """

    location: str
    is_command: bool = False
    channel: int = MIX


class Chunk(NamedTuple):
    """`samples` are channels by time."""

    rate: int
    samples: np.ndarray


class OpenAudio(NamedTuple):
    """What a header says: a recorded stream may change its channels and rate later.

    `tracks` holds the channel count of each track, and `chunks` decodes one of them. Files that
    were written in different ways differ in `encoding`. `seconds` is a rough length.
    """

    tracks: tuple[int, ...]
    rate: int
    encoding: str
    chunks: Callable[[int], Iterator[Chunk]]
    seconds: float


@dataclass
class Extent:
    """A range of the bytes of an open file, which FFmpeg can read as if it were a file."""

    name: str
    descriptor: int
    start: int
    size: int
    is_piped: bool = False
    is_quiet: bool = False
    position: int = 0

    def at(self, position: int, count: int) -> bytes:
        count = min(count, self.size - position)
        return os.pread(self.descriptor, count, self.start + position) if count > 0 else b""

    def cut(self, first: int, stop: int) -> "Extent":
        return replace(self, start=self.start + first, size=stop - first, position=0)

    def read(self, count: int) -> bytes:
        data = self.at(self.position, count)
        self.position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """A bad place gives -1, as in C: av would print an exception."""
        position = offset + (0, self.position, self.size)[whence]
        if not 0 <= position < 1 << 62:
            return -1
        self.position = position
        return position

    def tell(self) -> int:
        return self.position

    def error(self, cause: str) -> AudioError:
        return AudioError(f"{self.name}: {cause}")

    def warn(self, message: str) -> None:
        if not self.is_quiet:
            log.warning("%s: %s", self.name, message)
