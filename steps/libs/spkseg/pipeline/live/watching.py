"""A recorder's folder: each file as it is finished, the oldest first."""

import logging
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import chain
from pathlib import Path
from threading import Event

import numpy as np
import xxhash

from spkseg.errors import SpksegError
from spkseg.io.audio.reading import stream_audio
from spkseg.io.audio.recorder_names import parse_name
from spkseg.io.audio.recordings import AUDIO_SUFFIXES, as_id, find_files, unused_name
from spkseg.io.audio.source import AudioError, AudioSource
from spkseg.io.store.appended import AppendedFiles
from spkseg.io.store.stamp import files_fingerprint
from spkseg.io.store.text import read_lines
from spkseg.pipeline.live.arrivals import Stream
from spkseg.pipeline.live.keeping import KeptRun
from spkseg.segmentation.cues import RATE

log = logging.getLogger(__name__)

# A file is finished if it has not changed for so many seconds, and nobody has it open to write.
SETTLING, POLLING = 2.0, 0.2
# A file that starts as it did before has only grown.
OPENING_SAMPLES = RATE // 2
JOURNAL, FINISHED = ".files-read", "finished"
IDLE = Stream("", "", None, iter(()))


class Folder:
    """A kept run's journal has the opening of each recording's file, and each finished file."""

    def __init__(self, path: Path, channel: int, stop: Event, run: KeptRun | None) -> None:
        self._path, self._channel, self._stop = path.resolve(), channel, stop
        self._journal = journal = run.path.resolve() / JOURNAL if run else None
        if journal and self._path.is_relative_to(journal.parent):
            raise SpksegError(f"{path} lies within the output folder; choose another --out")
        kept = run.samples if run else {}
        self._files, self._names = AppendedFiles(), set(kept)
        self._finished, self._read = set[str](), Counter[str]()
        for line in read_lines(journal) if journal and journal.exists() else ():
            key, value = line.fields("opening recording", 2)
            if key == FINISHED:
                self._finished.add(value)
            else:
                self._read[key] += kept.get(value, 0)
                self._names.add(value)

    def streams(self) -> Iterator[Stream]:
        """While there is no file to read, it gives streams with no chunks."""
        from watchfiles import watch

        logging.getLogger("watchfiles").setLevel(logging.ERROR)
        waiting: dict[Path, tuple[str, float]] = {}
        timing = {"debounce": round(1000 * POLLING), "rust_timeout": round(1000 * POLLING)}
        found = [self._path]  # searched once the watch has begun, so that no file is missed
        for changes in watch(self._path, stop_event=self._stop, yield_on_timeout=True, **timing):  # type: ignore[arg-type]
            for path in {*found, *(Path(name) for kind, name in changes if kind.name == "added")}:
                if path.is_dir():
                    waiting |= dict.fromkeys(find_files(path, AUDIO_SUFFIXES), ("", 0.0))
            found = []
            waiting |= {Path(name): ("", 0.0) for _, name in changes}
            for file in self._ready(waiting):
                if not self._stop.is_set():
                    yield from self._stream_of(file)
            yield IDLE

    def _ready(self, waiting: dict[Path, tuple[str, float]]) -> list[Path]:
        """`waiting` has each file's state and since when, by our clock and not a file server's."""
        now, settled = time.monotonic(), []
        for file, (before, since) in list(waiting.items()):
            state = files_fingerprint([file])
            if state in self._finished or not self._is_recording(file):
                del waiting[file]
            elif state != before:
                waiting[file] = state, now
            elif now - since >= SETTLING:
                settled.append(file)
        ready = set(settled) - _open_for_writing() if settled else set()
        for file in ready:
            del waiting[file]
        return sorted(ready, key=_age)

    def _is_recording(self, file: Path) -> bool:
        """Of twins in two formats, only the first in `AUDIO_SUFFIXES` is."""
        suffix, parts = file.suffix.lower(), file.relative_to(self._path).parts
        if suffix not in AUDIO_SUFFIXES or any(part.startswith(".") for part in parts):
            return False
        if self._journal and file.is_relative_to(self._journal.parent):
            return False
        better = AUDIO_SUFFIXES[: AUDIO_SUFFIXES.index(suffix)]
        return file.is_file() and not any(file.with_suffix(other).exists() for other in better)

    def _stream_of(self, file: Path) -> Iterator[Stream]:
        state, chunks = files_fingerprint([file]), self._chunks_of(file)
        if (first := next(chunks, None)) is not None:
            opening = xxhash.xxh3_64_hexdigest(
                os.fsencode(file) + first[:OPENING_SAMPLES].tobytes()
            )
            skipped, parsed = self._read[opening], parse_name(file.stem)
            name = unused_name(as_id(file.stem), self._names)
            self._note(opening, name)
            start = parsed.time + timedelta(seconds=skipped / RATE) if parsed else None
            frequency = parsed.frequency if parsed else file.parent.name
            rest = self._after(skipped, opening, chain([first], chunks))
            yield Stream(name, as_id(frequency) or "stream", start, rest)
        if not self._stop.is_set():
            self._finished.add(state)
            self._note(FINISHED, state)

    def _chunks_of(self, file: Path) -> Iterator[np.ndarray]:
        try:
            yield from stream_audio(AudioSource(str(file), channel=self._channel), RATE)
        except AudioError as error:
            log.error("%s; passed over", error)

    def _after(
        self, skipped: int, opening: str, chunks: Iterator[np.ndarray]
    ) -> Iterator[np.ndarray]:
        for chunk in chunks:
            if self._stop.is_set():
                return
            fresh, skipped = chunk[skipped:], max(skipped - len(chunk), 0)
            self._read[opening] += len(fresh)
            yield fresh

    def _note(self, key: str, value: str) -> None:
        if self._journal:
            self._files.append({self._journal: f"{key} {value}"})


def _age(file: Path) -> tuple[float, Path]:
    if parsed := parse_name(file.stem):
        return parsed.start, file
    return file.stat().st_mtime if file.exists() else 0.0, file


def _open_for_writing() -> set[Path]:
    """As far as Linux shows it: in programs of this user, or in all to root."""
    files = set()
    for folder in Path("/proc").glob("[0-9]*/fd"):
        with suppress(OSError):
            for link in folder.iterdir():
                with suppress(OSError):
                    if link.lstat().st_mode & 0o200:
                        files.add(link.readlink())
    return files
