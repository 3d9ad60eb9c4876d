"""Uncompressed samples, which are not always what their header says."""

import re
from collections.abc import Iterator

import numpy as np

from spkseg.io.audio.headers import WavLayout, end_of_tags, require_all_read
from spkseg.io.audio.source import CHUNK_SAMPLES, Chunk, Extent

MISDECLARED = "its samples are not of the size or byte order that its header states"
STRAY_BYTES = 2000  # after the last tag; too few to hold a word
# The bytes that are examined: runs spread over the file, each of whole samples of any width.
RUNS, RUN_BYTES = 256, 1200
# Bytes read wrongly are loud, and far less predictable than when they are read rightly.
LOUD_BYTE, FEWEST_LOUD = 64, 100
SURE_CORRELATION, LEAST_GAIN = 0.5, 0.25
FEWEST_VALUES = 16  # noise has all 256, and a clipped or synthetic signal a few


def is_pcm(codec: str) -> bool:
    return bool(re.fullmatch(r"pcm_([suf]\d+([lb]e)?|alaw|mulaw)", codec))


def pcm16_chunks(file: Extent, wav: WavLayout) -> Iterator[Chunk]:
    check_length(file, wav)
    samples = file.cut(wav.first_byte, wav.stop_byte)
    is_swapped = is_byte_swapped(samples, "s16be" if wav.is_big_endian else "s16le", wav.channels)
    kind = ">i2" if wav.is_big_endian != is_swapped else "<i2"
    while count := len(data := samples.read(2 * wav.channels * CHUNK_SAMPLES)) // 2 // wav.channels:
        rows = np.frombuffer(data, kind, count * wav.channels).reshape(count, -1)
        yield Chunk(wav.rate, rows.T.astype(np.float32, order="C"))


def check_length(file: Extent, wav: WavLayout) -> None:
    if not wav.is_whole:
        require_all_read(file, end_of_tags(file, wav.stop_byte), STRAY_BYTES)
    if wav.length_is_wrong and not file.is_piped:  # a program writing to a pipe cannot know it
        file.warn("the WAV header has a wrong length; reading to the end")


def is_byte_swapped(samples: Extent, coding: str, channels: int) -> bool:
    """Whether 16-bit samples are in the other byte order. Any other wrong coding is an error.

    The most significant byte of a sample follows from those of the samples before it, and the
    other bytes are noise. So each width, and each byte within it, is tried for that part.
    """
    if not (form := re.fullmatch(r"(s|u)(\d+)(le|be)?", coding)):
        return False
    width = int(form[2]) // 8
    top = width - 1 if form[3] == "le" else 0
    run = RUN_BYTES * channels
    count = min(RUNS, samples.size // run)
    if count < RUNS:
        data = samples.at(0, count * run)
    else:
        data = b"".join(
            samples.at(k * (samples.size // run) // RUNS * run, run) for k in range(RUNS)
        )
    runs = np.frombuffer(data, np.int8).reshape(count, run)
    signed = runs ^ np.int8(-128) if form[1] == "u" else runs
    loud = np.count_nonzero(np.abs(signed[:, top::width]) > LOUD_BYTE, axis=1)
    if loud.sum() < FEWEST_LOUD:
        return False
    runs, signed = runs[loud > 0], signed[loud > 0]
    stated, deviation = _predictability(signed, width, top, channels)
    if stated > SURE_CORRELATION or len(np.unique(signed[:, top::width])) < FEWEST_VALUES:
        return False
    others = {(w, k): _predictability(runs, w, k, channels) for w in (2, 3, 4) for k in range(w)}
    quieter = {key: score for key, (score, own) in others.items() if own < deviation}
    if max(quieter.values(), default=0) < stated + LEAST_GAIN:
        return False
    if width == 2 and quieter.get((2, 1 - top), 0) >= stated + LEAST_GAIN:
        return True
    raise samples.error(MISDECLARED)


def _predictability(runs: np.ndarray, width: int, top: int, channels: int) -> tuple[float, float]:
    """Of byte `top` of each sample: the larger autocorrelation at lags 1 and 2, and the RMS."""
    x = runs[:, top::width].reshape(len(runs), -1, channels).astype(np.float32)
    x -= x.mean(axis=1, keepdims=True)
    power = float(np.vdot(x, x)) + 1e-9
    lagged = max(abs(float(np.vdot(x[:, lag:], x[:, :-lag]))) for lag in (1, 2))
    return lagged / power, (power / x.size) ** 0.5
