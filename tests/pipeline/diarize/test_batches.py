"""Degenerate audio gives valid turns or none, and any fault fails only its own recording."""

import numpy as np
import pytest

import spkseg
from spkseg.io.audio.reading import write_wav
from spkseg.io.labels.turn_table import read_turns
from spkseg.pipeline.diarize import in_memory, stage_jobs
from support import run_steps

RATE = 8000


def degenerate(random, speech):
    """Bursts of one kind of sound, from one frame to seconds long, between digital silences."""
    length = int(random.choice([80, 300, 2000, 8000, 24000]))
    time, level = np.arange(length) / RATE, random.choice([1, 300, 32767])
    tone = np.sin(2 * np.pi * random.choice([100, 500, 1000, 2000, 4000]) * time + 1)
    sounds = [
        tone,
        np.sign(tone),
        tone * (time % 0.2 < 0.1),
        tone * np.linspace(0, 1, length),
        np.ones(length),
        np.arange(length) % random.choice([80, 400, 4000]) == 0,
        speech[RATE : RATE + length] / np.abs(speech).max(),
        np.resize(speech[2 * RATE :][:160], length) / np.abs(speech).max(),
    ]
    sound, gaps = level * sounds[random.integers(len(sounds))], random.integers(0, RATE, 30)
    gaps = np.full(30, 4000) if random.random() < 0.5 else gaps
    return np.concatenate([np.r_[sound, np.zeros(g)] for g in gaps[: random.choice([1, 2, 30])]])


@pytest.mark.parametrize(
    "options",
    [{}, {"pool": True}, {"method": "paper"}, {"roles": False, "detector": "voicing"}],
    ids=str,
)
@pytest.mark.parametrize("given", [False, True], ids=["found", "given"])
def test_degenerate_audio_fails_nothing(tower, tmp_path, options, given):
    random, rows = np.random.default_rng([given, len(str(options))]), []
    for number in range(24):
        samples = degenerate(random, tower.samples)
        write_wav(tmp_path / f"audio/{number}.wav", samples, RATE)
        edges = np.linspace(0, len(samples) / RATE, min(len(samples) // 80, 6) + 1)
        rows += [f"{number}-{k} {number} {edges[k]} {b}\n" for k, b in enumerate(edges[1:])]
    (tmp_path / "segments").write_text("".join(rows))
    if given:
        options = {"segments": tmp_path / "segments"} | options | {"detector": None}
    result = spkseg.diarize(tmp_path / "audio", tmp_path / "out", **options)
    assert result.failed == {}
    assert len(result.turns) == len(rows) or not given
    for turn in result.turns:
        assert 0 <= turn.start < turn.end <= result.durations[turn.recording]
        assert 0 <= turn.confidence <= 1


@pytest.mark.parametrize("part", ["segment_recording", "compute_features", "label_pool"])
def test_a_fault_inside_one_recording_fails_it_alone(tower, tmp_path, monkeypatch, part):
    real = getattr(in_memory, part)

    def faulty(first, *rest):
        if getattr(first, "name", first) in ("b", ["b"]):
            raise np.linalg.LinAlgError("not positive definite")
        return real(first, *rest)

    for module in in_memory, stage_jobs:
        monkeypatch.setattr(module, part, faulty)
    wanted = [turn for turn in read_turns(tower.out / "turns.tsv") if turn.recording != "b"]
    result = spkseg.diarize(tower.audio)
    assert (result.turns, list(result.durations)) == (wanted, ["a", "c"])
    assert result.failed == {"b": "b: LinAlgError: not positive definite"}
    run_steps(tmp_path, ["--audio", tower.audio], "--report=false")
    assert read_turns(tmp_path / "turns.tsv") == wanted
    assert (tmp_path / "failed").read_text() == f"b {result.failed['b']}\n"
