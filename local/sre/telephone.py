"""Simulated handsets and lines, and two people taking turns on them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import av
import numpy as np
from scipy.signal import firwin2, oaconvolve

from spkseg.verification.side import RATE


class Handset(NamedTuple):
    """A kind of telephone. `response_db` is at KNOTS_HZ; each call's is drawn around it."""

    response_db: tuple[float, ...]
    spread_db: float
    drive: float
    snr_db: float
    bit_rate: int = 0


KNOTS_HZ = (0, 150, 300, 600, 1000, 1500, 2000, 2500, 3000, 3400, 3700, 4000)
HANDSETS = {
    "carbon": Handset((-60, -35, -14, -8, -3, 3, 6, 2, -3, -12, -35, -60), 2.5, 0.35, 28),
    "electret": Handset((-60, -20, -2, 0, 0, 1, 1, 2, 2, -2, -25, -60), 1.5, 0.02, 35),
    "cellular": Handset((-60, -25, -7, -3, 0, 2, 3, 3, 1, -5, -30, -60), 2.0, 0.1, 22, 8000),
}
TAPS = 129
SNR_DEVIATION_DB = 3
LEVEL, LEVEL_DEVIATION_DB = 1500, 3
# A carbon capsule gives way more easily in one direction.
BIAS = 0.3

FRAME = RATE // 100
MEDIAN_TURN_SECONDS = 3.0
# A negative gap is an overlap.
GAP_MEAN_SECONDS, GAP_DEVIATION_SECONDS = 0.25, 0.3


def transmit(speech: np.ndarray, handset: Handset, random: np.random.Generator) -> np.ndarray:
    """Speech of unit power, on the 16-bit scale at the other end of a line."""
    gains = 10 ** (random.normal(handset.response_db, handset.spread_db) / 20)
    taps = firwin2(TAPS, KNOTS_HZ, gains, fs=RATE).astype(np.float32)
    bent = np.tanh(handset.drive * speech + BIAS) - np.float32(np.tanh(BIAS))
    voice = oaconvolve(bent, taps, "same")
    noise = oaconvolve(random.standard_normal(len(speech), np.float32), taps, "same")
    snr_db = random.normal(handset.snr_db, SNR_DEVIATION_DB)
    # Levels are of the time when this side speaks.
    line = voice / voice[speech != 0].std() + noise / noise.std() * 10 ** (-snr_db / 20)
    line *= LEVEL * 10 ** (random.normal(0, LEVEL_DEVIATION_DB) / 20)
    return coded(line, handset.bit_rate) if handset.bit_rate else line


def coded(samples: np.ndarray, bit_rate: int) -> np.ndarray:
    """Through Opus's narrowband speech coder. PyAV's wheels cannot encode GSM or AMR."""
    encoder: Any = av.CodecContext.create("libopus", "w")
    encoder.sample_rate, encoder.layout, encoder.format = RATE, "mono", "s16"
    encoder.bit_rate, encoder.options = bit_rate, {"application": "voip", "compression_level": "0"}
    pcm = np.rint(np.pad(samples, (0, RATE // 10))).clip(-32768, 32767).astype(np.int16)
    frame = av.AudioFrame.from_ndarray(pcm[None], "s16", "mono")
    frame.sample_rate = RATE
    # Bare bytes: a packet's side data gives the delay at 8 kHz, and the decoder runs at 48 kHz.
    packets = [av.Packet(bytes(packet)) for packet in encoder.encode(frame) + encoder.encode(None)]
    decoder: Any = av.CodecContext.create("libopus", "r")
    decoder.extradata, resampler = (
        encoder.extradata,
        av.AudioResampler("s16", "mono", RATE, threads=1),
    )
    frames = (out for p in packets for f in decoder.decode(p) for out in resampler.resample(f))
    return np.concatenate([out.to_ndarray()[0] for out in frames])[: len(samples)].astype("f")


def turns_of(speech: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Pieces of log-normal length, each cut at the quietest frame of its last half second."""
    while len(speech):
        cut = FRAME * max(60, round(100 * MEDIAN_TURN_SECONDS * random.lognormal(0, 0.6)))
        if cut < len(speech):
            frames = speech[cut - 50 * FRAME : cut].reshape(-1, FRAME)
            cut -= FRAME * int(frames.var(axis=1)[::-1].argmin())
        yield speech[:cut]
        speech = speech[cut:]


def converse(speech: Sequence[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """Two sides by samples: all of each person's speech, in turns."""
    placed, time, ends = [], 0, [0, 0]
    side, waiting = int(random.integers(2)), [list(turns_of(part, random)) for part in speech]
    while any(waiting):
        side = 1 - side if waiting[1 - side] else side
        gap = round(RATE * random.normal(GAP_MEAN_SECONDS, GAP_DEVIATION_SECONDS))
        start, turn = max(time + gap, ends[side]), waiting[side].pop(0)
        placed.append((side, start, turn))
        time = ends[side] = start + len(turn)
    sides = np.zeros((2, max(ends)), np.float32)
    for side, start, turn in placed:
        sides[side, start : start + len(turn)] = turn
    return sides
