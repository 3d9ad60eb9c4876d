"""An Icecast mount, reopened when it drops or stalls, and held to the clock."""

import logging
import time
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from itertools import chain
from math import inf
from pathlib import PurePosixPath
from threading import Event
from urllib.parse import SplitResult, quote, unquote, unquote_to_bytes

import numpy as np

from spkseg.errors import SpksegError, without_secrets
from spkseg.io.audio.reading import at_rate
from spkseg.io.audio.recordings import as_id
from spkseg.io.audio.source import AudioError, Chunk
from spkseg.io.audio.streams import Emit, decode_stream
from spkseg.pipeline.live.arrivals import (
    IDLE_SECONDS,
    Stream,
    arrivals,
    named_by_time,
    seconds_in,
    silence,
)
from spkseg.segmentation.cues import RATE

log = logging.getLogger(__name__)

# All in seconds. A connection is given up after so long without a byte.
TIMEOUT = 8.0
FIRST_WAIT, LONGEST_WAIT = 0.5, 30.0
# After a new connection or such a stall, a server sends a backlog. A lull ends it.
STALL, LULL, LONGEST_GATHERING = 2.0, 0.1, 1.0
# Icecast's default backlog, 64 kB, is half a minute at 16 kbit/s.
LONGEST_BACKLOG = 120.0
# Audio arrives in blocks, so its time is known no better than this.
TOLERANCE = 0.5
# A source that gains more than this on the clock is not live, and repeats nothing.
MOST_AHEAD = 5.0
# Enough silence to end a turn.
CLOSING_SILENCE = 1.0
IDLE = Chunk(RATE, np.zeros((1, 0), np.float32))


class _LostError(SpksegError):
    """It may come back."""


class Mount:
    def __init__(self, url: SplitResult, channel: int, stop: Event) -> None:
        if not url.hostname:
            raise SpksegError(f"{without_secrets(url.geturl())}: the address has no host")
        self._url, self._channel, self._stop = url, channel, stop
        self._shown = without_secrets(url.geturl())
        # The clock times of the first sample and of the next one, and how far that was ahead.
        self._origin = self._position = self._ahead = 0.0

    def streams(self) -> Iterator[Stream]:
        chunks = self._chunks()
        if first := next((chunk for chunk in chunks if chunk.samples.size), None):
            name = as_id(PurePosixPath(unquote(self._url.path)).stem[:60]).strip(".") or "stream"
            yield named_by_time(name, self._origin, at_rate(chain([first], chunks), RATE))

    def _chunks(self) -> Iterator[Chunk]:
        """A failure is an error only before any audio, or if the password is refused."""
        wait, lost_at = FIRST_WAIT, 0.0
        while not self._stop.is_set():
            before, failures = self._position, list[Exception]()
            yield from self._on_clock(arrivals(partial(self._receive, failures), self._stop))
            if not failures:
                return
            if not self._origin or not isinstance(failures[0], _LostError | AudioError):
                raise failures[0]
            if self._position > before:
                lost_at = self._position
                wait = FIRST_WAIT if self._position - before > LONGEST_WAIT else wait
            else:
                until = max(lost_at + CLOSING_SILENCE, time.time() - LONGEST_BACKLOG)
                yield from self._silence_until(until, RATE)
            log.info("%s; trying again in %g s", failures[0], wait)
            for _ in range(round(wait / IDLE_SECONDS)):
                if not self._stop.wait(IDLE_SECONDS):
                    yield IDLE
            wait = min(2 * wait, LONGEST_WAIT)

    def _on_clock(self, heard: Iterable[tuple[float, Chunk]]) -> Iterator[Chunk]:
        backlog, began, last, is_new = list[Chunk](), 0.0, -inf, True
        for now, chunk in chain(heard, [(inf, IDLE)]):
            if backlog and (
                now - last > LULL or now - began > LONGEST_GATHERING or self._is_long(backlog)
            ):
                yield from self._placed(backlog, last, is_new)
                backlog, is_new = [], False
            if not chunk.samples.size:
                yield from [] if backlog else [chunk]
                continue
            if backlog or now - last > STALL:
                began = began if backlog else now
                backlog.append(chunk)
            else:
                self._position += seconds_in(chunk)
                self._ahead = self._position - now
                yield chunk
            last = now

    @staticmethod
    def _is_long(backlog: list[Chunk]) -> bool:
        return sum(map(seconds_in, backlog)) > LONGEST_BACKLOG

    def _placed(self, backlog: list[Chunk], now: float, is_new: bool) -> Iterator[Chunk]:
        """It ends at `now`. Silence fills a gap before it, and what it repeats is left out."""
        start = now - sum(map(seconds_in, backlog))
        if not self._origin:
            self._origin = self._position = start
        if start - self._position > TOLERANCE:
            yield from self._silence_until(start, backlog[0].rate)
        repeated = self._position - start
        repeated *= is_new and repeated > TOLERANCE and self._ahead < MOST_AHEAD
        for chunk in backlog:
            fresh = Chunk(chunk.rate, chunk.samples[:, round(max(repeated, 0) * chunk.rate) :])
            repeated -= seconds_in(chunk)
            self._position += seconds_in(fresh)
            yield fresh
        self._ahead = self._position - now

    def _silence_until(self, until: float, rate: int) -> Iterator[Chunk]:
        yield from silence(until - self._position, rate)
        self._position = max(self._position, until)

    def _receive(self, failures: list[Exception], emit: Emit) -> None:
        """A file of known length may end; a stream may not."""
        kind = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        try:
            with closing(kind(str(self._url.hostname), self._url.port, timeout=TIMEOUT)) as server:
                response = self._open(server)
                decode_stream(response.read1, emit, self._shown, self._channel)
            if response.length:
                raise SpksegError(f"{self._shown}: the download was cut short")
            if response.length is None:
                raise _LostError(f"{self._shown}: the stream ended")
        except (OSError, HTTPException, UnicodeError) as error:
            cause = getattr(error, "strerror", "") or type(error).__name__
            cause = "it has stalled" if isinstance(error, TimeoutError) else cause
            failures.append(_LostError(f"{self._shown}: {cause}"))
        except SpksegError as error:
            failures.append(error)

    def _open(self, server: HTTPConnection) -> HTTPResponse:
        url, headers = self._url, {"User-Agent": "spkseg"}
        if url.username is not None:
            login = unquote_to_bytes(f"{url.username}:{url.password or ''}")
            headers["Authorization"] = f"Basic {b64encode(login).decode()}"
        target = (url.path or "/") + f"?{url.query}" * bool(url.query)
        server.request("GET", quote(target, safe="/?&=%:@+,;!$'()*"), headers=headers)
        response = server.getresponse()
        if response.status in (401, 403):
            raise SpksegError(
                f"{self._shown}: access is refused ({response.status}); check the user and "
                "password, as in http://USER:PASSWORD@HOST:PORT/MOUNT"
            )
        if target := response.getheader("Location", ""):
            where = without_secrets("".join(filter(str.isprintable, target)))
            raise _LostError(
                f"{self._shown}: it points to {where}; give that address if you trust it"
            )
        if response.status != 200:
            cause = "no such mount" if response.status == 404 else "the server refuses"
            raise _LostError(f"{self._shown}: {cause} ({response.status})")
        if any(
            k in response.getheader("Content-Type", "").lower() for k in ("mpegurl", "pls", "xspf")
        ):
            raise _LostError(f"{self._shown}: a playlist; give the address that it lists")
        return response
