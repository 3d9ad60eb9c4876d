"""Audio as Kaldi's programs need it: 16-bit mono WAV at a known rate."""

import wave
from pathlib import Path

import numpy as np

from spkseg.io.audio.headers import wav_layout
from spkseg.io.audio.reading import open_audio, stream_audio
from spkseg.io.audio.source import AudioError, AudioSource
from spkseg.io.store.atomic import atomic_write

MAX_WAV_SAMPLES = (1 << 31) - 64


def native_rate(source: AudioSource) -> int:
    with open_audio(source) as audio:
        return audio.rate


def is_plain_wav(source: AudioSource, rate: int) -> bool:
    if source.is_command:
        return False
    try:
        with Path(source.location).open("rb") as file:
            if (wav := wav_layout(file)) is None or wav.length_is_wrong:
                return False
            with wave.open(file) as reader:
                return reader.getparams()[:3] == (1, 2, rate)
    except (OSError, EOFError, RuntimeError, wave.Error):
        return False


def copy_as_wav(source: AudioSource, path: Path, rate: int) -> None:
    with atomic_write(path, "wb") as file, wave.open(file, "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        for block in stream_audio(source, rate):
            if writer.getnframes() + len(block) > MAX_WAV_SAMPLES:
                raise AudioError(f"{source.location}: too long for WAV; lower --sample-rate")
            writer.writeframesraw(np.rint(block).clip(-32768, 32767).astype("<i2").tobytes())
