"""Verification from plain files and folders, with an embedding model, and on unlike audio."""

import logging
import shutil

import numpy as np
import pytest
from scipy.signal import butter, lfilter
from scipy.special import expit

import spkseg
from onnx_models import write_model
from spkseg.errors import SpksegError
from spkseg.io.audio.reading import write_wav
from spkseg.metrics.detection import measure
from spkseg.pipeline.verify.samples import read_samples
from support import ROOT, forked, run
from synthetic_vowels import speak

SMALL = dict.fromkeys(["speech_mixtures", "narrow_mixtures", "nap_mixtures", "lpcc_mixtures"], 8)
NEW = range(20, 26)


def on_air(samples):
    driven = np.tanh(3 * samples / samples.std())
    noisy = np.random.default_rng(0).normal(driven, 0.1)
    return 3000 * lfilter(*butter(4, (500, 2200), "bandpass", fs=8000), noisy)


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    root = tmp_path_factory.mktemp("few")
    for speaker in range(20):
        for seed in range(4):
            write_wav(root / f"train/s{speaker}/{seed}.wav", speak(speaker, seed), 8000)
    for speaker in NEW:
        for folder, seed in ("known", 0), ("calls", 1):
            write_wav(root / f"{folder}/s{speaker}.wav", speak(speaker, seed), 8000)
            write_wav(root / f"radio_{folder}/s{speaker}.wav", on_air(speak(speaker, seed)), 8000)
    spkseg.train_background(root / "train", root / "model", **SMALL)
    return root


def is_target(result):
    return np.array([speaker == test for speaker, test in result.pairs])


def test_speakers_and_sessions_come_from_the_layout(tmp_path):
    for name in ("ann.wav", "bob/1.wav", "bob/june/2.wav", "bob/june/3.wav", "cy/1.wav"):
        write_wav(tmp_path / name, np.zeros(80), 8000)
    whole, listed = read_samples([tmp_path]), read_samples(sorted(tmp_path.iterdir()))
    assert whole.spk2utt == {"ann": ["ann"], "bob": ["2", "3", "bob_1"], "cy": ["cy_1"]}
    assert len(set(whole.tables["utt2session"].values())) == 4
    assert (listed.utt2spk, listed.tables) == (whole.utt2spk, whole.tables)


def test_all_pairs_are_printed_with_a_probability_and_a_decision(place):
    tests = place / "calls/s20.wav", place / "calls/s23.wav"
    given = "--model", place / "model", "--enroll", place / "known", "--test", *tests
    done = forked("spkseg", "verify", *given)
    header, *rows = (line.split() for line in done.stdout.splitlines())
    assert header == ["speaker", "test", "score", "probability", "decision"] and len(rows) == 12
    for speaker, test, score, probability, decision in rows:
        assert float(probability) == pytest.approx(expit(float(score)), abs=0.003)
        assert (float(probability) > 0.5) == (speaker == test)
        assert decision == ("different", "unsure", "same")[np.digitize(float(score), (-2.2, 2.2))]
    assert "unlike" not in done.stderr
    jobs = ROOT / "steps/score_trials.py", "--nj", 2, *given
    assert run(*jobs, "--work", place / "work").stdout == done.stdout
    assert "give --out or --work" in run(*jobs, status=1).stderr


@pytest.mark.parametrize(
    ("count", "said"), [(6, "normalised"), (2, "no trial is accepted"), (1, "no trial")]
)
def test_strangers_are_not_accepted_on_audio_unlike_the_models(place, caplog, count, said):
    known = sorted((place / "radio_known").iterdir())[:count]
    with caplog.at_level(logging.WARNING):
        result = spkseg.verify(place / "model", known, place / "radio_calls")
    assert said in caplog.text
    assert np.median(result.systems["nap"][~is_target(result)]) > 2  # the model takes them for one
    assert result.scores[~is_target(result)].max() < 2.29


def test_an_embedding_model_is_one_more_system_and_may_move(place, tmp_path):
    onnx, model = write_model(tmp_path / "a.onnx"), tmp_path / "model"
    spkseg.train_background(place / "train", model, **SMALL, embedding_model=onnx)
    sides = place / "known", place / "calls"
    result = spkseg.verify(model, *sides)
    assert list(result.systems) == ["nap", "lpcc", "embedding"]
    assert measure(result.systems["embedding"], is_target(result)).eer < 0.1

    moved = shutil.move(onnx, tmp_path / "b.onnx")
    with pytest.raises(SpksegError, match="needs its --embedding-model"):
        spkseg.verify(model, *sides)
    assert list(spkseg.verify(model, *sides, systems="nap").systems) == ["nap"]
    assert spkseg.verify(model, *sides, embedding_model=moved).scores == pytest.approx(
        result.scores
    )
    with pytest.raises(SpksegError, match="not the embedding model that"):
        spkseg.verify(model, *sides, embedding_model=write_model(onnx, seed=1))
    with pytest.raises(SpksegError, match="give it to train-background too"):
        spkseg.verify(place / "model", *sides, embedding_model=moved)

    (tmp_path / "segments").write_text("".join(f"s{k} s{k} 0 3.5\n" for k in NEW))
    spkseg.diarize(sides[1], tmp_path / "run", segments=tmp_path / "segments", pool=False)
    named = spkseg.name_voices(tmp_path / "run", model, sides[0], embedding_model=moved)
    assert [match.closest for match in named.matches] == [f"s{k}" for k in NEW]
