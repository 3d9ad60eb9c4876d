"""Exports with the audio of turns: clips under three kinds of list, or one file of them all."""

import gzip
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.audio.reading import cut_spans, stream_audio, write_wav
from spkseg.io.audio.source import AudioError
from spkseg.io.audio.wav import MAX_WAV_SAMPLES, GrowingWav
from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.labels.reading import file_stem
from spkseg.io.labels.turn_table import TIME, as_cell, clock_time, write_csv
from spkseg.io.store.text import write_lines
from spkseg.jobs.batch import attempt_each
from spkseg.pipeline.runs.selection import Chosen
from spkseg.turns import Span, role_of

Row = dict[str, Any]


@dataclass(frozen=True)
class Corpus:
    """What an export with audio is made of. `failed` gets the recordings that cannot be read.

    It is written in `folder`, which then becomes `place`.
    """

    folder: Path
    place: Path
    data: DataDir
    turns: Mapping[str, Sequence[Chosen]]
    has_words: bool
    rate: int
    failed: dict[str, str]

    def samples(self, recording: str) -> Iterator[np.ndarray]:
        spans = (turn.span for turn in self.turns[recording])
        edges = [(round(span.start * self.rate), round(span.end * self.rate)) for span in spans]
        return cut_spans(stream_audio(self.data.recordings[recording], self.rate), edges)

    def speaker(self, turn: Chosen) -> str:
        """Unique in the run: the pool, a space and the label."""
        name = turn.span.recording
        return f"{self.data.tables.get('reco2pool', {}).get(name, name)} {turn.span.label}"

    def row(self, turn: Chosen) -> Row:
        recording, start, end, label = turn.span
        row = {"recording": recording, "start": round(start, 3), "end": round(end, 3)}
        row |= {"role": role_of(label) or "", "speaker": label}
        row |= {"callsign": turn.callsign, "text": turn.text} if self.has_words else {}
        row["confidence"] = round(turn.confidence, 4)
        times = self.data.start_times
        return row | ({TIME: clock_time(times.get(recording), start)} if times else {})

    def write_clips(self, name_of: Callable[[Chosen], str]) -> list[tuple[str, int, Chosen]]:
        """The name, the number of samples and the turn of each. A failed recording leaves none."""

        def cut(recording: str) -> list[tuple[str, int, Chosen]]:
            clips = []
            try:
                for turn, samples in zip(
                    self.turns[recording], self.samples(recording), strict=True
                ):
                    write_wav(self.folder / (name := name_of(turn)), samples, self.rate)
                    clips.append((name, len(samples), turn))
            except AudioError:
                for name, _, _ in clips:
                    (self.folder / name).unlink()
                raise
            return clips

        found = attempt_each(cut, self.turns, self.failed, "clips", forks=True)
        return [clip for _, own in found for clip in own]


def _clip_name(turn: Chosen) -> str:
    recording, start, end, label = turn.span
    return file_stem(f"{recording}-{round(1000 * start):09d}-{round(1000 * end):09d}-{label}.wav")


def _write_list(path: Path, header: Iterable[str], rows: Iterable[Row]) -> None:
    def cell(name: str, value: object) -> str:
        return (
            as_cell(value)
            if isinstance(value, str)
            else f"{value:.{4 if name == 'confidence' else 3}f}"
        )

    lines = ("\t".join(map(cell, row, row.values())) for row in rows)
    write_lines(path, ["\t".join(header), *lines])


def _columns(corpus: Corpus) -> Row:
    return corpus.row(Chosen(Span("", 0, 0, ""), 1, "", ""))


def write_clips(corpus: Corpus) -> None:
    rows = ({"clip": name} | corpus.row(turn) for name, _, turn in corpus.write_clips(_clip_name))
    _write_list(corpus.folder / "clips.tsv", ["clip", *_columns(corpus)], rows)


def write_audio_folder(corpus: Corpus) -> None:
    """Files are numbered, since `datasets` takes a word such as test in a name for a split."""
    turns = (turn for own in corpus.turns.values() for turn in own)
    names = {turn: f"audio/{number:07d}.wav" for number, turn in enumerate(turns, 1)}
    rows = [
        {"file_name": name} | corpus.row(turn) | {"speaker": corpus.speaker(turn).replace(" ", "_")}
        for name, _, turn in corpus.write_clips(names.__getitem__)
    ]
    write_csv(corpus.folder / "metadata.csv", rows)


def write_lhotse(corpus: Corpus) -> None:
    """Each clip is a recording with one supervision."""
    manifests: dict[str, list[Row]] = {"recordings": [], "supervisions": []}
    for name, samples, turn in corpus.write_clips(lambda turn: f"audio/{_clip_name(turn)}"):
        clip, row = {"id": Path(name).stem, "duration": samples / corpus.rate}, corpus.row(turn)
        file = {"type": "file", "channels": [0], "source": str(corpus.place / name)}
        audio = {"sources": [file], "sampling_rate": corpus.rate, "num_samples": samples}
        manifests["recordings"].append(clip | audio | {"channel_ids": [0]})
        place = {"recording_id": clip["id"], "start": 0, "channel": 0}
        said = {"text": row.pop("text", None), "speaker": corpus.speaker(turn).replace(" ", "_")}
        origin = {f"source_{key}": row.pop(key) for key in ("recording", "start", "end", "speaker")}
        manifests["supervisions"].append(clip | place | said | {"custom": row | origin})
    for kind, rows in manifests.items():
        lines = "".join(f"{json.dumps(row)}\n" for row in rows)
        (corpus.folder / f"{kind}.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))


def write_joined(corpus: Corpus) -> None:
    """In the order of pools and times. The list has each turn's place in the file, as `at`."""
    seconds = sum(t.span.end - t.span.start for own in corpus.turns.values() for t in own)
    if seconds * corpus.rate > MAX_WAV_SAMPLES:
        raise SpksegError(f"{seconds / 3600:.0f} h are too long for WAV; lower --sample-rate")
    rows: list[Row] = []
    with closing(GrowingWav(corpus.folder / "turns.wav", corpus.rate)) as wav:
        for name in (n for pool in corpus.data.pools.values() for n in pool if n in corpus.turns):
            before = len(rows), wav.samples
            try:
                for turn, samples in zip(corpus.turns[name], corpus.samples(name), strict=True):
                    rows.append({"at": wav.samples / corpus.rate} | corpus.row(turn))
                    wav.append(samples)
            except AudioError as error:
                corpus.failed[name], rows = str(error), rows[: before[0]]
                wav.cut(before[1])
    _write_list(corpus.folder / "turns.tsv", ["at", *_columns(corpus)], rows)
