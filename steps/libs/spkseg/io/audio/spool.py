"""Decoded audio, kept in a nameless file so that a run decodes each recording once."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    """Without a folder, or once it is full, it only decodes. Threads and forks may share one.

    A second file has a line for each whole recording: its key, and its chunks' places and sizes.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._files = [TemporaryFile(dir=folder) for _ in range(2 * bool(folder))]  # noqa: SIM115
        self._room = min(shutil.disk_usage(folder).free * FREE_SHARE, MOST_BYTES) if folder else 0
        self._lock, self._indexed = Lock(), 0
        self._places: dict[str, list[list[int]]] = {}

    def chunks(
        self, source: AudioSource, rate: int, one_signal: bool = False
    ) -> Iterator[np.ndarray]:
        """As from `stream_audio`. WAV is as quickly read where it is."""
        if not self._files or (source.location.lower().endswith(".wav") and not source.is_command):
            yield from stream_audio(source, rate, one_signal)
            return
        samples, index = (file.fileno() for file in self._files)
        key = repr((source, fingerprint(source), rate))
        if (places := self._find(index, key)) is not None:
            for at, size in places:
                yield np.frombuffer(bytearray(os.pread(samples, size, at)), np.float32)
            return
        places = []
        for chunk in stream_audio(source, rate, one_signal):
            places.append([self._append(samples, chunk.tobytes()), chunk.nbytes])
            yield chunk
        if all(at >= 0 for at, _ in places):
            self._append(index, json.dumps([key, places]).encode() + b"\n")

    def close(self) -> None:
        for file in self._files:
            file.close()

    def _find(self, index: int, key: str) -> list[list[int]] | None:
        with self._held(index) as size:
            lines = os.pread(index, size - self._indexed, self._indexed).splitlines()
            self._indexed = size
            self._places.update(map(json.loads, lines))
        return self._places.get(key)

    def _append(self, descriptor: int, data: bytes) -> int:
        """Gives its place, or -1 if there is no room."""
        with self._held(descriptor) as at:
            with suppress(OSError):
                if at < self._room and os.pwrite(descriptor, data, at) == len(data):
                    return at
            os.ftruncate(descriptor, at)
        return -1

    @contextmanager
    def _held(self, descriptor: int) -> Iterator[int]:
        """Yields the file's size."""
        with self._lock:
            fcntl.lockf(descriptor, fcntl.LOCK_EX)
            try:
                yield os.fstat(descriptor).st_size
            finally:
                fcntl.lockf(descriptor, fcntl.LOCK_UN)


NO_SPOOL = Spool()
# A process that runs several steps on a folder puts a spool for it here.
STEP_SPOOLS: dict[Path, Spool] = {}


def step_spool(folder: Path) -> Spool:
    return STEP_SPOOLS.get(folder.resolve(), NO_SPOOL)
