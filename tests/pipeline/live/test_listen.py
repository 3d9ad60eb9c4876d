"""`listen` on arrays and pipes, and the run that it leaves."""

import io
import json
import resource
import signal
import subprocess
import wave
from dataclasses import replace
from datetime import datetime
from functools import cache

import numpy as np
import pytest
from scipy.signal import resample_poly

import spkseg
from listeners import calls, demo, eventually, listening
from spkseg.errors import SpksegError
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.rttm import read_rttm
from spkseg.io.labels.turn_table import read_turns
from spkseg.io.store.owned import is_edited
from spkseg.metrics.roles import judge_roles
from spkseg.pipeline.live import loop
from spkseg.turns import Span, spans_of
from support import contents, forked, run, tool

START = "2021-10-01T23:59:30Z"
RAW = "--raw", "s16le", "--rate", 8000
MINUTE = 60 * 8000


def heard(chunks, out=None, **options):
    return list(spkseg.listen(chunks, out, **{"rate": 8000, "start_time": START} | options))


@cache
def whole():
    return heard([demo()[0]])


def first_minute():
    return [turn for turn in whole() if turn.end < 59]


def test_the_roles_of_the_demo_are_learnt_and_the_controller_keeps_one_label():
    """The role model knows nothing of synthetic voices, so the first turns are guesses."""
    verdicts = judge_roles(demo()[1], [Span("demo", t.start, t.end, t.role) for t in whole()])
    wrong = [t for t, verdict in zip(whole(), verdicts, strict=True) if not verdict.correct]
    assert len(wrong) <= 12 and all(turn.end < 180 and turn.confidence < 0.95 for turn in wrong)
    assert {turn.speaker for turn in whole() if turn.role == "controller"} == {"controller1"}
    pilots = [turn.speaker for turn in whole() if turn.role == "pilot"]
    assert 3 < len(set(pilots)) < len(pilots) / 2


def test_each_turn_comes_within_a_second_with_its_time_and_samples():
    samples, given = demo()[0], [0]

    def chunks():
        for given[0] in range(400, len(samples) + 400, 400):
            yield samples[given[0] - 400 : given[0]]

    for turn in spkseg.listen(chunks(), rate=8000, start_time=START):
        assert given[0] / 8000 - turn.end <= 1
        since = datetime.fromisoformat(turn.time) - datetime.fromisoformat(START)
        assert since.total_seconds() == turn.start
        own = samples[round(8000 * turn.start) : round(8000 * turn.end)]
        assert np.array_equal(turn.samples * 32768, own)


@pytest.mark.parametrize("seed", range(3))
def test_neither_the_chunks_nor_what_follows_changes_a_turn(seed):
    random = np.random.default_rng(seed)
    samples = demo()[0][: random.integers(MINUTE, 2 * MINUTE)]
    cuts = np.sort(random.integers(len(samples), size=10 ** (seed + 1)))
    chunks = np.split(samples / 32768 if seed else samples, np.r_[0, cuts])
    earlier = [turn for turn in heard(chunks) if turn.end < len(samples) / 8000 - 1]
    assert len(earlier) > 8 and earlier == whole()[: len(earlier)]


def test_resampling_does_not_depend_on_the_chunks():
    samples = resample_poly(demo()[0][: MINUTE // 2] / 32768, 441, 160)
    stereo = np.c_[np.zeros(len(samples)), samples]
    once = heard([samples], rate=22050)
    assert len(once) > 3 and once == heard(np.array_split(stereo, 999), rate=22050, channel=2)


def test_silence_noise_and_tones_give_no_turn_and_take_no_memory():
    time, random = np.arange(MINUTE) / 8000, np.random.default_rng(0)
    sounds = [np.zeros(MINUTE), random.normal(0, 0.05, MINUTE), 0.3 * np.sin(2000 * time)]
    detector = loop.OnlineDetector(loop.shipped_network(), loop.cepstra_of)
    for sound in sounds:
        assert not [*detector.push(32768 * sound), *detector.push(32768 * sound)]
        assert len(detector._samples) <= 64 * 8000


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ([np.zeros(9)], {}, "--rate is needed"),
        ([np.zeros((2, 900))], {"rate": 8000}, "samples by channels"),
        ([b"abc"], {"rate": 8000}, "expected arrays"),
        ([np.zeros(9)], {"rate": 8}, "too low"),
        ("-", {"raw": "s16le"}, "--rate is needed"),
        ("-", {"rate": 8000}, "--rate has no effect"),
        ("-", {"start_time": "noon"}, "not a time"),
        ("-", {"language": "de"}, "without --transcribe"),
        ("udp://", {}, "needs a port"),
        (".", {"raw": "f32le"}, "no effect with a folder"),
        ("me:secret@host/mount", {}, "^host/mount: no such folder"),
    ],
)
def test_what_cannot_work_is_refused(source, options, cause):
    with pytest.raises(SpksegError, match=cause):
        list(spkseg.listen(source, **options))


@pytest.mark.parametrize("form", ["wav", "mp3", "ogg", "adts", "f32le"])
def test_a_pipe_is_labelled_before_it_ends(form):
    samples = np.concatenate([*calls(0, 3), np.zeros(20000, np.int16)])
    encode = [tool("ffmpeg"), "-v", "error", "-f", "s16le", "-ar", "8000", "-i", "-", "-f", form]
    data = subprocess.check_output([*encode, "-"], input=samples.tobytes())
    with listening("-", *["--raw", form, "--rate", 8000] * (form == "f32le")) as listener:
        for first in range(0, len(data), 333):
            listener.process.stdin.write(data[first : first + 333])
            listener.process.stdin.flush()
        turns = listener.take(3)
        assert list(turns[0]) == [*spkseg.Turn._fields, "time"]
        ends = np.cumsum([len(call) for call in calls(0, 3)]) / 8000 - 0.25
        assert [turn["end"] for turn in turns] == pytest.approx(ends, abs=0.3)
        listener.process.stdin.close()
        assert listener.process.wait() == 0


@pytest.mark.parametrize("data", [b"", b"#EXTM3U\nother.mp3\n", bytes(50_000)])
def test_a_pipe_without_audio_is_an_error(data, tmp_path):
    (tmp_path / "pipe").write_bytes(data)
    assert "not audio" in forked("spkseg", "listen", tmp_path / "pipe", status=1).stderr


def test_only_the_controllers_audio_is_passed_on(tmp_path):
    write_wav(tmp_path / "in.wav", demo()[0][:MINUTE], 8000)
    command = "spkseg listen - --only controller --audio-out - <in.wav >out.wav"
    lines = run("bash", "-c", command, cwd=tmp_path).stderr.splitlines()
    with wave.open(io.BytesIO((tmp_path / "out.wav").read_bytes())) as file:
        passed = np.frombuffer(file.readframes(MINUTE), "<i2")
    own = [turn for turn in first_minute() if turn.role == "controller"]
    expected = np.concatenate([np.r_[32768 * turn.samples, np.zeros(2000)] for turn in own])
    assert np.array_equal(passed[: len(expected)], expected)
    assert len(lines) >= len(own) and all("controller1" in line for line in lines)


def test_the_kept_run_is_an_ordinary_one_and_goes_on_after_a_restart(tmp_path):
    samples, out = demo()[0], tmp_path / "run"
    before = heard([samples[: 2 * MINUTE]], out)
    out = out.rename(tmp_path / "moved")
    after = heard([samples[2 * MINUTE :]], out)
    assert before[0].recording != after[0].recording
    rows = [turn.row for turn in before + after]
    assert read_turns(out / "turns.tsv", in_file_order=True) == rows
    assert read_rttm(out / "speakers.rttm") == sorted(spans_of(rows, "speaker"))
    assert {turn.speaker for turn in after if turn.role == "controller"} == {"controller1"}
    kept = read_audio(out / f"audio/{after[0].recording}.wav", 8000)
    assert np.array_equal(kept, samples[2 * MINUTE :])
    assert len(spkseg.export(out, "clips").spans) == len(rows)
    assert after[0].recording in (out / "report.html").read_text()
    assert not is_edited(out / "turns.tsv")
    with pytest.raises(SpksegError, match="is from spkseg listen"):
        spkseg.diarize(out / "audio", out)


def test_an_edit_is_kept_and_so_are_other_peoples_files(tmp_path):
    heard(calls(0, 2), tmp_path / "run", report=False)
    table = tmp_path / "run/turns.tsv"
    table.write_text(edited := table.read_text().replace("controller1", "controller7").strip())
    heard(calls(2, 4), tmp_path / "run", report=False)
    assert table.read_text().startswith(f"{edited}\n") and is_edited(table)
    assert len(read_turns(table)) == 4
    (tmp_path / "mine/audio").mkdir(parents=True)
    with pytest.raises(SpksegError, match="not from spkseg listen"):
        heard(calls(0, 1), tmp_path / "mine")
    assert contents(tmp_path / "mine") == {}


def test_a_recording_at_its_longest_goes_on_in_another(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "LONGEST_RECORDING", MINUTE)
    last = heard([demo()[0][: 2 * MINUTE]], tmp_path, report=False)[-2]
    same = min(whole(), key=lambda turn: abs(turn.start - last.start - 60))
    assert last.recording == f"{same.recording}-2" and last.time[:19] == same.time[:19]
    kept = [read_audio(file, 8000) for file in sorted(tmp_path.glob("audio/*"), reverse=True)]
    assert np.array_equal(np.concatenate(kept), demo()[0][: 2 * MINUTE])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_what_was_printed_is_kept_when_it_is_stopped(tmp_path, number):
    with listening("-", *RAW, "--out", tmp_path, "--start-time", START) as listener:
        listener.process.stdin.write(demo()[0][:MINUTE].tobytes())
        listener.process.stdin.flush()
        printed = listener.take(len(first_minute()))
        eventually(lambda: next(tmp_path.glob("audio/*")).stat().st_size == 44 + 2 * MINUTE)
        with pytest.raises(SpksegError, match="another run"):
            heard(calls(0, 1), tmp_path)
        printed += listener.end(number)
    assert [turn._asdict() for turn in read_turns(tmp_path / "turns.tsv")] == [
        {name: line[name] for name in spkseg.Turn._fields} for line in printed
    ]
    assert (tmp_path / "report.html").exists() == (number == signal.SIGINT)
    assert len(spkseg.export(tmp_path, "kaldi").spans) == len(printed)


def test_a_full_disk_ends_it_with_a_whole_run(tmp_path):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (700_001, 700_001))

    write_wav(tmp_path / "in.wav", demo()[0][:MINUTE], 8000)
    arguments = "listen", tmp_path / "in.wav", "--json", "--out", tmp_path / "run"
    done = forked("spkseg", *arguments, prepare=limit, status=1)
    assert ".wav: File too large" in done.stderr
    kept = read_audio(next(tmp_path.glob("run/audio/*")), 8000)
    assert 340_000 < len(kept) < 350_000 and np.array_equal(kept, demo()[0][: len(kept)])
    expected = [turn.end for turn in whole() if turn.end < len(kept) / 8000 - 0.8]
    assert [json.loads(line)["end"] for line in done.stdout.splitlines()] == expected
    assert [span.end for span in spkseg.export(tmp_path / "run", "clips").spans] == expected


def test_labels_do_not_wait_for_a_slow_recogniser_which_says_so(tmp_path, monkeypatch, caplog):
    from threading import Event

    from spkseg.pipeline.live import words
    from spkseg.transcription.whisper import Heard

    class Slow:
        def recognise(self, clips):
            assert released.wait(60)
            return [Heard(["united twelve thirty four"], 0.0, 0.0)]

    for name, value in {
        **{"import_extra": print, "find_whisper": str, "load_whisper": lambda *_: Slow()},
        **{"BEHIND": 5, "MOST_WAITING": 20},
    }.items():
        monkeypatch.setattr(words, name, value)
    released, options = Event(), {"rate": 8000, "start_time": START, "transcribe": True}
    turns = spkseg.listen([demo()[0][:MINUTE]], tmp_path, **options)
    labels = [next(turns) for _ in first_minute()]
    assert labels == first_minute()
    released.set()
    texts = [turn for turn in turns if turn.text]
    assert texts[0] == replace(labels[0], callsign="UAL1234", text="united twelve thirty four")
    assert 2 < len(texts) < len(labels)
    assert ["no text" in r.message for r in caplog.records if "keep up" in r.message][:2] == [0, 1]
    exported = spkseg.export(tmp_path, "clips")
    assert len(exported.spans) >= len(labels)
    assert (exported.folder / "clips.tsv").read_text().count("UAL1234") == len(texts)


@pytest.mark.parametrize("length", [1, 4, 12])
def test_a_loop_is_heard_on_every_pass(length):
    passes = 60 // length
    once = np.concatenate([np.pad(call, 2000) for call in calls(1, 1 + length)])
    assert len(heard([once] * passes)) == length * passes
