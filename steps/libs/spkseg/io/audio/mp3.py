"""Small MP3 clips of speech, which every browser plays."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import av
import numpy as np

RATE = 8000
BIT_RATE = 16000
FRAME_SAMPLES = 576
FRAME_BYTES = FRAME_SAMPLES * BIT_RATE // RATE // 8
CODEC_DELAY = 1105  # samples, of LAME and a decoder together
PEAK = 26000.0  # leaves headroom for the codec
MAX_GAIN = 30.0  # so that near silence is not made loud


def encode_clips(clips: Sequence[np.ndarray]) -> list[bytes]:
    """One MP3 for each clip at `RATE`, levelled. An empty clip gives no bytes.

    Starting an encoder costs more than a short clip does, so all go through one. Without a bit
    reservoir its frames have one size and stand alone, and the stream is cut between them.
    """
    frames = [len(clip) and -(-(len(clip) + CODEC_DELAY) // FRAME_SAMPLES) for clip in clips]
    edges = [0, *accumulate(frames)]
    if not edges[-1]:
        return [b""] * len(clips)
    samples = np.zeros((1, edges[-1] * FRAME_SAMPLES), np.int16)
    for edge, clip in zip(edges, clips, strict=False):
        if len(clip):
            centred = clip - clip.mean()
            gain = PEAK / max(np.abs(centred).max(), PEAK / MAX_GAIN)
            samples[0, edge * FRAME_SAMPLES :][: len(clip)] = gain * centred
    encoder = av.Codec("libmp3lame", "w").create("audio")
    encoder.sample_rate, encoder.bit_rate = RATE, BIT_RATE
    encoder.layout, encoder.format = av.AudioLayout("mono"), av.AudioFormat("s16p")
    encoder.thread_count = 1  # reels are encoded side by side
    encoder.options = {"reservoir": "0", "compression_level": "7"}
    frame = av.AudioFrame.from_ndarray(samples, "s16p", "mono")
    frame.sample_rate = RATE
    stream = b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode(None)]))
    return [stream[first * FRAME_BYTES : stop * FRAME_BYTES] for first, stop in pairwise(edges)]
