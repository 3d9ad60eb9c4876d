"""The audio of the page: an MP3 clip for each stretch, stored in reels of a few minutes."""

import json
import logging
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from spkseg.io.audio.mp3 import RATE, encode_clips
from spkseg.io.audio.reading import cut_spans, stream_audio
from spkseg.io.audio.source import AudioError, AudioSource
from spkseg.io.kaldi.datadir import Segment
from spkseg.kernels.threads import parallel_map
from spkseg.progress import progress

log = logging.getLogger(__name__)

REEL_SECONDS = 120  # a browser parses this much without a pause
MAX_CLIP_SECONDS = 600


class Reel(NamedTuple):
    """`text` is a JSON list of `size` clips in base 64. A clip without audio is empty."""

    size: int
    text: str


def make_reels(sources: Mapping[str, AudioSource], clips: Sequence[Segment]) -> Iterator[Reel]:
    """The reels of sorted `clips`. Only a few are in memory at a time."""
    samples = progress(_samples_of(sources, clips), "report audio", len(clips))
    return parallel_map(_encode, _batches(samples))


def _samples_of(
    sources: Mapping[str, AudioSource], clips: Sequence[Segment]
) -> Iterator[np.ndarray]:
    for recording, group in groupby(clips, lambda clip: clip.recording):
        spans = [
            (round(start * RATE), round(min(end, start + MAX_CLIP_SECONDS) * RATE))
            for _, start, end in group
        ]
        remaining = len(spans)
        try:
            for samples in cut_spans(stream_audio(sources[recording], RATE), spans):
                remaining -= 1
                yield samples.copy()  # a view would keep its whole chunk alive
        except AudioError as error:
            log.warning("%s; the report cannot play it", error)
            yield from [np.zeros(0, np.float32)] * remaining


def _batches(clips: Iterable[np.ndarray]) -> Iterator[list[np.ndarray]]:
    batch, length = [], 0
    for clip in clips:
        batch.append(clip)
        length += len(clip)
        if length >= REEL_SECONDS * RATE:
            yield batch
            batch, length = [], 0
    if batch:
        yield batch


def _encode(batch: list[np.ndarray]) -> Reel:
    return Reel(len(batch), json.dumps([b64encode(mp3).decode() for mp3 in encode_clips(batch)]))
