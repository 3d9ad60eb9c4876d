"""Decoding audio to mono float32 on the 16-bit scale, as Kaldi sees it."""

import logging
import subprocess
import wave
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import groupby
from pathlib import Path
from stat import S_ISREG
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from spkseg.io.audio.headers import WavLayout, wav_layout
from spkseg.io.audio.source import BLOCK_SAMPLES, MIX, AudioError, AudioSource, Block, OpenAudio
from spkseg.io.store.atomic import atomic_write

log = logging.getLogger(__name__)

AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".opus", ".ogg", ".m4a", ".aac", ".sph")
MAX_HOURS = 100
MAX_CHANNELS = 64
MIN_RATE, MAX_RATE = 1000, 768_000


def stream_audio(source: AudioSource, rate: int) -> Iterator[np.ndarray]:
    """Consecutive blocks of a recording, resampled to `rate`."""
    samples = 0
    with open_audio(source) as audio:
        for native_rate, blocks in groupby(audio.blocks, lambda block: block.rate):
            mono: Iterator[np.ndarray] = (_to_mono(block.samples, source) for block in blocks)
            if native_rate != rate:
                from spkseg.io.audio.ffmpeg import resample

                mono = resample(mono, native_rate, rate)
            for block in mono:
                samples += len(block)
                if samples > MAX_HOURS * 3600 * rate:
                    raise AudioError(f"{source.location}: longer than the limit of {MAX_HOURS} h")
                yield block


def read_audio(source: AudioSource | Path, rate: int) -> np.ndarray:
    """A whole recording in memory."""
    if isinstance(source, Path):
        source = AudioSource(str(source))
    return np.concatenate([np.zeros(0, np.float32), *stream_audio(source, rate)])


def count_channels(source: AudioSource) -> int:
    with open_audio(source) as audio:
        return audio.channels


@contextmanager
def open_audio(source: AudioSource) -> Iterator[OpenAudio]:
    name = source.location
    try:
        if not source.is_command and not S_ISREG(Path(name).stat().st_mode):
            raise AudioError(f"{name}: not a regular file; a command can be listed in wav.scp")
        with (
            _command_output(name) if source.is_command else Path(name).open("rb") as file,
            _decoder(file, source) as audio,
        ):
            if not (0 < audio.channels <= MAX_CHANNELS and MIN_RATE <= audio.rate <= MAX_RATE):
                raise AudioError(
                    f"{name}: it claims {audio.channels} channels at {audio.rate} Hz; the limits "
                    f"are {MAX_CHANNELS} channels and {MIN_RATE} to {MAX_RATE} Hz"
                )
            yield audio
    except OSError as error:
        raise AudioError(f"{name}: {error.strerror}") from None


def cut_spans(
    blocks: Iterable[np.ndarray], spans: Iterable[tuple[int, int]]
) -> Iterator[np.ndarray]:
    """The samples of each (first, stop) span, in one pass. Spans come sorted and may overlap.

    A span that runs past the end of the audio comes out short.
    """
    stream = iter(blocks)
    held: deque[tuple[int, np.ndarray]] = deque()
    end = 0
    for first, stop in spans:
        while True:
            while held and held[0][0] + len(held[0][1]) <= first:
                held.popleft()
            if end >= stop or (block := next(stream, None)) is None:
                break
            held.append((end, block))
            end += len(block)
        parts = [block[max(first - at, 0) : stop - at] for at, block in held if at < stop]
        yield parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0, np.float32), *parts])


def write_wav(path: Path, samples: np.ndarray, rate: int) -> None:
    """16-bit PCM from samples on the 16-bit scale: a vector, or samples by channels."""
    with atomic_write(path, "wb") as file, wave.open(file, "wb") as writer:
        writer.setnchannels(1 if samples.ndim == 1 else samples.shape[1])
        writer.setsampwidth(2)
        writer.setframerate(rate)
        writer.writeframes(np.rint(samples).clip(-32768, 32767).astype("<i2").tobytes())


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


def _decoder(file: IO[bytes], source: AudioSource) -> AbstractContextManager[OpenAudio]:
    wav = wav_layout(file)
    wrong_length = wav is not None and wav.length_is_wrong
    if wrong_length and not source.is_command:  # a program writing to a pipe cannot know it
        log.warning("%s: the WAV header has a wrong length; reading to the end", source.location)
    # FFmpeg would search such a file for hidden streams, for longer than it takes to read it.
    if wav and wav.is_pcm16:
        return nullcontext(OpenAudio(wav.channels, wav.rate, _pcm16_blocks(file, wav)))
    from spkseg.io.audio.ffmpeg import open_with_ffmpeg

    return open_with_ffmpeg(file, source.location, wrong_length)


def _pcm16_blocks(file: IO[bytes], wav: WavLayout) -> Iterator[Block]:
    step = 2 * wav.channels * BLOCK_SAMPLES
    file.seek(wav.first_byte)
    for first in range(wav.first_byte, wav.stop_byte, step):
        data = file.read(min(step, wav.stop_byte - first))
        if count := len(data) // (2 * wav.channels):
            rows = np.frombuffer(data, "<i2", count * wav.channels).reshape(count, -1)
            yield Block(wav.rate, rows.T.astype(np.float32, order="C"))


def _to_mono(channels: np.ndarray, source: AudioSource) -> np.ndarray:
    if source.channel > len(channels):
        raise AudioError(f"{source.location}: no channel {source.channel}; it has {len(channels)}")
    if source.channel != MIX or len(channels) == 1:
        return np.ascontiguousarray(channels[max(source.channel - 1, 0)])
    # A channel wired the wrong way round would cancel the first one in a plain average.
    centred = channels - channels.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(centred, axis=1)
    first = np.argmax(norms >= 0.1 * norms.max())
    inverted = centred @ centred[first] < -0.5 * norms * norms[first]
    return np.where(inverted, -1, 1).astype(np.float32) @ channels / len(channels)
