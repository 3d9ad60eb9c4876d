"""Audio as Kaldi's programs need it: 16-bit mono WAV at a known rate."""

import os
import wave
from pathlib import Path

import numpy as np

from spkseg.io.audio.headers import wav_layout
from spkseg.io.audio.pcm import is_byte_swapped
from spkseg.io.audio.reading import read_header, stream_audio
from spkseg.io.audio.source import AudioError, AudioSource, Extent
from spkseg.io.store.atomic import atomic_write

MAX_WAV_SAMPLES = (1 << 31) - 64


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
            writer.writeframesraw(np.rint(chunk).clip(-32768, 32767).astype("<i2").tobytes())
