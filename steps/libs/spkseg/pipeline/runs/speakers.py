"""The speakers of finished diarization runs, as sides for the verification models."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.audio.reading import cut_spans, stream_audio
from spkseg.io.audio.source import AudioSource
from spkseg.io.labels.turn_table import read_turns
from spkseg.jobs.batch import attempt_each, report_failures
from spkseg.kernels.threads import parallel_map
from spkseg.pipeline.runs.folder import TURNS, read_run, require_same_audio
from spkseg.pipeline.verify.front_ends import side_of
from spkseg.progress import progress
from spkseg.turns import Turn
from spkseg.verification.background import Background
from spkseg.verification.side import RATE, Side


class Speaker(NamedTuple):
    """Pooled recordings share their speakers; `recording` is then the first of the pool."""

    recording: str
    label: str


@dataclass(frozen=True)
class RunSpeakers:
    sources: dict[str, AudioSource]
    turns: dict[Speaker, list[Turn]]

    def seconds(self, speaker: Speaker) -> float:
        return sum(turn.end - turn.start for turn in self.turns[speaker])

    def sides(
        self, speakers: Iterable[Speaker], background: Background, seconds: float
    ) -> tuple[dict[Speaker, Side], dict[str, str]]:
        """Each speaker's longest turns as one side, and why any recording could not be read."""
        wanted: dict[str, list[tuple[Turn, Speaker]]] = defaultdict(list)
        for speaker in speakers:
            for turn in _longest(self.turns[speaker], seconds):
                wanted[turn.recording].append((turn, speaker))

        def cut(recording: str) -> list[tuple[Speaker, np.ndarray]]:
            turns, talkers = zip(*sorted(wanted[recording]), strict=True)
            spans = [(round(turn.start * RATE), round(turn.end * RATE)) for turn in turns]
            clips = cut_spans(stream_audio(self.sources[recording], RATE), spans)
            return [(talker, clip.copy()) for talker, clip in zip(talkers, clips, strict=True)]

        def sides_in(recordings: list[str]) -> dict[Speaker, Side]:
            clips = defaultdict(list)
            for _, found in attempt_each(cut, recordings, failed, "reading"):
                for speaker, clip in found:
                    clips[speaker].append(clip)
            return {
                s: side_of(background, s.label, np.concatenate(clips[s])) for s in sorted(clips)
            }

        failed: dict[str, str] = {}
        pools = defaultdict(list)
        for recording, own in sorted(wanted.items()):
            pools[own[0][1].recording].append(recording)
        heard = parallel_map(sides_in, [pools[first] for first in sorted(pools)])
        sides = {s: side for p in progress(heard, "pools", len(pools)) for s, side in p.items()}
        report_failures(failed, len(self.sources))
        return sides, dict(sorted(failed.items()))


def read_speakers(runs: Sequence[Path]) -> RunSpeakers:
    sources: dict[str, AudioSource] = {}
    turns = defaultdict(list)
    for run in runs:
        data = read_run(run)
        require_same_audio(run, data)
        if twice := sources.keys() & data.recordings.keys():
            raise SpksegError(f"{run}: an earlier run has a recording '{min(twice)}' too")
        sources |= data.recordings
        first = {name: pool[0] for pool in data.pools.values() for name in pool}
        for turn in read_turns(run / TURNS):
            if turn.recording not in first:
                raise SpksegError(f"{run / TURNS}: the run has no '{turn.recording}'")
            turns[Speaker(first[turn.recording], turn.speaker)].append(turn)
    return RunSpeakers(sources, dict(sorted(turns.items())))


def _longest(turns: Iterable[Turn], seconds: float) -> list[Turn]:
    kept = []
    for turn in sorted(turns, key=lambda turn: turn.start - turn.end):
        if seconds > 0:
            kept.append(turn._replace(end=min(turn.end, turn.start + seconds)))
            seconds -= turn.end - turn.start
    return kept
