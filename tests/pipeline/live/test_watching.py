"""`listen` on a folder, written as recorders write it."""

import subprocess
import time
from threading import Event

import numpy as np
import pytest

from listeners import calls, listening
from spkseg.io.audio.reading import write_wav
from spkseg.io.labels.turn_table import read_turns
from spkseg.pipeline.live import watching
from support import tool


def mp3(samples):
    command = [tool("ffmpeg"), "-v", "error", "-f", "s16le", "-ar", "8000", "-i", "-", "-f", "mp3"]
    return subprocess.check_output([*command, "-"], input=samples.tobytes())


def test_files_are_read_once_when_finished_and_after_a_restart(tmp_path):
    folder, spoken = tmp_path / "recorder", calls(0, 5)
    write_wav(folder / "tower_20250516_120000.wav", spoken[0], 8000)
    (folder / "broken.wav").write_text("nothing")
    with listening(folder, "--out", folder / "run") as listener:
        assert listener.take(1)[0]["time"].startswith("2025-05-16T12:00:00.2")
        # RTLSDR-Airband renames its file when it closes it, in a folder for the day.
        (day := folder / "2025/05/16").mkdir(parents=True)
        (open_file := day / "tower_20250516_120010.mp3.tmp").write_bytes(mp3(spoken[1]))
        with (day / "tower_20250516_120020.mp3").open("wb", 0) as in_place:
            in_place.write((data := mp3(spoken[2]))[: len(data) // 2])
            # trunk-recorder leaves a twin and a description.
            call = folder / "101-1747396830.5_851012500-call_7.wav"
            write_wav(call, spoken[3], 8000)
            subprocess.run([tool("ffmpeg"), "-v", "error", "-i", call, call.with_suffix(".m4a")])
            call.with_suffix(".json").write_text("{}")
            assert listener.take(1)[0]["recording"] == call.stem
            time.sleep(1)
            assert listener.lines.empty()
            in_place.write(data[len(data) // 2 :])
        open_file.rename(open_file.with_suffix(""))
        lines = sorted(listener.take(2), key=lambda line: line["time"])
        lengths = [len(samples) / 8000 - 0.5 for samples in spoken[1:3]]
        assert [line["end"] - line["start"] for line in lines] == pytest.approx(lengths, abs=0.2)
        assert listener.end() == [] and "broken.wav" in listener.said()
    write_wav(folder / "tower_20250516_120040.wav", spoken[4], 8000)
    with listening(folder, "--out", folder / "run") as listener:
        assert listener.take(1)[0]["recording"] == "tower_20250516_120040"
        assert listener.end() == []
    assert len(read_turns(folder / "run/turns.tsv")) == 5


def test_a_file_that_grows_is_read_on_and_one_that_is_replaced_is_read_anew(tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "SETTLING", 0)
    first, second = calls(0, 2)
    streams = watching.Folder(tmp_path, 0, Event(), None).streams()
    for written, fresh in (first, first), (np.r_[first, second], second), (second, second):
        write_wav(tmp_path / "latest.wav", written, 8000)
        stream = next(stream for stream in streams if stream.name)
        assert np.array_equal(np.concatenate([*stream.chunks]), fresh)
    assert stream.name == "latest-3"
