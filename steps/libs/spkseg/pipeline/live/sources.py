"""Which source a user means, and the options that say how to read it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from urllib.parse import SplitResult, urlsplit

import numpy as np

from spkseg.errors import SpksegError, without_secrets
from spkseg.io.audio.reading import MAX_RATE, MIN_RATE
from spkseg.io.audio.recorder_names import parse_time
from spkseg.io.audio.streams import RAW_TYPES
from spkseg.options import option
from spkseg.pipeline.live.arrivals import Stream
from spkseg.pipeline.live.keeping import KeptRun
from spkseg.pipeline.live.pipes import arrays, pipe
from spkseg.pipeline.live.udp import udp_stream
from spkseg.pipeline.live.watching import Folder

Source = str | os.PathLike[str] | Iterable[np.ndarray]
# What RTLSDR-Airband sends, unless it was built for NFM.
UDP_CODING, UDP_RATE = "f32le", 8000
NO_RAW = "none"


@dataclass(frozen=True)
class SourceConfig:
    raw: str = option(NO_RAW, "bare samples of this type", choices=(NO_RAW, *RAW_TYPES))
    rate: int = option(0, "their sample rate", "HZ", low=0, high=MAX_RATE)
    channel: int = option(0, "channel to read, from 1; 0 mixes them", low=0)
    start_time: str = option("", "of a pipe's first sample, if not now", "TIME")

    def require(self, source: str, *, may: Iterable[str] = (), must: Iterable[str] = ()) -> None:
        for name, value in vars(self).items():
            is_given, flag = value != getattr(SourceConfig, name), "--" + name.replace("_", "-")
            if is_given and name not in (*may, *must):
                raise SpksegError(f"{flag} has no effect with {source}")
            if name in must and not is_given:
                raise SpksegError(f"{flag} is needed with {source}")
        if 0 < self.rate < MIN_RATE:
            raise SpksegError(f"--rate is in Hz: {self.rate} is too low")


def open_source(
    source: Source, config: SourceConfig, stop: Event
) -> Callable[[KeptRun | None], Iterator[Stream]]:
    """Checks what it can at once. The function that it gives starts to read."""
    start = parse_time(config.start_time, "--start-time") if config.start_time else None
    raw, rate, channel = config.raw.replace(NO_RAW, ""), config.rate, config.channel
    if not isinstance(source, str | os.PathLike):
        config.require("arrays", may=["channel", "start_time"], must=["rate"])
        given = [source] if isinstance(source, np.ndarray) else source
        return lambda _: arrays(given, rate, channel, start)
    text = os.fspath(source)
    if re.match(r"(?i)udp://", text):
        config.require("UDP", may=["raw", "rate"])
        url = _parsed(text)
        return lambda _: udp_stream(url, raw or UDP_CODING, rate or UDP_RATE, stop)
    if re.match(r"(?i)https?://", text):
        from spkseg.pipeline.live.icecast import Mount

        config.require("HTTP", may=["channel"])
        mount = Mount(_parsed(text), channel, stop)
        return lambda _: mount.streams()
    if text != "-" and not os.path.exists(text):  # noqa: PTH110
        shown = without_secrets(text).rpartition("@")[2]
        raise SpksegError(f"{shown}: no such folder or file, and not an http, https or udp address")
    if text != "-" and Path(text).is_dir():
        config.require("a folder", may=["channel"])
        return lambda kept: Folder(Path(text), channel, stop, kept).streams()
    if raw:
        config.require("--raw", may=["raw", "start_time"], must=["rate"])
    else:
        config.require("a pipe, unless with --raw", may=["channel", "start_time"])
    return lambda _: pipe(text, raw, rate, channel, start, stop)


def _parsed(text: str) -> SplitResult:
    """Python's own errors would quote the password."""
    with suppress(ValueError):
        url = urlsplit(text)
        if url.port != 0 and "@" not in url.path + url.query + url.fragment:
            return url
    raise SpksegError(
        f"{without_secrets(text)}: expected [USER:PASSWORD@]HOST[:PORT][/MOUNT], "
        "with any of / ? # @ [ ] in the password written as %2F and so on"
    )
