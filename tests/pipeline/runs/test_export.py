import csv
import os
import shlex
import wave

import numpy as np
import pytest

import spkseg
from kaldi_scripts import assert_kaldi_accepts
from spkseg import SpksegError, Turn
from spkseg.io.audio.fingerprint import fingerprint
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.audio.source import AudioError, AudioSource
from spkseg.io.kaldi.datadir import DataDir, read_data_dir, write_data_dir
from spkseg.io.labels.reading import read_labels
from spkseg.io.labels.turn_table import write_turns
from spkseg.io.store.stamp import write_stamp
from spkseg.turns import Span
from support import DEMO, run, tool

SAMPLES = np.random.default_rng(0).integers(-9000, 9000, 80000).astype(np.float32)
NAMES = ["a-b", "a_b", "=é'$(x)|<b>", "../pipe", "stereo"]
TURNS = [
    Turn(name, start, start + 1.25, role, f"{role}{number}", 1.0)
    for name in NAMES
    for start, role, number in [(0.5, "controller", 1), (2, "pilot", 1), (4, "pilot", 10)]
]
SPANS = sorted(Span(*turn[:3], turn.speaker) for turn in TURNS)


@pytest.fixture
def exp(tmp_path):
    """A finished run. Every recording but the silent one holds SAMPLES."""
    plain, barred, stereo = (tmp_path / name for name in ("my a.wav", "a|b.wav", "stereo.wav"))
    write_wav(plain, SAMPLES, 8000)
    write_wav(barred, SAMPLES, 8000)
    write_wav(stereo, np.stack([SAMPLES[::-1], SAMPLES], axis=1), 8000)
    sources = [AudioSource(str(path)) for path in (plain, plain, barred)]
    sources += [
        AudioSource(f"cat {shlex.quote(str(plain))}", True),
        AudioSource(str(stereo), channel=2),
    ]
    recordings = dict(zip(NAMES, sources, strict=True)) | {"silent": sources[0]}
    tables = {"reco2dur": dict.fromkeys(recordings, "10.000")}
    write_data_dir(tmp_path / "exp/data", DataDir(recordings, tables=tables))
    audio = {name: fingerprint(source) for name, source in recordings.items()}
    write_stamp(tmp_path / "exp/data", {"audio": audio})
    write_turns(tmp_path / "exp/turns.tsv", TURNS)
    return tmp_path / "exp"


def test_clips_hold_exactly_the_samples_of_their_turns(exp):
    done = spkseg.export(exp, "clips", role="Pilot")
    assert done.folder == exp / "export/clips_pilot"
    rows = list(csv.DictReader((done.folder / "clips.tsv").open(), delimiter="\t"))
    assert len(rows) == len(list(done.folder.glob("*.wav"))) == 10
    for row in rows:
        assert not row["recording"].startswith("=")
        assert row["role"] == "pilot"
        first, stop = (round(8000 * float(row[edge])) for edge in ("start", "end"))
        clip = read_audio(done.folder / row["clip"].removeprefix("'"), 8000)
        np.testing.assert_array_equal(clip, SAMPLES[first:stop])
    assert read_labels(done.folder / "clips.tsv") == done.spans


def test_kaldi_reads_the_directory_whatever_the_source(exp, tmp_path):
    folder = spkseg.export(exp, "kaldi", role="controller").folder
    assert_kaldi_accepts(folder)
    assert len(read_data_dir(folder).spk2utt) == len(NAMES)
    assert len(list(folder.glob("wav/*"))) == 1  # only a command's audio is copied
    ark = tmp_path / "cut.ark"
    run(tool("extract-segments"), f"scp:{folder}/wav.scp", folder / "segments", f"ark:{ark}")
    assert ark.read_bytes().count(SAMPLES[4000:14000].astype("<i2").tobytes()) == len(NAMES)


def test_a_pool_shares_its_speakers(exp):
    (exp / "data/reco2pool").write_text("a-b tower\na_b tower\n")
    folder = spkseg.export(exp, "kaldi", sample_rate=16000, copy_audio=True).folder
    assert_kaldi_accepts(folder)
    data = read_data_dir(folder)
    assert len(data.spk2utt["tower_pilot1"]) == 2
    with wave.open(data.recordings["a-b"].location) as copy:
        assert copy.getparams()[:4] == (1, 2, 16000, 160000)


@pytest.mark.parametrize("format", ["audacity", "textgrid"])
def test_labels_come_back_as_they_went_and_as_corrected(exp, format):
    folder = spkseg.export(exp, format).folder
    assert len(list(folder.glob("[!.]*"))) == len(NAMES) + 1
    assert read_labels(folder, [*NAMES, "silent"]) == SPANS
    (file,) = folder.glob("stereo.*")
    file.write_text(file.read_text().replace("pilot10", "Controller 2"))
    done = spkseg.export(exp, "clips", labels=folder, role="controller")
    assert len(done.spans) == len(NAMES) + 1
    assert Span("stereo", 4, 5.25, "controller_2") in done.spans
    with pytest.raises(SpksegError, match="was changed"):
        spkseg.export(exp, format)
    assert "Controller 2" in file.read_text()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("stereo,1,20,pilot", "stereo lasts 10 s"),
        ("other,1,2,pilot", "unknown recording"),
        ("stereo,1,2,ann", "no turn has a role"),
        ("stereo,1,2,controller", "no utterance is left"),
    ],
)
def test_labels_that_cannot_be_exported(exp, tmp_path, row, message):
    (tmp_path / "fixed.csv").write_text(f"recording,start,end,label\n{row}\n")
    with pytest.raises(SpksegError, match=message):
        spkseg.export(exp, "kaldi", labels=tmp_path / "fixed.csv", role="pilot")
    assert not list(exp.glob("export/*"))


def test_an_unreadable_recording_is_named_and_the_rest_are_exported(exp, tmp_path):
    (tmp_path / "stereo.wav").unlink()
    done = run("spkseg", "export", exp, "--format", "clips", "--out", tmp_path / "out", status=1)
    assert "recording stereo failed" in done.stderr
    assert len(list(tmp_path.glob("out/*.wav"))) == 12


def test_from_opus_to_kaldi_features(tmp_path):
    audio = tmp_path / "demo.opus"
    audio.write_bytes((DEMO / "demo.opus").read_bytes()[:60000])
    turns = spkseg.diarize(audio, tmp_path / "exp", report=False).turns
    command = ["spkseg", "export", tmp_path / "exp", "--format", "kaldi"]
    run(*command, "--sample-rate", 16000)
    folder = tmp_path / "exp/export/kaldi"
    cut = f"ark:{tool('extract-segments')} scp:{folder}/wav.scp {folder}/segments ark:- |"
    done = run(tool("compute-mfcc-feats"), cut, "ark:/dev/null")
    assert f"Done {len(turns)} out of {len(turns)}" in done.stderr
    audio.write_bytes(audio.read_bytes()[:50000])
    assert "the audio of demo has changed" in run(*command, status=1).stderr


def test_the_runs_own_turns_are_never_taken_for_minutes(exp):
    write_turns(exp / "turns.tsv", [Turn("a-b", 0.1, 0.2, "pilot", "pilot1", 1.0)])
    assert spkseg.export(exp, "audacity").spans == [Span("a-b", 0.1, 0.2, "pilot1")]


def test_clips_have_the_highest_rate_and_end_with_their_recording(tmp_path):
    for name, rate in ("a", 8000), ("b", 16000):
        write_wav(tmp_path / f"audio/{name}.wav", SAMPLES, rate)
    spkseg.diarize(tmp_path / "audio", exp := tmp_path / "exp", report=False)
    turns = [Turn(*span, "pilot", "pilot1", 1) for span in (("a", 9, 10.3), ("b", 0, 1))]
    write_turns(exp / "turns.tsv", turns)
    done = spkseg.export(exp, "clips")
    assert [span[:3] for span in done.spans] == [("a", 9, 10), ("b", 0, 1)]
    for clip in sorted(done.folder.glob("*.wav")):
        with wave.open(str(clip)) as reader:
            assert reader.getparams()[2:4] == (16000, 16000)


def test_a_recording_that_fails_part_way_leaves_no_clip(exp, monkeypatch):
    def failing(source, rate):
        yield SAMPLES[:16000]
        if source.channel:
            raise AudioError("damaged")
        yield SAMPLES[16000:]

    monkeypatch.setattr("spkseg.pipeline.runs.clip_sets.stream_audio", failing)
    done = spkseg.export(exp, "clips")
    assert done.spans == [span for span in SPANS if span.recording != "stereo"]
    assert len(list(done.folder.glob("*.wav"))) == len(done.spans)


def test_turns_are_chosen_and_padded_up_to_their_neighbours(exp):
    given = [(0.2, 1, 1.0), (1.3, 4, 0.999), (5, 5.2, 1.0), (6, 7, 0.9), (9, 9.9, 1.0)]
    write_turns(exp / "turns.tsv", [Turn("a-b", a, b, "pilot", "pilot1", p) for a, b, p in given])
    limits = {"min_confidence": 0.99, "min_duration": 0.8, "max_duration": 2, "pad": 0.5}
    done = spkseg.export(exp, "clips", **limits)
    assert [span[1:3] for span in done.spans] == [(0, 1.3), (8.5, 10)]
    rows = csv.DictReader((done.folder / "clips.tsv").open(), delimiter="\t")
    assert [row["confidence"] for row in rows] == ["1.0000"] * 2
    with pytest.raises(SpksegError, match="no turn is left"):
        spkseg.export(exp, "hf", min_duration=5)


def test_one_file_holds_a_roles_turns_back_to_back(exp):
    folder = spkseg.export(exp, "joined", role="controller").folder
    assert (read_audio(folder / "turns.wav", 8000) == np.tile(SAMPLES[4000:14000], 5)).all()
    rows = csv.DictReader((folder / "turns.tsv").open(), delimiter="\t")
    assert [float(row["at"]) for row in rows] == [1.25 * k for k in range(5)]


LOADERS = {
    "hf": """
import datasets
(rows,) = datasets.load_dataset("audiofolder", data_dir=folder).values()
for row in rows:
    show(row["role"], row["start"], row["audio"]["array"])""",
    "lhotse": """
import lhotse
found = [lhotse.load_manifest(f"{folder}/{k}.jsonl.gz") for k in ("recordings", "supervisions")]
lhotse.validate_recordings_and_supervisions(*found, read_data=True)
for cut in lhotse.CutSet.from_manifests(*found):
    (said,) = cut.supervisions
    show(said.role, said.source_start, cut.load_audio()[0])""",
}


@pytest.mark.parametrize("format", LOADERS)
def test_a_corpus_loads_in_its_library(exp, tmp_path, format):
    if not (venv := os.environ.get("SPKSEG_TORCH_VENV")):
        excuse = pytest.fail if os.environ.get("CI") else pytest.skip
        excuse("needs datasets and lhotse in the environment SPKSEG_TORCH_VENV")
    script = f"""folder = {str(spkseg.export(exp, format).folder)!r}
def show(role, start, samples): print(role, float(start), round(float(32768 * samples.sum())))"""
    env = {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    loaded = run(f"{venv}/bin/python3", "-c", script + LOADERS[format], env=env).stdout
    wanted = [
        f"{t.role} {float(t.start)} {round(SAMPLES[int(8000 * t.start) :][:10000].sum())}"
        for t in TURNS
    ]
    assert sorted(loaded.splitlines()) == sorted(wanted)
