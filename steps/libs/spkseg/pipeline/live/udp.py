"""RTLSDR-Airband's UDP stream: bare samples, and none while the squelch is shut."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from threading import Event
from urllib.parse import SplitResult

from spkseg.errors import SpksegError
from spkseg.io.audio.reading import at_rate
from spkseg.io.audio.source import Chunk
from spkseg.io.audio.streams import Emit, raw_chunks
from spkseg.pipeline.live.arrivals import (
    Stream,
    arrivals,
    from_first_sound,
    named_by_time,
    seconds_in,
    silence,
)
from spkseg.segmentation.cues import RATE

LOOPBACK = "127.0.0.1"
# Datagrams come up to this many seconds late, or early, within a transmission.
JITTER, MOST_EARLY = 0.25, 0.5
RECEIVE_BUFFER = 1 << 22


def udp_stream(url: SplitResult, raw: str, rate: int, stop: Event) -> Iterator[Stream]:
    host = url.hostname or LOOPBACK
    if not url.port:
        raise SpksegError("a UDP address needs a port, as in udp://:7355")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.socket(family, socket.SOCK_DGRAM) as receiver:
        receiver.settimeout(JITTER)
        with suppress(OSError):
            receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
        try:
            receiver.bind((host, url.port))
        except (OSError, UnicodeError) as error:
            raise SpksegError(f"cannot listen on udp://{host}:{url.port}: {error}") from None

        def produce(emit: Emit) -> None:
            while True:  # until the socket is closed
                with suppress(TimeoutError):
                    emit(next(raw_chunks([receiver.recv(1 << 16)], raw, rate)))

        heard = from_first_sound(arrivals(produce, stop))
        if first := next(heard, None):
            origin = first[0] - seconds_in(first[1])
            chunks = with_pauses(chain([first], heard), origin)
            yield named_by_time(f"udp{url.port}", origin, at_rate(chunks, RATE))


def with_pauses(heard: Iterable[tuple[float, Chunk]], origin: float) -> Iterator[Chunk]:
    """Silence stands for the time in which nothing was sent, so that the clock stays right."""
    position, usual, is_paused = origin, 0.0, False
    for now, chunk in heard:
        usual = seconds_in(chunk) or usual
        behind = now - usual - position
        if behind > (0 if is_paused else JITTER):
            yield from silence(behind, chunk.rate)
            position, is_paused = position + round(behind * chunk.rate) / chunk.rate, True
        is_paused &= not chunk.samples.size
        position = min(position + seconds_in(chunk), now + MOST_EARLY)
        yield chunk
