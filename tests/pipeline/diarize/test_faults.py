"""Crashes, full disks, failed jobs, stale files and runs that meet."""

import errno
import os
import resource
import shutil
import signal
import sys
from itertools import count

import pytest

import spkseg
from spkseg.io.audio.reading import write_wav
from spkseg.io.labels.turn_table import read_turns
from spkseg.io.store.archive import read_archive
from spkseg.io.store.atomic import locked
from support import RESULTS, ROOT, STEPS, contents, forked, results, run, run_steps

RUN = ROOT / "run.sh"
QUICK = "--report=false"


@pytest.fixture
def audio(tower, tmp_path):
    """Two short recordings that a test may change."""
    for name, seconds in ("one", 14), ("two", 18):
        write_wav(tmp_path / f"audio/{name}.wav", tower.samples[: seconds * 8000], 8000)
    return tmp_path / "audio"


@pytest.fixture
def exp(audio, tmp_path):
    run_steps(tmp_path / "exp", ["--audio", audio], QUICK)
    return tmp_path / "exp"


def visible(folder):
    return {name: content for name, content in contents(folder).items() if "/." not in f"/{name}"}


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def at_rename(number, fault):
    """Every file and folder gets its name by a rename: `fault` strikes just before one of them."""
    renames = count()
    return lambda: sys.addaudithook(
        lambda event, _: fault() if event == "os.rename" and next(renames) == number else None
    )


@pytest.mark.parametrize("stage", range(1, 7))
def test_a_step_stopped_at_any_point_leaves_nothing_that_passes_for_finished(audio, exp, stage):
    inputs, clean = ["--audio", audio], contents(exp)
    for number in count():
        fault = (kill, fill_disk)[number % 2]
        stop = {"prepare": at_rename(number, fault), "status": None}
        done = run_steps(exp, inputs, QUICK, first=stage, last=stage, **stop)
        if done.returncode == 0:
            break
        assert done.returncode == -signal.SIGKILL or "No space left" in done.stderr
        left = visible(exp)
        assert left.items() <= clean.items()
        if (
            stage < 6
            and (after := forked(f"{STEPS[stage]}.py", QUICK, exp, status=None)).returncode
        ):
            assert "missing or unfinished" in after.stderr
        else:  # only where the earlier run's files had not been touched yet
            assert stage in (1, 6)
    assert number >= 4
    if stage < 6:
        run_steps(exp, inputs, QUICK, first=stage + 1)
    assert contents(exp, skip=["log"]) == clean


@pytest.mark.parametrize("fault", [kill, fill_disk])
def test_a_stopped_command_leaves_only_whole_files_and_a_rerun_the_same_bytes(
    tower, audio, tmp_path, fault
):
    (tmp_path / "one.rttm").write_text("SPEAKER one 1 1 3 <NA> <NA> pilot <NA> <NA>\n")
    words = "spkseg", "diarize", audio, "--reference", tmp_path / "one.rttm", QUICK, "--out"
    forked(*words, tmp_path / "clean")
    clean = contents(tmp_path / "clean")
    for number in range(fault is kill, 27, 3):
        assert forked(
            *words, tmp_path / "x", prepare=at_rename(number, fault), status=None
        ).returncode
        left = visible(tmp_path / "x")
        if left.pop("archive.json", None):  # it is written before the work, and again after
            read_archive(tmp_path / "x")
        assert left.items() < clean.items()
    forked(*words, tmp_path / "x")
    assert contents(tmp_path / "x") == clean


def test_a_write_that_fails_halfway_names_the_file(exp):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    assert (
        "feats.ark: File too large" in forked("make_mfcc.py", exp, status=1, prepare=limit).stderr
    )
    assert not list(exp.rglob("*feats*"))
    assert not (exp / "turns.tsv").exists()


def test_one_killed_job_fails_the_recipe_and_shows_its_log(tower, audio, tmp_path):
    spared = f"[ ! -e {tmp_path}/doomed ] || [ ! -e {tmp_path}/exp/data ]"  # stage 1 runs it too
    killer = f"{spared} || {{ kill -9 $PPID; exit; }}; cat {audio}/two.wav"
    (tmp_path / "data").mkdir()
    (tmp_path / "data/wav.scp").write_text(f"one {audio}/one.wav\ntwo {killer} |\n")
    (tmp_path / "doomed").mkdir()
    words = RUN, "--data", tmp_path / "data", "--exp", tmp_path / "exp", "--nj", 2
    said = run(*words, status=1).stderr
    assert "1 of 2 jobs failed" in said
    assert "segment.2.log" in said
    assert "(code 137)" in said
    assert "Stage 3" not in said
    (tmp_path / "doomed").rmdir()
    run_steps(tmp_path / "exp", [], QUICK, first=2)
    assert read_turns(tmp_path / "exp/turns.tsv") == spkseg.diarize(audio).turns


@pytest.mark.parametrize(
    ("option", "stage"),
    [
        ("--channel=1", 1),
        ("--pool", 1),
        ("--method=paper", 2),
        ("--min-duration=1", 2),
        ("--keep-fraction=0.5", 3),
        (f"--mfcc-config={ROOT}/conf/mfcc.conf", 3),
        ("--block-size=60", 4),
        ("--num-speakers=2", 5),
    ],
)
def test_stages_made_with_other_options_are_not_built_on(exp, option, stage):
    before = contents(exp)
    assert f"run from --stage {stage}" in forked("write_results.py", option, exp, status=1).stderr
    assert contents(exp) == before


def test_stages_made_from_other_audio_are_not_built_on(tower, audio, exp):
    other = forked("prepare_data.py", "--check", "--audio", tower.wav, exp, status=1)
    assert "run from --stage 1" in other.stderr
    write_wav(audio / "one.wav", tower.samples[8000 : 15 * 8000], 8000)
    assert "audio of one has changed" in forked("cluster.py", exp, status=1).stderr


def test_the_file_behind_a_pipe_counts_as_input(tower, audio, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/wav.scp").write_text(f"one cat '{audio}/one.wav' |\n")
    run_steps(tmp_path / "exp", ["--data", tmp_path / "data"], last=2)
    shutil.copy(tower.wav, audio / "one.wav")
    assert "one has changed" in forked("make_mfcc.py", tmp_path / "exp", status=1).stderr


def test_edited_segments_are_used_from_the_next_stage_only(exp):
    (exp / "segmented/segments").write_text("mine one 1.5 4.25\n")
    assert "run from --stage 3" in forked("compute_distances.py", exp, status=1).stderr
    run_steps(exp, [], QUICK, first=3)
    assert [turn[:3] for turn in read_turns(exp / "turns.tsv")] == [("one", 1.5, 4.25)]


def test_a_copied_experiment_does_not_read_the_archives_of_its_original(exp, tmp_path):
    copy = shutil.copytree(exp, tmp_path / "copy")
    assert "run from --stage 3" in forked("cluster.py", copy, status=1).stderr


def test_a_new_run_leaves_nothing_of_the_last(tower, audio, exp, tmp_path):
    (audio / "bad.wav").touch()
    (tmp_path / "one.rttm").write_text("SPEAKER one 1 1 3 <NA> <NA> pilot <NA> <NA>\n")
    spkseg.diarize(audio, exp, reference=tmp_path / "one.rttm")
    assert {"failed", "report.html", "scoring/der.csv"} < set(contents(exp))
    for folder in exp, tmp_path / "fresh":
        spkseg.diarize(tower.wav, folder, report=False)
    remembered = "log", "archive.json", ".spkseg-files"  # ids are never given twice
    assert contents(exp, remembered) == contents(tmp_path / "fresh", remembered)
    assert [*read_archive(exp).labelled] == [tower.wav.stem]


def test_forgetting_the_audio_does_not_put_the_demo_in_its_place(exp):
    before = contents(exp)
    assert "holds a run on other audio" in run(RUN, "--exp", exp, status=2).stderr
    assert contents(exp) == before


def test_a_folder_in_use_is_refused(audio, exp):
    before = contents(exp)
    with locked(exp):
        refusals = [
            forked("spkseg", "diarize", audio, "--out", exp, status=1),
            *(run_steps(exp, ["--audio", audio], first=n, last=n, status=1) for n in range(1, 7)),
        ]
    assert all("another run is writing" in done.stderr for done in refusals)
    assert contents(exp) == before


def test_the_recipe_holds_its_folder_between_steps(audio, tmp_path):
    """A second run starts whenever the first names a stage."""
    exp = tmp_path / "exp"
    (tmp_path / "hook.sh").write_text(
        f"""echo() {{
            case $1 in "Stage "[23]*)
                "{sys.executable}" "{ROOT}/steps/prepare_data.py" \\
                    --audio "{audio}/two.wav" "{exp}" 9>&- >&2 || true;;
            esac
        }}"""
    )
    words = RUN, "--audio", audio / "one.wav", "--exp", exp, "--stop-stage", 3
    said = run(*words, env={"BASH_ENV": str(tmp_path / "hook.sh")}).stderr
    assert said.count("another run is writing") == 2
    assert (exp / "mfcc/wav.scp").read_text() == f"one {audio}/one.wav\n"


@pytest.mark.parametrize("name", [*RESULTS, "data/wav.scp", "stamp.json", "archive.json"])
def test_files_that_no_run_wrote_are_not_overwritten(audio, tmp_path, name):
    mine = tmp_path / "out" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(spkseg.SpksegError, match=name):
        spkseg.diarize(audio, tmp_path / "out")
    assert mine.read_text() == "mine"


def test_inputs_are_never_modified(audio, exp, tmp_path):
    data = shutil.copytree(exp / "segmented", tmp_path / "data")
    before = contents(data), contents(audio)
    run_steps(tmp_path / "new", ["--data", data], QUICK)
    assert (
        "inside the data directory"
        in run(RUN, "--data", data, "--exp", data / "x", status=1).stderr
    )
    assert (contents(data), contents(audio)) == before


@pytest.mark.parametrize("kind", ["data", "segments", "reference"])
def test_an_input_among_the_files_that_a_run_replaces_is_refused(audio, exp, kind):
    given = {
        "data": ["--data", exp / "segmented"],
        "segments": ["--audio", audio, "--segments", exp / "segmented/segments"],
        "reference": ["--audio", audio, "--reference", exp / "roles.rttm"],
    }[kind]
    before = contents(exp)
    for words in (
        ["prepare_data.py", *given, exp],
        ["spkseg", "diarize", *(word for word in given if word != "--audio"), "--out", exp],
    ):
        assert "this input would be replaced" in forked(*words, status=1).stderr
    assert contents(exp) == before


def test_an_unreadable_recording_is_named_and_the_others_finish(audio, exp, tmp_path):
    (audio / "bad.mp3").write_text("<html>")
    with (audio / "one.wav").open("r+b") as file:
        file.seek(40), file.write(bytes(4))
    recipe = run(RUN, "--audio", audio, "--exp", tmp_path / "recipe", QUICK, status=1)
    command = forked("spkseg", "diarize", audio, "--out", tmp_path / "command", status=1)
    for done, name in (recipe, "recipe"), (command, "command"):
        assert "bad.mp3: not audio" in done.stderr
        assert "one.wav: the WAV header has a wrong length" in done.stderr
        assert (
            (tmp_path / name / "failed").read_text().startswith(f"bad {audio}/bad.mp3: not audio")
        )
        assert results(tmp_path / name) == results(exp)
    assert command.stderr.count("wrong length") == 1
    assert list(spkseg.diarize(audio).failed) == ["bad"]


def test_a_run_that_can_read_nothing_fails_and_writes_no_result(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.wav").touch()
    done = forked("spkseg", "diarize", tmp_path, "--out", tmp_path / "out", status=1)
    assert "no recording could be read" in done.stderr
    assert not (tmp_path / "out/turns.tsv").exists()
