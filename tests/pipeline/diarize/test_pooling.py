"""Short files are pooled without being told, by their names or by their audio."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

import spkseg
from spkseg import Turn
from spkseg.diarization.block import gaps_between
from spkseg.diarization.transmissions import Transmission
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.audio.recorder_names import parse_name
from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.io.labels.rttm import read_rttm
from spkseg.io.labels.turn_table import read_turns
from spkseg.pipeline.diarize.pooling import find_pools, part_pilots
from support import DEMO, forked, run_steps

NOON = datetime(2025, 5, 16, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("stem", "frequency", "seconds"),
    [
        ("TOWER_20250516_12", "TOWER", 0),
        ("TOWER_20250516_120307_118100000", "TOWER__118100000", 187),
        ("jfk_2017_20250516_120307", "jfk_2017", 187),
        ("2301-1747396987.250_851012500.0-call_77", "2301", 187.25),
        ("2301-1747396987_852000000-call_78", "2301", 187),
        ("20250516_120307County_Air__TO_12_FROM_9001", "County_Air__TO_12", 187),
        ("KPDX-App-Dep-May-16-2025-1230Z", "KPDX-App-Dep", 1800),
        ("LKPR_RUZYNE_Radar_120_520MHz_20250516_120307", "LKPR_RUZYNE_Radar_120_520MHz", 187),
        ("ground 2025-05-16 12-03-07", "ground", 187),
    ],
)
def test_recorders_names_give_the_frequency_and_the_time(stem, frequency, seconds):
    name = parse_name(stem)
    assert (name.frequency, name.start) == (frequency, NOON + seconds)


@pytest.mark.parametrize("stem", ["tx_10", "20259999_1200", "1089-134686-0000", "tower_20250516"])
def test_other_names_give_nothing(stem):
    assert parse_name(stem) is None


def groups(lengths):
    pools = find_pools({name: Path(name) for name in lengths}, lengths)
    return sorted(sorted(n for n in pools if pools[n] == pool) for pool in set(pools.values()))


def test_files_are_grouped_by_folder_frequency_and_day_and_only_if_short():
    tower = ["/a/2025/5/t_20250516_120000", "/a/2025/6/t_20250516_120100"]
    ground = ["/a/g_20250516_120000", "/a/g_20250516_120100"]
    alone = ["/b/t_20250516_120200", "/a/t_20250517_120000", "/a/notes"]
    long = {"/a/t_20250516_130000": 1800}
    assert groups(dict.fromkeys(tower + ground + alone, 5) | long) == [tower, ground]


@pytest.mark.parametrize(("count", "seconds", "pools"), [(10, 20, 1), (9, 20, 0), (30, 75, 0)])
def test_nameless_files_are_pooled_only_if_they_are_many_clips(count, seconds, pools):
    assert len(groups({f"/a/{k}": seconds for k in range(count)})) == pools


def test_gaps_between_files_follow_the_clock_where_there_is_one():
    def gaps(*clocks):
        files = zip("abcd", clocks, strict=True)
        return gaps_between([Transmission(name, 0.5, 3, None, None, at) for name, at in files])

    np.testing.assert_array_equal(gaps(0, 10, 12, np.nan), [7.5, 0.5, np.nan])


def test_one_voice_with_two_controllers_is_two_pilots():
    said = {"a": "controller1 pilot1", "b": "controller2 pilot1", "c": "pilot1", "d": "pilot2"}
    said["e"] = said["b"]
    turns = [Turn(r, 0, 1, who[:-1], who, 1) for r, text in said.items() for who in text.split()]
    pilots = [turn.speaker for turn in part_pilots(turns) if turn.role == "pilot"]
    assert pilots == ["pilot1", "pilot2", "pilot2", "pilot3", "pilot2"]


@pytest.fixture(scope="module")
def calls():
    samples = read_audio(DEMO / "demo.opus", 8000)
    spans = read_rttm(DEMO / "demo.rttm")[:40]
    return [(s, samples[round(8000 * s.start) : round(8000 * s.end)]) for s in spans]


@pytest.mark.parametrize(
    "name", ["TWR_20250516_12{m:02d}{s:02d}", "7-17473{t:05d}_{junk}-call_{k}", "{junk}"]
)
def test_a_folder_of_single_transmissions_is_labelled_as_one_frequency(calls, tmp_path, name):
    random, roles = np.random.default_rng(0), {}
    for k, (span, samples) in enumerate(calls):
        time, junk = round(span.start), random.integers(10**8)
        stem = name.format(m=time // 60, s=time % 60, t=time, k=k, junk=junk)
        write_wav(tmp_path / f"audio/{stem}.wav", np.pad(samples, 800), 8000)
        roles[stem] = span.label.rstrip("0123456789")
    turns = spkseg.diarize(tmp_path / "audio").turns
    assert len({turn.speaker for turn in turns if roles[turn.recording] == "controller"}) == 1
    # Three pilots share a synthetic voice. Without their order they may pass for a controller.
    wrong = [turn.confidence for turn in turns if turn.role != roles[turn.recording]]
    assert max(wrong, default=0) < 0.99
    assert len(wrong) <= 1 or name == "{junk}"
    run_steps(tmp_path / "exp", ["--audio", tmp_path / "audio"], "--report=false")
    assert read_turns(tmp_path / "exp/turns.tsv") == turns
    (pool,) = read_data_dir(tmp_path / "exp/data").pools.values()
    assert pool == list(roles) or name == "{junk}"
    said = forked("cluster.py", "--pool=false", tmp_path / "exp", status=1).stderr
    assert "run from --stage 1" in said


@pytest.mark.parametrize(
    "option", ["--pool=false", "--method=paper", "--roles=false", "--max-speakers=2"]
)
def test_files_stay_apart_where_the_user_says_or_implies_so(tmp_path, option):
    for second in range(3):
        write_wav(tmp_path / f"audio/t_20250516_12000{second}.wav", np.full(80, second), 8000)
    for words, pools in ([], 1), ([option], 3):
        run_steps(tmp_path / "exp", ["--audio", tmp_path / "audio"], *words, last=1)
        assert len(read_data_dir(tmp_path / "exp/data").pools) == pools
