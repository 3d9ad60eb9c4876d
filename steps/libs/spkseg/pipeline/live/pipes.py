"""Sources whose time is that of their samples: a pipe, and a program's arrays."""

import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import chain
from threading import Event

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.audio.reading import at_rate
from spkseg.io.audio.source import Chunk
from spkseg.io.audio.streams import READ_BYTES, Emit, decode_stream, mono_chunk, raw_chunks, scaled
from spkseg.pipeline.live.arrivals import Stream, arrivals, from_first_sound, named_by_time
from spkseg.segmentation.cues import RATE

NAME = "stream"


def pipe(
    path: str, raw: str, rate: int, channel: int, start: datetime | None, stop: Event
) -> Iterator[Stream]:
    """`path` is - for standard input."""
    name = "standard input" if path == "-" else path

    def produce(emit: Emit) -> None:
        with open(0 if path == "-" else path, "rb", 0, closefd=path != "-") as file:
            if file.isatty():
                raise SpksegError(f"{name} is a terminal; pipe audio into it")
            if not raw:
                decode_stream(file.read, emit, name, channel)
                return
            for chunk in raw_chunks(iter(partial(file.read, READ_BYTES), b""), raw, rate):
                emit(chunk)

    heard = from_first_sound(arrivals(produce, stop))
    if first := next(heard, None):
        chunks = (chunk for _, chunk in chain([first], heard))
        yield named_by_time(NAME, start or first[0], at_rate(chunks, RATE))
    elif not stop.is_set():
        raise SpksegError(f"{name} is empty")


def arrays(
    given: Iterable[np.ndarray], rate: int, channel: int, start: datetime | None
) -> Iterator[Stream]:
    """Each is a vector, or samples by channels as sound libraries give them."""

    def chunk_of(item: np.ndarray) -> Chunk:
        samples = np.asarray(item)
        is_audio = samples.dtype.kind == "f" or samples.dtype in ("u1", "i2", "i4")
        if not is_audio or samples.ndim not in (1, 2) or np.prod(samples.shape[1:]) > 64:
            raise SpksegError(
                "listen(): expected arrays of samples, or samples by channels, as floats, "
                f"int16 or int32; found {samples.dtype} of shape {samples.shape}"
            )
        return mono_chunk(np.atleast_2d(scaled(samples).T), rate, channel, "listen()")

    yield named_by_time(NAME, start or time.time(), at_rate(map(chunk_of, given), RATE))
