"""Audio as Kaldi's programs need it: 16-bit mono WAV at a known rate."""

import os
import struct
import wave
from contextlib import suppress
from pathlib import Path

import numpy as np

from spkseg.io.audio.headers import wav_layout
from spkseg.io.audio.pcm import is_byte_swapped
from spkseg.io.audio.reading import pcm16, read_header, stream_audio
from spkseg.io.audio.source import AudioError, AudioSource, Extent
from spkseg.io.store.atomic import atomic_write, naming

MAX_WAV_SAMPLES = (1 << 31) - 64
HEADER_BYTES = 44


def native_rate(source: AudioSource) -> int:
    return read_header(source).rate


def is_plain_wav(source: AudioSource, rate: int) -> bool:
    if source.is_command:
        return False
    try:
        with Path(source.location).open("rb") as file:
            whole = Extent(source.location, file.fileno(), 0, os.fstat(file.fileno()).st_size)
            if (wav := wav_layout(whole)) is None or not wav.is_whole:
                return False
            if is_byte_swapped(whole.cut(wav.first_byte, wav.stop_byte), "s16le", 1):
                return False
            with wave.open(file) as reader:
                return reader.getparams()[:3] == (1, 2, rate)
    except (AudioError, OSError, EOFError, RuntimeError, wave.Error):
        return False


def copy_as_wav(source: AudioSource, path: Path, rate: int) -> None:
    with atomic_write(path, "wb") as file, wave.open(file, "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        for chunk in stream_audio(source, rate):
            if writer.getnframes() + len(chunk) > MAX_WAV_SAMPLES:
                raise AudioError(f"{source.location}: too long for WAV; lower --sample-rate")
            writer.writeframesraw(pcm16(chunk))


def wav_header(rate: int, samples: int = MAX_WAV_SAMPLES) -> bytes:
    """For audio that is still being written. By default it says: read on to the end."""
    coding = b"fmt ", 16, 1, 1, rate, 2 * rate, 2, 16
    fields = b"RIFF", 36 + 2 * samples, b"WAVE", *coding, b"data", 2 * samples
    return struct.pack("<4sI4s4sIHHIIHH4sI", *fields)


class GrowingWav:
    """A new file that is whole after every `append`. Digital silence takes no room on the disk."""

    def __init__(self, path: Path, rate: int) -> None:
        self._file, self._rate = path.open("xb"), rate
        self.cut(0)

    def cut(self, samples: int) -> None:
        self.samples = samples
        self.append(np.zeros(0))

    def append(self, samples: np.ndarray) -> None:
        total = self.samples + len(samples)
        with naming(self._file.name):
            self._file.seek(HEADER_BYTES + 2 * self.samples)
            if samples.any():
                self._file.write(pcm16(samples))
            self._file.truncate(HEADER_BYTES + 2 * total)
            os.pwrite(self._file.fileno(), wav_header(self._rate, total), 0)
        self.samples = total

    def close(self) -> None:
        """Drops what a failed `append` left."""
        with suppress(OSError):
            self._file.close()
        os.truncate(self._file.name, HEADER_BYTES + 2 * self.samples)
