"""The audio of the page: an MP3 clip for each stretch, stored in reels of a few minutes."""

import json
import logging
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice
from typing import NamedTuple, TypeVar

import numpy as np

from spkseg.io.audio.mp3 import RATE, encode_clips
from spkseg.io.audio.reading import cut_spans
from spkseg.io.audio.source import AudioError, AudioSource
from spkseg.io.audio.spool import Spool
from spkseg.io.kaldi.datadir import Segment
from spkseg.kernels.processes import forked_map
from spkseg.kernels.threads import parallel_map
from spkseg.progress import progress

log = logging.getLogger(__name__)
T = TypeVar("T")

REEL_SECONDS = 120  # a browser parses this much without a pause
MAX_CLIP_SECONDS = 600
# A reel outside the page is a script, the only data that a page may load from a disk.
SCRIPT_START, SCRIPT_END = "document.currentScript.clips = ", ";\n"


class Reel(NamedTuple):
    """`text` is a JSON list of the clips in base 64, unless they are in `file` already.

    A clip without audio is empty.
    """

    clips: Sequence[Segment]
    text: str
    file: str | None = None


def make_reels(
    sources: Mapping[str, AudioSource], clips: Sequence[Segment], spool: Spool
) -> Iterator[Reel]:
    """The reels of sorted `clips`. Only those of a few recordings are in memory at a time."""

    def reels(own: Sequence[Segment]) -> list[Reel]:
        samples = progress(_samples_of(sources, own, spool), "report audio", len(own))
        encoded = parallel_map(encode_clips, _batches(samples, len, REEL_SECONDS * RATE))
        rest = iter(own)
        return [
            Reel([*islice(rest, len(mp3s))], json.dumps([b64encode(mp3).decode() for mp3 in mp3s]))
            for mp3s in encoded
        ]

    recordings = ([*own] for _, own in groupby(clips, lambda clip: clip.recording))
    groups = _batches(recordings, lambda own: sum(c.end - c.start for c in own), REEL_SECONDS)
    shares = [[*chain(*group)] for group in groups]
    return chain.from_iterable(progress(forked_map(reels, shares), "report audio", len(shares)))


def _samples_of(
    sources: Mapping[str, AudioSource], clips: Sequence[Segment], spool: Spool
) -> Iterator[np.ndarray]:
    for recording, group in groupby(clips, lambda clip: clip.recording):
        spans = [
            (round(start * RATE), round(min(end, start + MAX_CLIP_SECONDS) * RATE))
            for _, start, end in group
        ]
        remaining = len(spans)
        try:
            for samples in cut_spans(spool.chunks(sources[recording], RATE), spans):
                remaining -= 1
                yield samples.copy()  # a view would keep its whole chunk alive
        except AudioError as error:
            log.warning("%s; the report cannot play it", error)
            yield from [np.zeros(0, np.float32)] * remaining


def _batches(items: Iterable[T], size_of: Callable[[T], float], least: float) -> Iterator[list[T]]:
    batch, size = [], 0.0
    for item in items:
        batch.append(item)
        if (size := size + size_of(item)) >= least:
            yield batch
            batch, size = [], 0.0
    if batch:
        yield batch
