"""Running again in one folder: new recordings, lasting ids, corrections and clock times."""

import os
import shutil
import signal
import subprocess
import sys
from itertools import compress

import numpy as np
import pytest

import spkseg
from listeners import calls, demo, eventually
from spkseg import SpksegError
from spkseg.io.audio.reading import write_wav
from spkseg.io.labels.turn_table import read_turns
from spkseg.pipeline.diarize import in_memory
from support import DEMO, ROOT, contents, forked, results, run

HEADER = "recording\tstart\tend\trole\tspeaker\n"
OTHER = {"pilot": "controller", "controller": "pilot"}


@pytest.fixture
def heard(monkeypatch):
    """The recordings that are segmented."""
    names, segment = [], in_memory.segment_recording
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(
        in_memory, "segment_recording", lambda r, *rest: names.append(r.name) or segment(r, *rest)
    )
    return names


def put(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def rows(folder, name="turns.tsv"):
    return (folder / name).read_text().splitlines()


def test_only_new_and_changed_recordings_are_heard_and_ids_last(tower, tmp_path, heard):
    audio, out = tmp_path / "audio", tmp_path / "out"
    put(tower.wav, audio / "monday/tower.wav")
    spkseg.diarize(audio, out)
    monday = rows(out)
    put(tower.audio / "b.wav", audio / "tuesday/tower.wav")
    spkseg.diarize(audio, out)
    assert heard == ["tower", "tuesday_tower"] and rows(out)[: len(monday)] == monday
    before = contents(out)
    spkseg.diarize(audio, out)
    assert (
        len(heard) == 2
        and results(out).items()
        < {name: content.decode() for name, content in before.items()}.items()
    )
    assert (out / "report.html").read_bytes() == before["report.html"]

    put(tower.audio / "c.wav", audio / "tuesday/tower.wav")
    moved = audio.rename(tmp_path / "moved")
    os.utime(moved / "monday/tower.wav", (0, 0))
    turns = spkseg.diarize(moved, out).turns
    assert {turn.recording for turn in turns} == {"tower", "tuesday_tower"}
    alone = spkseg.diarize(tower.audio / "c.wav").turns
    assert [t[1:] for t in turns if t.recording != "tower"] == [t[1:] for t in alone]


@pytest.mark.parametrize("option", [{"reuse": False}, {"role_model": "none"}])
def test_other_options_have_everything_heard_again(tower, tmp_path, heard, option):
    for options in {}, option:
        spkseg.diarize(tower.wav, tmp_path, report=False, **options)
    assert heard == ["a", "a"]


def test_a_growing_pool_keeps_its_rows_and_its_controller(tmp_path):
    for number, samples in enumerate(calls(0, 40)):
        minute, second = divmod(int(demo()[1][number].start), 60)
        write_wav(tmp_path / f"in/TOWER_20250516_12{minute:02d}{second:02d}.wav", samples, 8000)
        if number == 29:
            before = spkseg.diarize(tmp_path / "in", tmp_path / "out").turns
    after = spkseg.diarize(tmp_path / "in", tmp_path / "out").turns
    assert after[: len(before)] == before and len({turn.recording for turn in after}) == 40
    new = {turn.speaker for turn in after[len(before) :] if turn.role == "controller"}
    assert new == {"controller1"}


def test_the_recipe_grows_as_the_command_does(tower, tmp_path):
    audio = tmp_path / "audio"
    for name in "a", "b", "b":
        if not (audio / f"{name}.wav").exists():
            put(tower.audio / f"{name}.wav", audio / f"{name}.wav")
        said = run(ROOT / "run.sh", "--audio", audio, "--exp", tmp_path / "exp").stderr
        spkseg.diarize(audio, tmp_path / "out")
        assert results(tmp_path / "exp") == results(tmp_path / "out")
        assert rows(tmp_path / "exp/segmented", "wav.scp") == [f"{name} {audio}/{name}.wav"]
    assert "Stage 2" not in said
    said = forked("cluster.py", "--num-speakers=3", tmp_path / "exp", status=1).stderr
    assert "run from --stage 1" in said and results(tmp_path / "exp") == results(tmp_path / "out")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_recipe_leaves_no_process_and_can_go_on(tower, tmp_path, stop):
    (tmp_path / "data").mkdir()
    slow = f"mkdir -p {tmp_path}/began; [ -e {tmp_path}/quick ] || sleep 20; cat {tower.wav}"
    (tmp_path / "data/wav.scp").write_text(f"a {slow} |\n")
    words = [ROOT / "run.sh", "--data", tmp_path / "data", "--exp", tmp_path / "exp", "--channel=1"]
    env = os.environ | {"SPKSEG_VENV": sys.prefix}
    with subprocess.Popen(words, env=env, stderr=subprocess.PIPE, start_new_session=True) as recipe:
        eventually((tmp_path / "began").exists)
        os.killpg(recipe.pid, stop)
        assert b"Traceback" not in recipe.communicate(timeout=15)[1] and recipe.returncode
    (tmp_path / "quick").mkdir()
    run(*words)
    assert read_turns(tmp_path / "exp/turns.tsv") == tower.turns


def test_corrections_hold_in_later_runs_until_they_are_dropped(tower, tmp_path):
    audio, out, turn = tmp_path / "audio", tmp_path / "out", tower.turns[4]
    put(tower.wav, audio / "a.wav")
    row = f"a\t{turn.start}\t{turn.end}\t{OTHER[turn.role]}\t{OTHER[turn.role]}7\n"
    (tmp_path / "fix.tsv").write_text(f"\ufeff{HEADER.upper()}\n{row}", newline="\r\n")
    fixed = turn._replace(role=OTHER[turn.role], speaker=f"{OTHER[turn.role]}7", confidence=1)
    assert fixed in spkseg.diarize(audio, out, corrections=tmp_path / "fix.tsv").turns
    put(tower.audio / "b.wav", audio / "b.wav")
    assert fixed in spkseg.diarize(audio, out).turns
    assert fixed in spkseg.diarize(audio, out, reuse=False).turns
    assert turn in spkseg.diarize(audio, out, corrections="none").turns


@pytest.mark.parametrize("role", OTHER)
def test_corrections_of_two_turns_give_their_role_to_the_whole_voice(tmp_path, role):
    is_controller = [turn.label == "controller1" for turn in demo()[1]]
    own = [np.pad(call, 8000) for call in compress(calls(0, 20), is_controller)]
    write_wav(tmp_path / "a.wav", np.concatenate(own), 8000)
    before = spkseg.diarize(tmp_path / "a.wav", role_model="none").turns
    lines = [f"a\t{turn.start}\t{turn.end}\t{role}\t{role}\n" for turn in before[:2]]
    (tmp_path / "fix.tsv").write_text("".join([HEADER, *lines]))
    after = spkseg.diarize(tmp_path / "a.wav", role_model="none", corrections=tmp_path / "fix.tsv")
    assert [turn.role for turn in after.turns] == [role] * len(own)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("z\t1\t2\tpilot\tpilot1\tyes", "unknown recording 'z'"),
        ("a\t1\t2\tspeaker\tann\tyes", "must start with controller or pilot"),
        ("a\t1\t999\tpilot\tpilot1\tyes", "ends after the recording"),
        ("a\t1\t2\tpilot\tpilot1\tperhaps", "must be yes or no"),
    ],
)
def test_bad_corrections_are_refused_and_cost_nothing(tower, tmp_path, row, cause):
    spkseg.diarize(tower.wav, tmp_path, report=False)
    (tmp_path / "corrections.tsv").write_text(f"{HEADER[:-1]}\tcorrected\n{row}")
    before = contents(tmp_path)
    with pytest.raises(SpksegError, match=f"corrections.tsv.*{cause}"):
        spkseg.diarize(tower.wav, tmp_path, report=False)
    assert contents(tmp_path) == before


def test_a_role_model_learns_from_corrections(tmp_path):
    turns = spkseg.diarize(DEMO / "demo.opus").turns
    lines = [f"demo\t{t.start}\t{t.end}\t{OTHER[t.role]}\t{OTHER[t.role]}\n" for t in turns]
    (tmp_path / "fix.tsv").write_text("".join([HEADER, *lines]))
    found = spkseg.train_roles(DEMO / "demo.opus", tmp_path / "m.json", labels=tmp_path / "fix.tsv")
    assert found.controller_turns == sum(turn.role == "pilot" for turn in turns)


def test_clock_times_come_from_names_or_are_given(tower, tmp_path):
    put(tower.wav, tmp_path / "in/KPDX-App-May-16-2025-2330Z.wav")
    put(tower.wav, tmp_path / "in/plain.wav")
    words = "spkseg", "diarize", tmp_path / "in", "--out", tmp_path / "out", "--no-report"
    seconds = f"{tower.turns[0].start:06.3f}"
    for given, wanted in ([], ""), (["--start-time=plain=2025-01-02 03:04+01:00"], "+01:00"):
        forked(*words, *given)
        header, *lines = (line.split("\t") for line in rows(tmp_path / "out"))
        assert header[-1] == "time" and lines[0][-1] == f"2025-05-16T23:30:{seconds}Z"
        assert lines[len(tower.turns)][-1] == (wanted and f"2025-01-02T03:04:{seconds}{wanted}")
    assert "not a time like" in forked(*words, "--start-time=plain=noon", status=1).stderr


def test_the_page_is_written_again_for_any_run(tower, tmp_path):
    put(tower.wav, tmp_path / "a.wav")
    spkseg.diarize(tmp_path / "a.wav", tmp_path / "out", report=False)
    forked("spkseg", "report", tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    (tmp_path / "a.wav").unlink()
    assert "reel-0" in page and spkseg.report(tmp_path / "out").read_text() == page
    assert "not the folder" in forked("spkseg", "report", tmp_path, status=1).stderr
