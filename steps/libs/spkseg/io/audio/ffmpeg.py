"""Decoding and resampling with FFmpeg's libraries. Plain WAV files never load this module."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, groupby
from typing import Any

import av
import numpy as np

from spkseg.io.audio.headers import WavLayout, end_of_tags, explain_refusal, require_all_read
from spkseg.io.audio.mp3_frames import whole_frames
from spkseg.io.audio.pcm import MISDECLARED, check_length, is_byte_swapped, is_pcm
from spkseg.io.audio.source import (
    CHUNK_SAMPLES,
    FULL_SCALE,
    Chunk,
    Extent,
    NoSoundError,
    OpenAudio,
)

# Containers in which samples follow one header, whose length may be wrong.
PLAIN = ("wav", "w64", "aiff", "au", "caf", "nistsphere")
# Containers whose timestamps show where audio is missing.
TIMED = ("ogg", "flac", "mov", "matroska", "asf", "wv", "mpegts", "mpeg", "flv")
# Bare frames, with no timestamps. Only in MP3 can the length of damage be worked out.
RAW = ("mp3", "aac", "amr", "ac3", "eac3")
# No playlists: an audio file must not make us open other files or the network.
CONTAINERS = (*PLAIN, *TIMED, *RAW, "avi")
LEAST_JUMP = 0.05  # timestamps are rounded, and jitter by less than this
LEAST_RESTART, LONGEST_JUMP = 0.5, 6 * 3600
LATEST_START = 600  # a later first timestamp is the clock of a stream, not a wait
NOTED_PLACES = 3
LEAST_BYTE_RATE = 2000  # 16 kbit/s, for a recorded stream that states no length
UNTIMED_DAMAGE = "it is damaged and has no timestamps, so later times would be wrong"
PCM_PACKET_SAMPLES = 1 << 15
EMPTY_BYTES = 4096  # the largest header of a file with no samples
MOST_WILD_SAMPLES = 0.02  # of other bytes read as floats, over a third are out of range
# What may follow the last packet: an index, tags, a frame that was cut short.
TRAILER_BYTES, INDEX_BYTES_PER_PACKET = 1 << 15, 16


@contextmanager
def open_with_ffmpeg(file: Extent, wav: WavLayout | None) -> Iterator[OpenAudio]:
    options = {"format_whitelist": ",".join(CONTAINERS), "ignore_length": str(int(bool(wav)))}
    content: Any = file.cut(0, wav.stop_byte if wav else file.size)
    try:
        with av.open(content, "r", options=options) as container:
            codecs = [stream.codec_context for stream in container.streams.audio]
            if not codecs and container.streams:
                raise NoSoundError(f"{file.name}: it has no audio track")
            if not codecs or None in codecs:
                raise ValueError
            first = codecs[0]
            steady_rate = first.bit_rate if (first.bit_rate or 1) % 8000 == 0 else 0
            encoding = f"{container.format.name} {first.name} {steady_rate} {[*container.metadata]}"
            chunks = partial(_chunks, container, file, wav)
            seconds = (container.duration or 0) / av.time_base or file.size / LEAST_BYTE_RATE
            tracks = tuple(codec.channels for codec in codecs)
            yield OpenAudio(tracks, first.sample_rate, encoding, chunks, seconds)
    except (av.FFmpegError, ValueError):
        raise file.error(explain_refusal(file)) from None


def resample(chunks: Iterable[np.ndarray], old_rate: int, rate: int) -> Iterator[np.ndarray]:
    # Its idle threads would outlive it until the next garbage collection, and hang a forked child.
    resampler = av.AudioResampler("flt", "mono", rate, threads=1)
    for chunk in chunks:
        if not len(chunk):  # a live source says that it is waiting
            yield chunk
            continue
        frame = av.AudioFrame.from_ndarray(chunk[None], "flt", "mono")
        frame.sample_rate = old_rate
        yield from (out.to_ndarray()[0] for out in resampler.resample(frame))
    yield from (out.to_ndarray()[0] for out in resampler.resample(None))


def _chunks(container: Any, file: Extent, wav: WavLayout | None, track: int) -> Iterator[Chunk]:
    stream, kind = container.streams.audio[track], container.format.name.split(",")[0]
    codec, is_swapped = stream.codec_context, False
    is_mp3 = codec.name.startswith("mp3")
    if wav:
        check_length(file, wav)
        if wav.is_big_endian and codec.name.endswith("le"):
            raise file.error("big-endian WAV is read only with 8 or 16 bits")
        file = file.cut(0, wav.stop_byte)
    packets: Iterator[Any]
    if kind in PLAIN and is_pcm(codec.name):
        samples = _pcm_extent(container, file, wav)
        is_swapped = is_byte_swapped(samples, codec.name.removeprefix("pcm_"), codec.channels)
        packets = _pcm_packets(samples, codec)
    else:
        packets = _accounted_packets(container, stream, file)
        if is_mp3 and kind not in TIMED:
            packets = whole_frames(packets, file)
    origin = (container.start_time or 0) / av.time_base
    if kind in ("mov", "matroska") and origin < LATEST_START:
        origin = 0
    elif kind == "ogg" and codec.name == "vorbis":
        packets = _from_first_page(packets, codec.sample_rate, file)
    items = decoded(packets, codec, file, may_lose=is_mp3 or kind not in RAW)
    frames = _on_time(items, origin if kind in TIMED else None, file)
    for _, run in groupby(frames, shape_of):
        for frame in _gather(run):
            channels = channels_of(frame, file)
            if is_swapped:
                channels = channels.astype(np.int16).byteswap().astype(np.float32)
            yield Chunk(frame.sample_rate, channels)


def _pcm_extent(container: Any, file: Extent, wav: WavLayout | None) -> Extent:
    """The samples go on past the length in the header, unless tags follow it."""
    if wav:
        return file.cut(wav.first_byte, file.size)
    first, stop = None, 0
    for packet in container.demux():
        if packet.size:
            first, stop = first or packet.pos, packet.pos + packet.size
    if first is None:
        if file.size > EMPTY_BYTES:
            raise file.error("its header was never finished, and says that it has no samples")
        return file.cut(0, 0)
    if (end := end_of_tags(file, stop)) == stop:
        return file.cut(first, file.size)
    require_all_read(file, end)
    return file.cut(first, stop)


def _pcm_packets(samples: Extent, codec: Any) -> Iterator[av.Packet]:
    width = codec.channels * int("".join(filter(str.isdigit, codec.name)) or 8) // 8
    while len(data := samples.read(width * PCM_PACKET_SAMPLES)) >= width:
        yield av.Packet(data[: len(data) - len(data) % width])


def _accounted_packets(container: Any, stream: Any, file: Extent) -> Iterator[av.Packet]:
    """The packets of one track. It is an error if the demuxer leaves much of the file unread."""
    end, allowed, is_adts = 0, TRAILER_BYTES, container.format.name == "aac"
    for packet in container.demux():
        if size := packet.size:
            position = packet.pos or 0
            if is_adts:
                position = _adts_position(bytes(packet), end, file)
            end, allowed = max(end, position) + size, allowed + INDEX_BYTES_PER_PACKET
            if packet.stream_index == stream.index:
                yield packet
    require_all_read(file, end_of_tags(file, end), allowed)


def _adts_position(frame: bytes, end: int, file: Extent) -> int:
    """FFmpeg passes over damage in raw AAC with no sign, not even in the packets' positions."""
    if file.at(end, len(frame)) == frame:
        return end
    position = end_of_tags(file, end)
    skipped = file.at(position, TRAILER_BYTES).find(frame)
    if skipped < 0 or (skipped and end):  # a recorded stream may start within a frame
        raise file.error(UNTIMED_DAMAGE)
    return position + skipped


def _from_first_page(packets: Iterator[Any], rate: int, file: Extent) -> Iterator[av.Packet]:
    """FFmpeg times the first page of Vorbis from 0, even if the stream was joined later."""
    first_page, end, shift = 0, 0, None
    for packet in packets:
        first_page = first_page or packet.pos
        if packet.pos in (first_page, None):
            end = (packet.pts or 0) + (packet.duration or 0)
        elif shift is None:
            shift = int.from_bytes(file.at(first_page + 6, 8), "little") - end
        if shift and shift > LEAST_JUMP * rate and packet.pts is not None:
            packet.pts -= shift
        yield packet


def decoded(
    packets: Iterable[Any], codec: Any, file: Extent, may_lose: bool
) -> Iterator[av.AudioFrame | float]:
    """Frames, and the seconds that were lost to damage. `packets` may hold such seconds too."""
    good = bad = bad_before = 0
    seconds = 0.0
    for packet in chain(packets, [None]):
        if isinstance(packet, float):
            yield packet
            continue
        try:
            frames = codec.decode(packet)
        except av.FFmpegError:
            bad, frames = bad + 1, []
            yield seconds
        if packet and packet.size > TRAILER_BYTES:
            room = sum(8 * frame.samples * frame.layout.nb_channels for frame in frames)
            if packet.size > TRAILER_BYTES + room:
                raise file.error(f"{packet.size} bytes of it cannot be read as audio")
        for frame in frames:
            if not may_lose and bad > bad_before and good:
                raise file.error(UNTIMED_DAMAGE)
            bad_before = bad
            good, seconds = good + 1, frame.samples / frame.sample_rate
            yield frame
    if bad > good:
        raise file.error("most of it cannot be decoded")


def _on_time(
    items: Iterable[av.AudioFrame | float], origin: float | None, file: Extent
) -> Iterator[av.AudioFrame]:
    """Frames, with silence for what is missing. `origin` is the timestamp of time 0, if any."""
    lost, clock, places = 0.0, 0.0, 0
    for frame in items:
        if isinstance(frame, float):
            lost += frame
            continue
        if origin is not None and (time := frame.time) is not None:
            jump = time - origin - clock
            if jump > LONGEST_JUMP or (jump < -LEAST_RESTART and places):
                raise file.error(f"its timestamps are damaged: they jump by {jump:.0f} s")
            if jump < -LEAST_RESTART:
                origin += jump
            lost = jump if jump > LEAST_JUMP else min(lost, max(jump, 0))
        if lost:
            if clock and (places := places + 1) <= NOTED_PLACES:
                file.warn(f"damaged or missing audio near {clock:.1f} s, read as silence")
            yield from silence_like(frame, round(lost * frame.sample_rate))
        lost, clock = 0.0, clock + lost + frame.samples / frame.sample_rate
        yield frame
    if places > NOTED_PLACES:
        file.warn(f"likewise in {places - NOTED_PLACES} more places")
    if lost and origin is not None:  # a recorded stream usually stops within a frame
        file.warn("the end is damaged or missing")


def silence_like(frame: av.AudioFrame, samples: int) -> Iterator[av.AudioFrame]:
    zero = b"\x80" if frame.format.name.startswith("u8") else b"\0"
    for first in range(0, samples, CHUNK_SAMPLES):
        count = min(CHUNK_SAMPLES, samples - first)
        silence = av.AudioFrame(frame.format.name, frame.layout, count)
        silence.sample_rate = frame.sample_rate
        for plane in silence.planes:
            plane.update(zero * plane.buffer_size)
        yield silence


def shape_of(frame: av.AudioFrame) -> tuple[int, int, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.format.name


def _gather(frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """Join codec frames into chunks long enough for numpy to pay off."""
    fifo = av.AudioFifo()
    for frame in chain(frames, [None]):
        if frame is not None:
            frame.pts = None
            fifo.write(frame)
        if (frame is None or fifo.samples >= CHUNK_SAMPLES) and (joined := fifo.read()):
            yield joined


def channels_of(frame: av.AudioFrame, file: Extent) -> np.ndarray:
    raw = frame.to_ndarray()
    if not frame.format.is_planar:
        raw = raw.reshape(-1, frame.layout.nb_channels).T
    if raw.dtype.kind == "f":
        # Float files are sometimes on an integer scale; beyond even that, a sample is damage.
        if not max(raw.max(), -raw.min()) <= 2.0**31:
            if np.mean(np.isfinite(raw) & (np.abs(raw) > 2.0**31)) > MOST_WILD_SAMPLES:
                raise file.error(MISDECLARED)
            raw = np.where(np.abs(raw) <= 2.0**31, raw, 0)
        return np.multiply(raw, FULL_SCALE, dtype=np.float32)
    if raw.dtype.kind == "u":
        return (raw.astype(np.float32) - 128) * 256
    return np.multiply(raw, 2.0 ** (16 - 8 * raw.itemsize), dtype=np.float32)
