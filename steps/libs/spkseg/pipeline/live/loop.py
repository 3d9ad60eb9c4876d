"""From streams of samples to labelled turns, one by one."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache, partial
from itertools import chain

import numpy as np

from spkseg.diarization.block import WIDE_MFCC
from spkseg.diarization.online import COLD_TURNS, WINDOW_TURNS, OnlineLabeller
from spkseg.diarization.role_model import RoleModel
from spkseg.diarization.speaker_model import SpeakerModel
from spkseg.diarization.transmissions import Transmission
from spkseg.errors import SpksegError
from spkseg.features.mfcc import compute_mfcc
from spkseg.io.audio.recorder_names import seconds_of
from spkseg.io.audio.recordings import unused_name
from spkseg.io.audio.source import FULL_SCALE
from spkseg.io.labels.turn_table import clock_time
from spkseg.pipeline.live.arrivals import Stream
from spkseg.pipeline.live.keeping import KeptRun
from spkseg.pipeline.pretrained import shipped_network
from spkseg.segmentation.change import best_cuts, span_costs
from spkseg.segmentation.cues import RATE
from spkseg.segmentation.online import Burst, OnlineDetector
from spkseg.turns import ROLES, Turn, numbering

# A WAV file holds 74 hours.
LONGEST_RECORDING = 72 * 3600 * RATE
# Frequencies that are followed at once. One that was quiet for longest starts cold again.
FREQUENCIES = 16
# Floats so far over full scale were meant for another scale, and WAV would clip them.
MOST_OVERLOAD = 100

cepstra_of = partial(compute_mfcc, config=WIDE_MFCC)


@dataclass(frozen=True)
class LiveTurn:
    """A row of `turns.tsv`. `samples` are at 8 kHz, from -1 to 1.

    `callsign` and `text` are None, except where the turn is given a second time with its words.
    """

    recording: str
    start: float
    end: float
    role: str
    speaker: str
    confidence: float
    time: str
    frequency: str = field(compare=False)
    samples: np.ndarray = field(compare=False, repr=False)
    callsign: str | None = None
    text: str | None = None

    @property
    def row(self) -> Turn:
        return Turn(*(getattr(self, name) for name in Turn._fields))


class Listener:
    def __init__(
        self, role_model: RoleModel | None, speaker_model: SpeakerModel, kept: KeptRun | None
    ) -> None:
        self._models, self._kept = (role_model, speaker_model), kept
        self._names = set(kept.samples if kept else ())
        self._new_speaker = numbering(chain(*kept.turns.values()) if kept else ())
        self._labeller = lru_cache(FREQUENCIES)(self._new_labeller)
        self._warm_up()

    def turns(self, streams: Iterable[Stream]) -> Generator[LiveTurn | None, None, None]:
        """None comes between turns, at least as often as chunks or streams do."""
        for stream in streams:
            yield None
            chunks = _in_seconds(stream.chunks)
            # The loop goes round again only where a recording has reached its longest.
            for first in filter(len, chunks):
                stream = stream._replace(name=unused_name(stream.name, self._names))
                samples = yield from self._recording(stream, chain([first], chunks))
                later = stream.time and stream.time + timedelta(seconds=samples / RATE)
                stream = stream._replace(time=later)

    def _recording(
        self, stream: Stream, chunks: Iterator[np.ndarray]
    ) -> Generator[LiveTurn | None, None, int]:
        detector, samples = OnlineDetector(shipped_network(), cepstra_of), 0
        labeller = self._labeller(stream.frequency)
        with self._kept.recording(stream) if self._kept else nullcontext() as wav:
            for chunk in chunks:
                if wav and len(chunk):
                    if np.abs(chunk).mean() > MOST_OVERLOAD * FULL_SCALE:
                        raise SpksegError("the samples are floats far outside -1 to 1; see --raw")
                    wav.append(chunk)
                for burst in detector.push(chunk):
                    yield self._turn(stream, burst, labeller)
                yield None
                labeller.learn()
                if (samples := samples + len(chunk)) >= LONGEST_RECORDING:
                    break
            for burst in detector.finish():
                yield self._turn(stream, burst, labeller)
        return samples

    def _turn(self, stream: Stream, burst: Burst, labeller: OnlineLabeller) -> LiveTurn:
        clock = seconds_of(stream.time) if stream.time else np.nan
        turn = labeller.label(_segment(stream.name, burst, clock))
        time = clock_time(stream.time, turn.start)
        if self._kept:
            self._kept.add_turn(turn, time)
        return LiveTurn(*turn, time, stream.frequency, burst.samples / FULL_SCALE)

    def _new_labeller(self, frequency: str) -> OnlineLabeller:
        labeller = OnlineLabeller(*self._models, self._new_speaker)
        for turn, samples in self._kept.latest(frequency, WINDOW_TURNS) if self._kept else ():
            segment = _segment(turn.recording, Burst(turn.start, turn.end, samples), np.nan)
            labeller.recall(segment, turn.role, turn.speaker)
        labeller.learn()
        return labeller

    def _warm_up(self) -> None:
        """Load or compile every kernel, so that the first turns do not wait for that."""
        noise = np.random.default_rng(0).normal(0, 1000, (COLD_TURNS, RATE)).astype(np.float32)
        list(OnlineDetector(shipped_network(), cepstra_of).push(noise[0]))
        cuts, costs = span_costs(cepstra_of(noise[0]))
        best_cuts(cuts, costs, np.zeros(len(cuts)), 1)
        labeller = OnlineLabeller(*self._models, str)
        for k, samples in enumerate(noise):
            labeller.recall(_segment("", Burst(2 * k, 2 * k + 1, samples), 0), ROLES[k % 2], "")
        labeller.label(_segment("", Burst(99, 100, noise[0][::-1]), 0))
        labeller.flight()


def _segment(recording: str, burst: Burst, clock: float) -> Transmission:
    cepstra = cepstra_of(burst.samples)
    return Transmission(recording, *burst[:2], cepstra, np.ones(len(cepstra), bool), clock)


def _in_seconds(chunks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """So that the audio that is kept never runs far ahead of its turns."""
    for chunk in chunks:
        yield from (chunk[first : first + RATE] for first in range(0, len(chunk) or 1, RATE))
