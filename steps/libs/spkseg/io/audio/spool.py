"""Decoded audio, kept in a nameless file so that a run decodes each recording once."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock

import numpy as np

from spkseg.io.audio.fingerprint import fingerprint
from spkseg.io.audio.reading import stream_audio
from spkseg.io.audio.source import AudioSource

# About 150 hours at 8 kHz, and no more than this share of the free space.
MOST_BYTES, FREE_SHARE = 1 << 34, 0.25


class Spool:
    """Without a folder, or once it is full, it only decodes. Threads may share one."""

    def __init__(self, folder: Path | None = None) -> None:
        self._file = TemporaryFile(dir=folder) if folder else None  # noqa: SIM115
        self._room = min(shutil.disk_usage(folder).free * FREE_SHARE, MOST_BYTES) if folder else 0
        self._size, self._lock = 0, Lock()
        self._places: dict[tuple[AudioSource, str, int], list[tuple[int, int]]] = {}

    def chunks(
        self, source: AudioSource, rate: int, one_signal: bool = False
    ) -> Iterator[np.ndarray]:
        """As from `stream_audio`. WAV is as quickly read where it is."""
        if not self._file or (source.location.lower().endswith(".wav") and not source.is_command):
            yield from stream_audio(source, rate, one_signal)
            return
        descriptor, key = self._file.fileno(), (source, fingerprint(source), rate)
        if key in self._places:
            for at, size in self._places[key]:
                yield np.frombuffer(bytearray(os.pread(descriptor, size, at)), np.float32)
            return
        places = []
        for chunk in stream_audio(source, rate, one_signal):
            places.append((self._write(descriptor, chunk.tobytes()), chunk.nbytes))
            yield chunk
        if all(at >= 0 for at, _ in places):
            self._places[key] = places

    def _write(self, descriptor: int, data: bytes) -> int:
        """Gives its place, or -1 if there is no room."""
        with self._lock:
            at, self._size = self._size, self._size + len(data)
        with suppress(OSError):
            if at < self._room and os.pwrite(descriptor, data, at) == len(data):
                return at
        return -1

    def close(self) -> None:
        if self._file:
            self._file.close()


NO_SPOOL = Spool()
# A process that runs several steps on a folder puts a spool for it here.
STEP_SPOOLS: dict[Path, Spool] = {}


def step_spool(folder: Path) -> Spool:
    return STEP_SPOOLS.get(folder.resolve(), NO_SPOOL)
