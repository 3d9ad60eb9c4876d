"""Decoding audio that is still arriving. Samples are handed on before each wait for more bytes."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from spkseg.io.audio.source import FULL_SCALE, MIX, AudioError, Chunk, Extent

RAW_TYPES = {"s16le": "<i2", "f32le": "<f4"}
READ_BYTES = 1 << 14
# So many packets in a row that do not decode are of another codec.
MOST_LOST = 200

Read = Callable[[int], bytes]
Emit = Callable[[Chunk], None]


def mono_chunk(channels: np.ndarray, rate: int, channel: int, name: str) -> Chunk:
    if channel > len(channels):
        raise AudioError(f"{name}: no channel {channel}; it has {len(channels)}")
    chosen = channels if channel == MIX else channels[channel - 1 : channel]
    return Chunk(rate, chosen.mean(axis=0, keepdims=True) if len(channels) > 1 else chosen)


def scaled(samples: np.ndarray) -> np.ndarray:
    """Floats from -1 to 1, or whole numbers that fill their type, on the 16-bit scale."""
    if samples.dtype.kind == "f":
        return np.where(np.abs(samples) <= 2.0**31, samples, 0).astype(np.float32) * FULL_SCALE
    info = np.iinfo(samples.dtype)
    return ((samples - (info.min + info.max + 1) / 2) * 2.0 ** (16 - info.bits)).astype(np.float32)


def raw_chunks(blocks: Iterable[bytes], coding: str, rate: int) -> Iterator[Chunk]:
    """One channel with no header. A block may end within a sample."""
    kind, rest = np.dtype(RAW_TYPES[coding]), b""
    for block in blocks:
        samples = np.frombuffer(data := rest + block, kind, len(data) // kind.itemsize)
        rest = data[samples.nbytes :]
        yield Chunk(rate, scaled(samples)[None])


class _Decoding:
    """The file that FFmpeg reads. It gathers frames, which are too short for numpy to pay off."""

    def __init__(self, read: Read, emit: Emit, name: str, channel: int) -> None:
        self._read, self._emit, self._channel = read, emit, channel
        self.file, self.error = Extent(name, -1, 0, 0), list[Exception]()
        self._shape: tuple[int, int, str] | None = None
        self._fifo: Any = None

    def read(self, count: int) -> bytes:
        try:
            self.flush()
            return b"" if self.error else self._read(min(count, READ_BYTES))
        except Exception as error:  # av would print it
            self.error.append(error)
            return b""

    def add(self, frame: Any) -> None:
        from av import AudioFifo

        from spkseg.io.audio.ffmpeg import shape_of

        if (shape := shape_of(frame)) != self._shape:
            self.flush()
            self._shape, self._fifo = shape, AudioFifo()
        frame.pts = None
        self._fifo.write(frame)

    def flush(self) -> None:
        from spkseg.io.audio.ffmpeg import channels_of

        if self._fifo is not None and (frame := self._fifo.read()):
            channels = channels_of(frame, self.file)
            self._emit(mono_chunk(channels, frame.sample_rate, self._channel, self.file.name))


def decode_stream(read: Read, emit: Emit, name: str, channel: int) -> None:
    """Any container that needs no seeking, to its end. Damage becomes silence."""
    import av

    from spkseg.io.audio.ffmpeg import CONTAINERS, decoded, silence_like

    source: Any = _Decoding(read, emit, name, channel)
    options = {"format_whitelist": ",".join(CONTAINERS), "ignore_length": "1"}
    # FFmpeg would otherwise wait for seconds of audio before it gives any.
    options |= {"probesize": "32", "analyzeduration": "1", "max_probe_packets": "1"}
    last, lost = None, 0
    try:
        with av.open(source, "r", options=options) as container:
            track = container.streams.audio[0]
            for item in decoded(container.demux(track), track.codec_context, source.file, True):
                if not isinstance(item, float):
                    source.add(last := item)
                    lost = 0
                elif (lost := lost + 1) > MOST_LOST:
                    raise ValueError
                elif last:
                    source.add(next(silence_like(last, last.samples)))
        if not last:
            raise ValueError
    except (av.FFmpegError, ValueError, IndexError, AttributeError):
        cause = (
            "its format has changed"
            if last
            else "not audio that can be streamed, or bare samples without --raw"
        )
        source.error.append(AudioError(f"{name}: {cause}"))
    source.flush()
    if source.error:
        raise source.error[0]
