"""Decoding and resampling with FFmpeg's libraries. Plain WAV files never load this module."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from typing import IO, Any

import av
import numpy as np

from spkseg.io.audio.headers import explain_refusal
from spkseg.io.audio.source import BLOCK_SAMPLES, FULL_SCALE, AudioError, Block, OpenAudio

log = logging.getLogger(__name__)

# No playlists: an audio file must not make us open other files or the network.
CONTAINERS = "wav,w64,flac,mp3,ogg,mov,aac,nistsphere,aiff,au,caf,matroska,amr,asf,wv"
# Demuxers that pass over damage without a word, and leave a jump in the timestamps.
SKIPPING_CONTAINERS = ("ogg", "flac")
LEAST_JUMP = 0.015
NOTED_PLACES = 3
# A packet and its frames, or None if it is damaged.
Decoded = tuple[av.Packet, list[av.AudioFrame] | None]


@contextmanager
def open_with_ffmpeg(file: IO[bytes], name: str, ignore_length: bool) -> Iterator[OpenAudio]:
    options = {"format_whitelist": CONTAINERS, "ignore_length": str(int(ignore_length))}
    try:
        with av.open(file, "r", options=options) as container:
            streams = container.streams.audio
            if not streams or streams[0].codec_context is None:
                raise ValueError
            runs = groupby(_decode(container, name), _shape_of)
            blocks = (block for _, frames in runs for block in _gather(frames))
            yield OpenAudio(streams[0].channels, streams[0].sample_rate, blocks)
    except (av.FFmpegError, ValueError):
        raise AudioError(f"{name}: {explain_refusal(file, name)}") from None


def resample(blocks: Iterable[np.ndarray], old_rate: int, rate: int) -> Iterator[np.ndarray]:
    # Its idle threads would outlive it until the next garbage collection, and hang a forked child.
    resampler = av.AudioResampler("flt", "mono", rate, threads=1)
    for block in blocks:
        frame = av.AudioFrame.from_ndarray(block[None], "flt", "mono")
        frame.sample_rate = old_rate
        yield from (out.to_ndarray()[0] for out in resampler.resample(frame))
    yield from (out.to_ndarray()[0] for out in resampler.resample(None))


def _decode(container: Any, name: str) -> Iterator[av.AudioFrame]:
    """Frames, with silence for those that are damaged so that later times stay right."""
    stream = container.streams.audio[0]
    is_mp3 = stream.codec_context.name.startswith("mp3") and stream.bit_rate
    may_skip = container.format.name in SKIPPING_CONTAINERS
    packets = _packets(container, stream)
    lost, clock, places = 0.0, None, 0
    for packet, frames in _without_mp3_junk(packets) if is_mp3 else packets:
        if frames is None and is_mp3:
            lost += 8 * packet.size / stream.bit_rate
        elif frames is None:
            lost += float((packet.duration or 0) * stream.time_base)
        for frame in frames or ():
            start = (clock or 0) + lost
            if may_skip and frame.time is not None:
                start = frame.time
                lost = start - clock if clock and start - clock > LEAST_JUMP else 0
            if lost:
                if (places := places + 1) <= NOTED_PLACES:
                    log.warning("%s: damaged audio near %.1f s, read as silence", name, start)
                yield from _silence_like(frame, lost)
            lost, clock = 0, start + frame.samples / frame.sample_rate
            yield frame
    if places > NOTED_PLACES:
        log.warning("%s: likewise in %d more places", name, places - NOTED_PLACES)
    if lost and clock is None:
        raise AudioError(f"{name}: no frame of it can be decoded")
    if lost and not is_mp3:  # a recorded stream of MP3 usually stops in the middle of a frame
        log.warning("%s: the end is damaged or missing", name)


def _packets(container: Any, stream: Any) -> Iterator[Decoded]:
    decode = stream.codec_context.decode
    for packet in container.demux(stream):
        try:
            frames = decode(packet)
        except av.FFmpegError:
            frames = None
        yield packet, frames


def _without_mp3_junk(packets: Iterator[Decoded]) -> Iterator[Decoded]:
    """The parser joins damaged bytes to the next frame, and takes some for a frame of their own,
    at any rate. So the packets on either side of damage are not trusted either."""
    held: list[Decoded] = []
    junk: list[Decoded] = []
    for packet, frames in packets:
        head = bytes(packet)[:3] or b"\xff"
        if head in (b"ID3", b"TAG"):  # where two files were joined
            frames = frames or []
        elif frames is None or head[0] != 0xFF:
            junk.append((packet, None))
            continue
        if junk and frames:
            yield from ((item[0], None) for item in [*held, *junk, (packet, frames)])
            held, junk = [], []
        else:
            yield from held
            held = [(packet, frames)]
    yield from held + junk


def _silence_like(frame: av.AudioFrame, seconds: float) -> Iterator[av.AudioFrame]:
    for _ in range(round(seconds * frame.sample_rate / frame.samples)):
        silence = av.AudioFrame(frame.format.name, frame.layout.name, frame.samples)
        silence.sample_rate = frame.sample_rate
        for plane in silence.planes:
            plane.update(bytes(plane.buffer_size))
        yield silence


def _shape_of(frame: av.AudioFrame) -> tuple[int, int, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.format.name


def _gather(frames: Iterator[av.AudioFrame]) -> Iterator[Block]:
    """Join codec frames into blocks long enough for numpy to pay off."""
    fifo = av.AudioFifo()
    for frame in chain(frames, [None]):
        if frame is not None:
            frame.pts = None
            fifo.write(frame)
        if (frame is None or fifo.samples >= BLOCK_SAMPLES) and (joined := fifo.read()):
            yield Block(joined.sample_rate, _channels_of(joined))


def _channels_of(frame: av.AudioFrame) -> np.ndarray:
    raw = frame.to_ndarray()
    if not frame.format.is_planar:
        raw = raw.reshape(-1, frame.layout.nb_channels).T
    if raw.dtype.kind == "f":
        # Float files are sometimes on an integer scale; beyond even that, a sample is damage.
        if not max(raw.max(), -raw.min()) <= 2.0**31:
            raw = np.where(np.abs(raw) <= 2.0**31, raw, 0)
        return np.multiply(raw, FULL_SCALE, dtype=np.float32)
    if raw.dtype.kind == "u":
        return (raw.astype(np.float32) - 128) * 256
    return np.multiply(raw, 2.0 ** (16 - 8 * raw.itemsize), dtype=np.float32)
