"""The turns that the default system finds in feeds, with their cepstra and samples."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spkseg.diarization.block import WIDE_MFCC
from spkseg.diarization.transmissions import Transmission
from spkseg.features.mfcc import compute_mfcc
from spkseg.io.audio.reading import read_audio
from spkseg.io.audio.source import AudioSource
from spkseg.options import settings_from
from spkseg.pipeline.diarize.in_memory import diarize_data
from spkseg.pipeline.diarize.inputs import gather_input
from spkseg.pipeline.diarize.settings import build_config
from spkseg.progress import progress
from spkseg.turns import CONTROLLER


class Diarized(NamedTuple):
    name: str
    source: AudioSource
    turns: list[Transmission]
    is_controller: np.ndarray
    clips: list[np.ndarray]


def airport(name: str) -> str:
    return name.partition("_")[0]


def diarized_feeds(audio: Sequence[Path]) -> Iterator[Diarized]:
    """No speaker model has a say in these turns."""
    config = build_config(settings_from({"flights": False, "pool": False}, "diarized_feeds()"))
    data, rate = gather_input(audio, None, None, config, None), WIDE_MFCC.rate
    for name, source in progress(data.recordings.items(), "feeds", len(data.recordings)):
        found, samples = diarize_data(data.subset([name]), config).turns, read_audio(source, rate)
        clips = [samples[round(turn.start * rate) : round(turn.end * rate)] for turn in found]
        cepstra = (compute_mfcc(clip, WIDE_MFCC) for clip in clips)
        turns = [
            Transmission(*turn[:3], x, np.ones(len(x), bool))
            for turn, x in zip(found, cepstra, strict=True)
        ]
        roles = np.array([turn.role == CONTROLLER for turn in found], bool)
        yield Diarized(name, source, turns, roles, clips)
