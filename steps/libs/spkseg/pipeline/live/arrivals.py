"""What all sources share: a stream of samples, and a thread that takes them in as they arrive."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import dropwhile
from queue import Empty, Full, Queue
from threading import Event, Thread
from typing import NamedTuple

import numpy as np

from spkseg.io.audio.source import Chunk
from spkseg.io.audio.streams import Emit
from spkseg.segmentation.cues import RATE

# At most 32 MB wait for the listener; a pipe then waits too.
QUEUED_CHUNKS, CHUNK_SAMPLES = 512, 1 << 14
IDLE_SECONDS = 0.05


class Stream(NamedTuple):
    """One recording. `chunks` are at RATE; an empty one says that the source is waiting.

    Streams of one `frequency` share their speakers. `time` is that of the first sample.
    """

    name: str
    frequency: str
    time: datetime | None
    chunks: Iterator[np.ndarray]


def named_by_time(frequency: str, start: datetime | float, chunks: Iterator[np.ndarray]) -> Stream:
    """As a recorder names its files, so that `diarize` finds the time again."""
    start = start if isinstance(start, datetime) else datetime.fromtimestamp(round(start, 3), UTC)
    return Stream(f"{frequency}_{start:%Y%m%d_%H%M%S}", frequency, start, chunks)


class _UnwantedError(Exception):
    pass


def arrivals(produce: Callable[[Emit], None], stop: Event) -> Iterator[tuple[float, Chunk]]:
    """What `produce` emits in a thread, with the clock times, until it returns or `stop` is set.

    While nothing comes, there are empty chunks at the last rate.
    """
    queue, closed = Queue[tuple[float, Chunk] | Exception | None](QUEUED_CHUNKS), Event()

    def put(item: tuple[float, Chunk] | Exception | None) -> None:
        while not (closed.is_set() or stop.is_set()):
            with suppress(Full):
                return queue.put(item, timeout=IDLE_SECONDS)
        raise _UnwantedError

    def emit(chunk: Chunk) -> None:
        now = time.time()
        for first in range(0, chunk.samples.shape[1], CHUNK_SAMPLES):
            put((now, Chunk(chunk.rate, chunk.samples[:, first : first + CHUNK_SAMPLES])))

    def work() -> None:
        with suppress(_UnwantedError):
            try:
                produce(emit)
                put(None)
            except Exception as error:
                put(error)

    Thread(target=work, daemon=True).start()
    rate = RATE
    try:
        while not (stop.is_set() and queue.empty()):
            try:
                item = queue.get(timeout=IDLE_SECONDS)
            except Empty:
                item = time.time(), Chunk(rate, np.zeros((1, 0), np.float32))
            if item is None:
                return
            if isinstance(item, Exception):
                raise item
            rate = item[1].rate
            yield item
    finally:
        closed.set()


def from_first_sound(heard: Iterator[tuple[float, Chunk]]) -> Iterator[tuple[float, Chunk]]:
    return dropwhile(lambda arrival: not arrival[1].samples.size, heard)


def silence(seconds: float, rate: int) -> Iterable[Chunk]:
    samples = round(seconds * rate)
    for first in range(0, samples, CHUNK_SAMPLES):
        yield Chunk(rate, np.zeros((1, min(CHUNK_SAMPLES, samples - first)), np.float32))


def seconds_in(chunk: Chunk) -> float:
    return chunk.samples.shape[1] / chunk.rate
