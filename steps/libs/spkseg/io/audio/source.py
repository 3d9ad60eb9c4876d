"""Where audio comes from, and the form in which decoders give it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spkseg.errors import SpksegError

MIX = 0
BLOCK_SAMPLES = 1 << 18
FULL_SCALE = 32768.0


class AudioError(SpksegError):
    """One recording cannot be read. Others may still be."""

    @property
    def cause(self) -> str:
        """On one line, for a table of failures."""
        return " ".join(str(self).split()).encode(errors="backslashreplace").decode()


@dataclass(frozen=True)
class AudioSource:
    """A file, or the shell command of a `wav.scp` line. Channels count from 1."""

    location: str
    is_command: bool = False
    channel: int = MIX


class Block(NamedTuple):
    """`samples` are channels by time."""

    rate: int
    samples: np.ndarray


class OpenAudio(NamedTuple):
    """The channels and rate are those at the start: a recorded stream may change them."""

    channels: int
    rate: int
    blocks: Iterator[Block]
