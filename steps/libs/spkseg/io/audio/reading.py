"""Decoding audio to mono float32 on the 16-bit scale, as Kaldi sees it."""

import os
import subprocess
import wave
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from stat import S_ISREG
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from spkseg.io.audio.envelopes import Envelopes, distinct_signals
from spkseg.io.audio.headers import joined_files, wav_layout
from spkseg.io.audio.pcm import pcm16_chunks
from spkseg.io.audio.source import MIX, AudioError, AudioSource, Chunk, Extent, OpenAudio
from spkseg.io.store.atomic import atomic_write

MAX_HOURS = 100
MAX_CHANNELS = 64
MIN_RATE, MAX_RATE = 1000, 768_000
HEADER_BYTES = 1 << 16
CHOOSE = "pick one with reco2channel, or mix them with a command in wav.scp"


def stream_audio(source: AudioSource, rate: int, one_signal: bool = False) -> Iterator[np.ndarray]:
    """Consecutive chunks of a recording, resampled to `rate`.

    With `one_signal`, a mix of unrelated channels is an error, raised after the last chunk.
    """
    return at_rate(_mono_chunks(source, one_signal), rate)


def at_rate(chunks: Iterable[Chunk], rate: int) -> Iterator[np.ndarray]:
    """The samples of chunks with one channel, whose own rate may change."""
    for native_rate, alike in groupby(chunks, lambda chunk: chunk.rate):
        mono = (chunk.samples[0] for chunk in alike)
        if native_rate == rate:
            yield from mono
        else:
            from spkseg.io.audio.ffmpeg import resample

            yield from resample(mono, native_rate, rate)


def read_audio(source: AudioSource | Path, rate: int) -> np.ndarray:
    """A whole recording in memory."""
    if isinstance(source, Path):
        source = AudioSource(str(source))
    return np.concatenate([np.zeros(0, np.float32), *stream_audio(source, rate)])


def read_header(source: AudioSource) -> OpenAudio:
    """It is closed, so it gives no chunks. A command is stopped early where that is enough."""
    if source.is_command:
        start = f"{{ ({source.location}\n) || true; }} | head -c {HEADER_BYTES}"
        with (
            suppress(AudioError),
            _bytes_of(replace(source, location=start)) as file,
            _decoder(file) as audio,
        ):
            return audio
    with _bytes_of(source) as file, _decoder(file) as audio:
        return audio


def read_envelopes(source: AudioSource) -> list[np.ndarray]:
    """The envelope of each channel of each track."""
    found: list[np.ndarray] = []
    with _bytes_of(source) as file:
        with _decoder(file) as audio:
            tracks = len(audio.tracks)
        for track in range(tracks):
            envelopes = Envelopes()
            for chunk in _track_chunks(replace(file, is_quiet=True), track):
                envelopes.add(chunk)
            found += envelopes.of_channels()
    return found


def cut_spans(
    chunks: Iterable[np.ndarray], spans: Iterable[tuple[int, int]]
) -> Iterator[np.ndarray]:
    """The samples of each (first, stop) span, in one pass. Spans come sorted and may overlap.

    A span that runs past the end of the audio comes out short.
    """
    stream = iter(chunks)
    held: deque[tuple[int, np.ndarray]] = deque()
    end = 0
    for first, stop in spans:
        while True:
            while held and held[0][0] + len(held[0][1]) <= first:
                held.popleft()
            if end >= stop or (chunk := next(stream, None)) is None:
                break
            held.append((end, chunk))
            end += len(chunk)
        parts = [chunk[max(first - at, 0) : stop - at] for at, chunk in held if at < stop]
        yield parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0, np.float32), *parts])


def write_wav(path: Path, samples: np.ndarray, rate: int) -> None:
    """16-bit PCM from samples on the 16-bit scale: a vector, or samples by channels."""
    with atomic_write(path, "wb") as file, wave.open(file, "wb") as writer:
        writer.setnchannels(1 if samples.ndim == 1 else samples.shape[1])
        writer.setsampwidth(2)
        writer.setframerate(rate)
        writer.writeframes(pcm16(samples))


def pcm16(samples: np.ndarray) -> bytes:
    return np.rint(samples).clip(-32768, 32767).astype("<i2").tobytes()


@contextmanager
def _command_output(command: str) -> Iterator[IO[bytes]]:
    """Spooled to disk, so that a command which fails late is never taken for a short recording."""
    with TemporaryFile() as output:
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
        if done.returncode:
            said = done.stderr.strip()[-300:]
            raise AudioError(f"{command} |: the command exited with {done.returncode}. {said}")
        output.seek(0)
        yield output


@contextmanager
def _bytes_of(source: AudioSource) -> Iterator[Extent]:
    name = source.location
    try:
        if not source.is_command and not S_ISREG(Path(name).stat().st_mode):
            raise AudioError(f"{name}: not a regular file; a command can be listed in wav.scp")
        with _command_output(name) if source.is_command else Path(name).open("rb", 0) as file:
            yield Extent(name, file.fileno(), 0, file.seek(0, os.SEEK_END), source.is_command)
    except OSError as error:
        raise AudioError(f"{name}: {error.strerror}") from None


@contextmanager
def _decoder(file: Extent) -> Iterator[OpenAudio]:
    opened: AbstractContextManager[OpenAudio]
    # FFmpeg would search plain WAV for hidden streams, for longer than it takes to read it.
    if (wav := wav_layout(file)) and wav.is_pcm16:
        encoding = f"WAV from byte {wav.first_byte}"
        seconds = file.size / max(2 * wav.channels * wav.rate, 1)
        plain = OpenAudio(
            (wav.channels,), wav.rate, encoding, lambda _: pcm16_chunks(file, wav), seconds
        )
        opened = nullcontext(plain)
    else:
        from spkseg.io.audio.ffmpeg import open_with_ffmpeg

        opened = open_with_ffmpeg(file, wav)
    with opened as audio:
        _require_limits(file, sum(audio.tracks), audio.rate)
        yield audio


def _require_limits(file: Extent, channels: int, rate: int) -> None:
    if not (0 < channels <= MAX_CHANNELS and MIN_RATE <= rate <= MAX_RATE):
        raise file.error(
            f"it claims {channels} channels at {rate} Hz; the limits "
            f"are {MAX_CHANNELS} channels and {MIN_RATE} to {MAX_RATE} Hz"
        )


def _track_chunks(file: Extent, track: int, sole: bool = False) -> Iterator[Chunk]:
    """A track of each of the files that were joined into this one. `sole` allows no other."""
    seconds, tracks = 0.0, 0
    for part in joined_files(file):
        with _decoder(part) as audio:
            if len(audio.tracks) != (tracks := tracks or len(audio.tracks)):
                raise file.error("it joins files with different numbers of tracks")
            if sole and tracks > 1:
                raise file.error(f"it has {tracks} tracks; {CHOOSE}")
            for chunk in audio.chunks(track):
                _require_limits(file, len(chunk.samples), chunk.rate)
                if (seconds := seconds + chunk.samples.shape[1] / chunk.rate) > MAX_HOURS * 3600:
                    raise file.error(f"longer than the limit of {MAX_HOURS} h")
                yield chunk


def _mono_chunks(source: AudioSource, one_signal: bool) -> Iterator[Chunk]:
    with _bytes_of(source) as file:
        if source.channel != MIX:
            yield from _channel_chunks(file, source.channel)
            return
        envelopes = Envelopes()
        for chunk in _track_chunks(file, 0, sole=one_signal):
            if len(chunk.samples) > 1:
                if one_signal:
                    envelopes.add(chunk)
                chunk = Chunk(chunk.rate, _mixed(chunk.samples)[None])
            yield chunk
        if len(signals := distinct_signals(envelopes.of_channels())) > 1:
            raise file.error(f"channels {signals[0]} and {signals[1]} are unrelated; {CHOOSE}")


def _channel_chunks(file: Extent, channel: int) -> Iterator[Chunk]:
    with _decoder(file) as audio:
        places = [(track, row) for track, count in enumerate(audio.tracks) for row in range(count)]
    if channel > len(places):
        raise file.error(f"no channel {channel}; it has {len(places)}")
    track, row = places[channel - 1]
    for rate, samples in _track_chunks(file, track):
        if row >= len(samples):
            raise file.error(f"a part of it has no channel {channel}")
        yield Chunk(rate, samples[row : row + 1].copy())


def _mixed(channels: np.ndarray) -> np.ndarray:
    # A channel wired the wrong way round would cancel the first one in a plain average.
    centred = channels - channels.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(centred, axis=1)
    first = np.argmax(norms >= 0.1 * norms.max())
    inverted = centred @ centred[first] < -0.5 * norms * norms[first]
    return np.where(inverted, -1, 1).astype(np.float32) @ channels / len(channels)
