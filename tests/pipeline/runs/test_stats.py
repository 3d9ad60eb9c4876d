"""Workload figures, against sums done by hand."""

import csv

import numpy as np
import pytest

import spkseg
from spkseg import SpksegError, Turn
from spkseg.io.audio.source import AudioSource
from spkseg.io.kaldi.datadir import DataDir, write_data_dir
from spkseg.io.labels.turn_table import write_turns
from spkseg.io.store.stamp import write_stamp
from support import forked

NAME = "=TWR_20250516_235900"
CALLS = [(10, 14, "controller1"), (15, 17, "pilot1"), (19, 20, "controller1"), (58, 64, "pilot2")]


def finished(folder, seconds, turns, **tables):
    sources = {name: AudioSource(f"/gone/{name}.wav") for name in seconds}
    tables["reco2dur"] = {name: str(own) for name, own in seconds.items()}
    write_data_dir(folder / "data", DataDir(sources, tables=tables))
    write_stamp(folder / "data", {})
    write_turns(folder / "turns.tsv", [Turn(*turn[:3], turn[3][:-1], turn[3], 1) for turn in turns])
    return folder


@pytest.fixture
def midnight(tmp_path):
    return finished(tmp_path, {NAME: 100}, [(NAME, *call) for call in CALLS])


def test_by_recording_is_printed_and_saved(midnight):
    said = forked("spkseg", "stats", midnight).stdout
    (row,) = csv.DictReader((midnight / "stats/recording.csv").open())
    assert NAME in said and row.pop("recording") == f"'{NAME}"
    assert {name: float(value) for name, value in row.items()} == {
        **{"hours": 0.0278, "busy_%": 13, "turns": 4, "mean_s": 3.25, "pilots": 2},
        **{"controller_busy_%": 5, "controller_turns": 2, "controller_mean_s": 2.5},
        **{"pilot_busy_%": 8, "pilot_turns": 2, "pilot_mean_s": 4},
        **{"controller_reply_s": 2, "pilot_reply_s": 1},
    }


@pytest.mark.parametrize(("by", "second"), [("hour", "2025-05-17T00:00"), ("day", "2025-05-17")])
def test_a_turn_across_midnight_counts_once_and_shares_its_time(midnight, by, second):
    before, after = spkseg.stats(midnight, by)
    assert (after[by], before["turns"], after["turns"]) == (second, 4, 0)
    assert (before["busy_%"], after["busy_%"]) == (100 * 9 / 60, 100 * 4 / 40)


def test_by_speaker(midnight):
    found = [(r["speaker"], r["turns"], r["talk_s"]) for r in spkseg.stats(midnight, "speaker")]
    assert found == [("controller1", 2, 5), ("pilot1", 1, 2), ("pilot2", 1, 6)]


def test_a_recorder_of_clips_listens_between_them(tmp_path):
    names = [f"TWR_20250516_1200{second:02d}" for second in (0, 5, 46)]
    turns = [(name, 0, 4, ["controller1", "pilot1"][k % 2]) for k, name in enumerate(names)]
    pool = dict.fromkeys(names, "p")
    (row,) = spkseg.stats(finished(tmp_path, dict.fromkeys(names, 4), turns, reco2pool=pool), "day")
    assert (row["busy_%"], row["pilot_reply_s"]) == (100 * 12 / 50, 1)


@pytest.mark.parametrize("seed", range(3))
def test_hours_add_up_to_the_time_in_use_with_overlap_counted_once(tmp_path, seed):
    random, busy = np.random.default_rng(seed), np.zeros(9000, bool)
    turns = []
    for start, length in random.integers(1, (8900, 60), (300, 2)).tolist():
        turns.append(("a", start, start + length, random.choice(["pilot1", "controller1"])))
        busy[start : start + length] = True
    hours = spkseg.stats(finished(tmp_path, {"a": 9000}, sorted(set(turns))), "hour")
    wanted = [100 * busy[at : at + 3600].mean() for at in (0, 3600, 7200)]
    assert [row["busy_%"] for row in hours] == pytest.approx(wanted, abs=0.006)
    with pytest.raises(SpksegError, match="--start-time"):
        spkseg.stats(tmp_path, "day")
