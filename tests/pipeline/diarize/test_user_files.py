"""A user's files and edits in an experiment folder, and what follows a run."""

import shutil

import numpy as np
import pytest

import spkseg
from spkseg import SpksegError
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.turn_table import read_turns
from spkseg.pipeline.diarize.stages import STAGES
from spkseg.reports import page, reels
from support import DEMO, contents, forked, run_steps

QUICK = "--report=false"
MINE = [
    *("data/train/text", "data/notes", "mfcc/raw_mfcc.1.ark", "segmented/old/segments", "jobs/1"),
    *("scoring/wer", "report_audio/mine.js", "log/segment.notes.log", ".my.partial"),
    *("data/text", "data/spk2gender", "data/reco2file_and_channel"),
]


@pytest.fixture
def audio(tower, tmp_path):
    for name, seconds in ("one", 14), ("two", 18):
        write_wav(tmp_path / f"audio/{name}.wav", tower.samples[: seconds * 8000], 8000)
    (tmp_path / "one.rttm").write_text("SPEAKER one 1 1 3 <NA> <NA> pilot <NA> <NA>\n")
    return tmp_path / "audio"


@pytest.fixture
def exp(audio, tmp_path):
    run_steps(tmp_path / "exp", ["--audio", audio])
    forked("score_run.py", "--reference", tmp_path / "one.rttm", tmp_path / "exp")
    return tmp_path / "exp"


def test_a_users_files_outlast_every_kind_of_run(audio, exp, tmp_path):
    for name in MINE:
        (exp / name).parent.mkdir(parents=True, exist_ok=True)
        (exp / name).write_text(name)
    (tmp_path / "page.wav").write_text("<html>")
    forked("spkseg", "diarize", tmp_path / "page.wav", "--out", exp, status=1)
    assert (exp / "turns.tsv").exists()
    run_steps(exp, ["--audio", audio], QUICK)
    spkseg.diarize(audio, exp, reference=tmp_path / "one.rttm")
    assert not spkseg.export(exp, "clips").failed
    assert [(exp / name).read_text() for name in MINE] == MINE


def test_the_table_of_stages_lists_all_that_they_write_and_an_edit_to_any_stops_a_rerun(audio, exp):
    listed = {f for s in STAGES for name in s.patterns for f in (exp / s.folder).glob(name)}
    listed.add(exp / "archive.json")
    others = {*exp.glob("*/"), *exp.glob("log/*"), exp / "stamp.json"}
    assert listed == {*exp.glob("**/[!.]*")} - others
    for file in listed:
        written = file.read_bytes()
        file.write_bytes(written + b"\n")
        before = contents(exp)
        with pytest.raises(SpksegError, match=f"{file.name} was changed after spkseg wrote it"):
            spkseg.diarize(audio, exp)
        assert contents(exp) == before
        file.write_bytes(written)


def test_the_reports_audio_goes_with_its_run(audio, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(page, "MAX_EMBEDDED_BYTES", 0)
        patch.setattr(reels, "REEL_SECONDS", 2)
        spkseg.diarize(audio, tmp_path / "out")
    assert len(list(tmp_path.glob("out/report_audio/*.js"))) > 1
    spkseg.diarize(DEMO / "demo.opus", tmp_path / "out")
    assert not (tmp_path / "out/report_audio").exists()


def test_edited_segments_keep_their_boundaries_and_are_not_undone(audio, exp):
    """The system by itself would join the two halves of the first transmission again."""
    first, *rest = (exp / "segmented/segments").read_text().splitlines()
    start, end = map(float, first.split()[2:])
    middle = round((start + end) / 2, 2)
    rows = [f"a one {start} {middle}", f"b one {middle} {end}", "c one 13 -1"]
    text = "\n".join(rows + [row for row in rest if " two " in row])
    (exp / "segmented/segments").write_text(text)
    run_steps(exp, [], QUICK, first=3)
    turns = [turn[1:3] for turn in read_turns(exp / "turns.tsv") if turn.recording == "one"]
    assert turns == [(start, middle), (middle, end), (13, 14)]
    for stage in 1, 2:
        done = run_steps(exp, ["--audio", audio], first=stage, last=stage, status=1)
        assert "segmented/segments was changed" in done.stderr
    assert (exp / "segmented/segments").read_text() == text


def test_segments_edited_in_another_stage_are_used_or_refused(exp):
    with (exp / "mfcc/segments").open("a") as file:
        file.write("mine one 1 2\n")
    assert "no stage reads it" in forked("cluster.py", exp, status=1).stderr
    (exp / "mfcc/segments").unlink()
    for name in "utt2spk", "spk2utt":
        (exp / "data" / name).unlink()
    (exp / "data/segments").write_text("mine one 1.5 4.25\n")
    assert "run from --stage 2" in forked("cluster.py", exp, status=1).stderr
    run_steps(exp, [], QUICK, first=2)
    assert [turn[:3] for turn in read_turns(exp / "turns.tsv")] == [("one", 1.5, 4.25)]


def test_a_stage_whose_audio_is_gone_leaves_the_earlier_results(audio, exp):
    before = contents(exp)
    shutil.rmtree(audio)
    for stage in 2, 3:
        run_steps(exp, [], first=stage, last=stage, status=1)
    assert contents(exp) == before


def test_a_late_stage_on_a_folder_of_the_command_says_what_to_do(audio, tmp_path):
    turns = spkseg.diarize(audio, tmp_path / "out", report=False).turns
    said = forked("write_results.py", tmp_path / "out", status=1).stderr
    assert "written by spkseg diarize" in said
    assert "run from --stage 2" in said
    run_steps(tmp_path / "out", [], QUICK, first=2)
    assert read_turns(tmp_path / "out/turns.tsv") == turns


@pytest.mark.parametrize("entry", ["{}", "cat {} |", "cat<{} |", "dd if={} |", "cat {}* |"])
def test_exports_are_cut_from_the_runs_audio_or_refused(tower, audio, tmp_path, entry):
    (tmp_path / "data").mkdir()
    rows = (f"{name} {entry.format(audio / f'{name}.wav')}\n" for name in ("one", "two"))
    (tmp_path / "data/wav.scp").write_text("".join(rows))
    turn = spkseg.diarize(data=tmp_path / "data", out=tmp_path / "out", report=False).turns[0]
    (audio / "two.wav").unlink()
    done = spkseg.export(tmp_path / "out", "clips")
    assert list(done.failed) == ["two"]
    wanted = tower.samples[round(8000 * turn.start) : round(8000 * turn.end)]
    np.testing.assert_array_equal(read_audio(min(done.folder.glob("*.wav")), 8000), wanted)
    shutil.copy(tower.wav, audio / "one.wav")
    with pytest.raises(SpksegError, match="the audio of one has changed"):
        spkseg.export(tmp_path / "out", "clips")


def test_exports_are_called_stale_once_the_turns_change(audio, exp, tmp_path, caplog):
    folders = [spkseg.export(exp, "audacity", out).folder for out in (None, tmp_path / "labels")]
    spkseg.diarize(audio, exp, report=False)
    assert "stale" not in caplog.text
    shutil.rmtree(spkseg.export(exp, "textgrid").folder)
    spkseg.diarize(audio / "one.wav", exp, report=False)
    assert all(f"{folder} is stale" in caplog.text for folder in folders)
    assert "textgrid" not in caplog.text


def test_a_run_does_not_replace_its_own_reference(audio, exp):
    with pytest.raises(SpksegError, match="this input would be replaced"):
        spkseg.diarize(audio, exp, reference=exp / "roles.rttm")


def test_other_commands_keep_a_users_tables_too(exp, tmp_path):
    words = "spkseg", "score", tmp_path / "one.rttm", exp / "roles.rttm", "--out", tmp_path / "t"
    forked(*words)
    forked(*words)
    (tmp_path / "t/der.csv").write_text("mine")
    assert "der.csv was changed" in forked(*words, status=1).stderr
    assert (tmp_path / "t/der.csv").read_text() == "mine"
