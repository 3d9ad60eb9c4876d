"""`spkseg transcribe`: with another recogniser's words, with Whisper, and what carries the text."""

import csv
import importlib.util
import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from praatio import textgrid

import spkseg
from spkseg.errors import SpksegError
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.callsign_lists import read_callsigns, read_telephony
from spkseg.io.labels.reading import read_labels
from spkseg.io.labels.turn_table import read_transcript, read_turns
from spkseg.io.store.text import read_table, write_lines
from support import ROOT, forked, run, tool

NASTY = '=cmd() <b>&amp; "x" --> </script>'


@pytest.fixture
def exp(tower, tmp_path):
    return Path(shutil.copytree(tower.out, tmp_path / "exp"))


def as_ctm(path, turns, texts):
    rows = [
        f"{turn.recording} 1 {turn.start + 0.1 * k:.2f} 0.1 {word}"
        for turn, text in zip(turns, texts, strict=False)
        for k, word in enumerate(text.split())
    ]
    write_lines(path, rows[::-1])
    return path


@pytest.fixture
def transcribed(exp, tmp_path):
    texts = ["united twelve thirty four <unk> cleared", NASTY]
    spkseg.transcribe(exp, text=as_ctm(tmp_path / "a.ctm", read_turns(exp / "turns.tsv"), texts))
    return exp


def test_the_transcript_has_every_turn_and_text_stays_text(transcribed):
    rows = list(csv.reader((transcribed / "transcript.tsv").read_text().splitlines(), "excel-tab"))
    assert rows[0] == [*spkseg.Turn._fields, "callsign", "text"]
    assert rows[1][6:] == ["UAL1234", "united twelve thirty four cleared"]
    assert rows[2][7] == "'" + NASTY
    said = read_transcript(transcribed / "transcript.tsv")
    assert [t[:3] for t in said] == [t[:3] for t in read_turns(transcribed / "turns.tsv")]
    assert said[1].text == NASTY and NASTY not in (transcribed / "report.html").read_text()


def test_a_flight_is_printed_as_a_dialogue(transcribed):
    printed = forked("spkseg", "transcribe", transcribed, "--flight", "ual 1234").stdout
    assert printed.splitlines()[0].endswith("united twelve thirty four cleared")
    said = forked("spkseg", "transcribe", transcribed, "--flight", "DAL1", status=1).stderr
    assert "the most heard are: UAL1234" in said


def test_kaldi_text_may_name_exported_utterances_or_clips(exp, tmp_path):
    utterances = read_table(spkseg.export(exp, "kaldi").folder / "segments")
    clips = [path.stem for path in spkseg.export(exp, "clips").folder.glob("*.wav")]
    for names in list(utterances), clips:
        (tmp_path / "text").write_text("\ufeff" + "".join(f"{n}\t{n}\r\n\r\n" for n in names))
        for turn in spkseg.transcribe(exp, text=tmp_path / "text").turns:
            assert f"{turn.recording}-{round(1000 * turn.start):09d}" in turn.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [("z hello", "no id is that of"), ("a hello there", "spans several turns"), ("", "no id")],
)
def test_text_that_fits_no_turn_is_refused(exp, tmp_path, text, cause):
    (tmp_path / "text").write_text(text)
    with pytest.raises(SpksegError, match=cause):
        spkseg.transcribe(exp, text=tmp_path / "text")
    assert not (exp / "transcript.tsv").exists()


def test_a_transcript_outlives_a_rerun_unless_the_audio_is_other(transcribed, tower, tmp_path):
    path = transcribed / "transcript.tsv"
    ours = path.read_text()
    path.write_text(ours.replace("cleared", "Cleared"))
    with pytest.raises(SpksegError, match="was changed"):
        spkseg.transcribe(transcribed, text=tmp_path / "a.ctm")
    path.write_text(ours)
    spkseg.diarize(tower.audio, transcribed, report=False)
    assert "cleared" in path.read_text()
    write_wav(tmp_path / tower.wav.name, read_audio(tower.wav, 8000)[::-1], 8000)
    spkseg.diarize(tmp_path / tower.wav.name, transcribed, report=False)
    assert not path.exists()


def test_lists_are_read_as_people_save_them(tmp_path):
    path = tmp_path / "list.csv"
    path.write_text('\ufeffhex;Callsign\r\na1;"ual1234 "\r\n\r\na2;\r\na3;G-ABCD\r\na4;N123AB\r\n')
    assert read_callsigns(path) == {"UAL1234", "GABCD", "N123AB"}
    path.write_text("UAL1234\nUA 567\n")
    with pytest.raises(SpksegError, match=r"list.csv:2: 'UA567' is not in ICAO form"):
        read_callsigns(path)
    path.write_text('\ufeffpfn,"Puffin Air"\r\nXYZ\tzed\n')
    assert read_telephony(path) == {"puffinair": "PFN", "zed": "XYZ"}


def test_exports_carry_the_text(transcribed):
    folders = {
        f: spkseg.export(transcribed, f).folder for f in ("kaldi", "clips", "audacity", "textgrid")
    }
    assert NASTY in [
        line.text for line in read_table(folders["kaldi"] / "text", allow_empty=True).values()
    ]
    clips = list(
        csv.DictReader(
            (folders["clips"] / "clips.tsv").read_text().splitlines(), dialect="excel-tab"
        )
    )
    assert (clips[0]["callsign"], clips[1]["text"]) == ("UAL1234", "'" + NASTY)
    assert (folders["audacity"] / "a.text.txt").read_text().splitlines()[1].endswith(NASTY)
    grid = textgrid.openTextgrid(str(folders["textgrid"] / "a.TextGrid"), False)
    assert grid.getTier("text").entries[1].label == NASTY
    for name in "audacity", "textgrid":
        assert read_labels(folders[name], "abc") == read_labels(
            transcribed / "transcript.tsv", "abc"
        )


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_ffmpeg_reads_the_subtitles(transcribed, format):
    path = spkseg.export(transcribed, format).folder / f"a.{format}"
    shown = run(tool("ffprobe"), "-v", "error", "-of", "json", "-show_packets", path).stdout
    starts = [float(packet["pts_time"]) for packet in json.loads(shown)["packets"]]
    assert starts == [turn.start for turn in read_turns(transcribed / "turns.tsv")[:2]]
    assert "<b>" not in path.read_text() and path.read_text().count("-->") == 2


def test_what_is_missing_is_said_in_a_line(exp, tmp_path, monkeypatch):
    with pytest.raises(SpksegError, match="run spkseg transcribe first"):
        spkseg.export(exp, "srt")
    with pytest.raises(SpksegError, match="--asr-model has no effect with --text"):
        spkseg.transcribe(exp, text="text", asr_model="mine")
    monkeypatch.setitem(sys.modules, "faster_whisper", None)
    with pytest.raises(SpksegError, match=r"pip install '.\[transcribe\]'"):
        spkseg.transcribe(exp)


@pytest.fixture(scope="module")
def spoken(tmp_path_factory):
    """A call, noise, silence and a tone as given segments, and Whisper's smallest model."""
    converter = os.environ.get("SPKSEG_TORCH_VENV")
    python = f"{converter}/bin/python3" if converter else sys.executable
    if not importlib.util.find_spec("faster_whisper") or not (
        converter or importlib.util.find_spec("transformers")
    ):
        pytest.skip("needs the extra transcribe, and convert here or in SPKSEG_TORCH_VENV")
    root = tmp_path_factory.mktemp("whisper")
    find = "from spkseg.io.store.whisper_model import *; print(find_whisper('openai/whisper-tiny'))"
    model = run(python, "-c", find, env={"XDG_CACHE_HOME": str(root)}).stdout.strip()
    call = "united twelve thirty four, turn left and hold position"
    run(tool("flite"), "-voice", "rms", "-t", call, "-o", root / "call.wav")
    speech, random = read_audio(root / "call.wav", 8000), np.random.default_rng(0)
    others = random.normal(0, 2000, 24000), np.zeros(24000), 3000 * np.sin(np.arange(24000.0))
    write_wav(root / "a.wav", np.r_[np.pad(speech, (0, 48000 - len(speech))), *others], 8000)
    write_lines(
        root / "segments", [f"s{a} a {a} {b}" for a, b in ((0, 6), (6, 9), (9, 12), (12, 15))]
    )
    return root, model


def test_whisper_hears_the_call_and_nothing_else_and_resumes(spoken):
    root, model = spoken
    given = "--audio", root / "a.wav", "--segments", root / "segments", "--exp", root / "exp"
    run(ROOT / "run.sh", *given, "--asr-model", model, "--nj", 2, "--report", "false")
    said = read_transcript(root / "exp/transcript.tsv")
    assert "turn left" in said[0].text.lower() and said[0].callsign == "UAL1234"
    assert [turn.text for turn in said[1:]] == ["", "", ""]

    (cut,) = root.glob("exp/recognised/*/*")
    cut.write_text(cut.read_text()[:-9])
    for _ in range(2):
        run("spkseg", "transcribe", root / "exp", "--asr-model", model)
        assert len(list(root.glob("exp/recognised/*/*"))) == 2
    assert read_transcript(root / "exp/transcript.tsv") == said
    for option, cause in (
        ("--language=xx", "this model knows"),
        (f"--asr-model={root}", "not a Whisper"),
    ):
        assert (
            cause
            in run(
                "spkseg", "transcribe", root / "exp", "--asr-model", model, option, status=1
            ).stderr
        )


def test_a_live_turn_comes_again_with_its_words(spoken):
    root, model = spoken
    speech = read_audio(root / "call.wav", 8000)
    call = np.pad(speech + np.random.default_rng(0).normal(0, 100, len(speech)), 8000) / 32768
    label, said = spkseg.listen([call], rate=8000, transcribe=True, asr_model=model)
    assert label.text is None and label.row == said.row
    assert "turn left" in said.text.lower() and said.callsign == "UAL1234"


def test_callsigns_leave_corrected_labels_alone(tower, tmp_path):
    pilots = [turn for turn in tower.turns if turn.role == "pilot"]
    write_lines(tmp_path / "a.tsv", [f"{pilots[1].start}\t{pilots[1].end}\tpilot9"])
    for corrections in "none", tmp_path / "a.tsv":
        spkseg.diarize(tower.wav, tmp_path / "exp", corrections=corrections, report=False)
    ctm = as_ctm(tmp_path / "a.ctm", pilots, ["united twelve thirty four"] * 9)
    said = [t for t in spkseg.transcribe(tmp_path / "exp", text=ctm).turns if t.role == "pilot"]
    assert said[1].speaker == "pilot9" != said[0].speaker == said[2].speaker
