"""The run that `listen --out` leaves. Its files only grow, and are whole after every turn."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.audio.wav import HEADER_BYTES, GrowingWav
from spkseg.io.labels.rttm import rttm_row
from spkseg.io.labels.turn_table import TIME, read_turns, turn_row
from spkseg.io.store.appended import AppendedFiles
from spkseg.io.store.atomic import locked, remove_leftovers
from spkseg.io.store.stamp import read_stamp, write_stamp
from spkseg.pipeline.live.arrivals import Stream
from spkseg.pipeline.runs.folder import (
    DATA,
    LISTENED,
    TRANSCRIPT,
    TURNS,
    kept_audio,
    kept_samples,
    read_run,
)
from spkseg.segmentation.cues import RATE
from spkseg.turns import ROLES, Said, Span, Turn

RTTMS = {"role": "roles.rttm", "speaker": "speakers.rttm"}


class KeptRun:
    """`samples` has the length of each earlier recording, and `turns` the turns of each pool."""

    def __init__(self, path: Path) -> None:
        self.path, self._files = path, AppendedFiles()
        columns = {TURNS: Turn._fields, TRANSCRIPT: Said._fields}
        self._headers = {path / name: "\t".join([*own, TIME]) for name, own in columns.items()}
        self.samples = {unquote(file.stem): kept_samples(file) for file in path.glob("audio/*.wav")}
        self.turns: dict[str, list[Turn]] = defaultdict(list)
        if (path / TURNS).exists() and (path / DATA / "wav.scp").stat().st_size:
            data = read_run(path)
            self.samples = dict.fromkeys(data.recordings, 0) | self.samples
            for turn in read_turns(path / TURNS, in_file_order=True):
                self.turns[data.tables.get("reco2pool", {}).get(turn.recording, "")].append(turn)

    @contextmanager
    def recording(self, stream: Stream) -> Iterator[GrowingWav]:
        file = kept_audio(self.path, stream.name)
        for folder in file.parent, self.path / DATA:
            folder.mkdir(exist_ok=True)
        with closing(GrowingWav(file, RATE)) as wav:
            values = {"wav.scp": file.absolute(), "reco2pool": stream.frequency}
            values |= {"reco2time": stream.time.isoformat()} if stream.time else {}
            rows = {self.path / DATA / name: f"{stream.name} {v}" for name, v in values.items()}
            rows |= {self.path / name: "" for name in (*RTTMS.values(), TURNS)}
            self._files.append(rows, self._headers)
            yield wav

    def add_turn(self, turn: Turn, time: str) -> None:
        rows = {
            self.path / name: rttm_row(Span(*turn[:3], getattr(turn, field)))
            for field, name in RTTMS.items()
        }
        self._files.append(rows | {self.path / TURNS: turn_row(turn, time)}, self._headers)

    def add_words(self, said: Said, time: str) -> None:
        self._files.append({self.path / TRANSCRIPT: turn_row(said, time)}, self._headers)

    def latest(self, frequency: str, count: int) -> Iterator[tuple[Turn, np.ndarray]]:
        """Turns from before this start, with their samples if those are still there."""
        for turn in self.turns[frequency][-count:]:
            first, stop = round(turn.start * RATE), round(turn.end * RATE)
            if turn.role in ROLES and first + RATE / 10 < stop <= self.samples.get(
                turn.recording, 0
            ):
                file = kept_audio(self.path, turn.recording)
                samples = np.fromfile(file, "<i2", stop - first, offset=HEADER_BYTES + 2 * first)
                yield turn, samples.astype(np.float32)


@contextmanager
def kept_run(path: Path) -> Iterator[KeptRun]:
    if path.exists() and not path.is_dir():
        raise SpksegError(f"{path}: the output must be a folder, and this is a file")
    if read_stamp(path) != LISTENED:
        for name in ("stamp.json", "audio", DATA, TURNS, TRANSCRIPT, *RTTMS.values()):
            if os.path.lexists(path / name):
                raise SpksegError(f"{path / name} is not from spkseg listen; choose another folder")
    with locked(path):
        remove_leftovers(path)
        write_stamp(path, LISTENED)
        yield KeptRun(path)
