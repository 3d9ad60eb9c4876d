"""The code that rebuilds the speaker model, and fits the weights that use it."""

import csv
import shutil

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from feeds.flights import wrong_speakers
from speaker_model.batches import Batch
from speaker_model.fitting import gradients, random_matrices
from spkseg.diarization.block import WIDE_MFCC
from spkseg.diarization.flights import voice_similarity
from spkseg.diarization.speaker_model import SpeakerModel
from spkseg.features.mfcc import compute_mfcc
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.rttm import read_rttm
from spkseg.io.store.networks import read_network
from spkseg.metrics.detection import measure
from support import DEMO, ROOT, run
from synthetic_vowels import speak

TURNS = read_rttm(DEMO / "demo.rttm")


@pytest.mark.parametrize("is_centred", [False, True])
def test_gradients_equal_finite_differences(is_centred):
    random = np.random.default_rng(0)
    matrices = {name: m.astype(float) for name, m in random_matrices(6, random).items()}
    fixed = {"mean": np.zeros((1, 40)), "scale": np.ones((1, 40))}
    batch = Batch(random.normal(size=(20, 5, 40)), *random.uniform(0, 0.5, (2, 5, 5)), is_centred)
    loss, slopes = gradients(SpeakerModel.of(fixed | matrices), batch)
    for name, weights in matrices.items():
        step = 1e-8 * random.normal(size=weights.shape)
        moved, _ = gradients(SpeakerModel.of(fixed | matrices | {name: weights + step}), batch)
        assert moved - loss == pytest.approx(np.sum(step * slopes[name]), rel=1e-3)


def test_training_learns_to_tell_pilots_apart(tmp_path):
    (tmp_path / "SPEAKERS.TXT").write_text("")
    for speaker in range(6):
        write_wav(tmp_path / f"train-a/{speaker}-0-0.flac", speak(speaker, 0), 8000)
    samples, pilots = read_audio(DEMO / "demo.opus", 8000), [t for t in TURNS if t.label[0] == "p"]
    cepstra = [
        compute_mfcc(samples[int(8000 * t[1]) : int(8000 * t[2])], WIDE_MFCC) for t in pilots
    ]
    labels, pairs = np.array([t.label for t in pilots]), np.triu_indices(len(pilots), 1)

    def error_after(updates):
        options, out = ("--corpus", tmp_path, "--width", 12), tmp_path / f"{updates}.npz"
        run("local/train_speaker_model.py", *options, "--updates", updates, DEMO / "demo.opus", out)
        scores = voice_similarity(SpeakerModel.of(read_network(out)).embed(cepstra))
        return measure(scores[pairs], (labels == labels[:, None])[pairs]).eer

    assert error_after(200) < 0.6 * error_after(1)


@pytest.mark.parametrize("seed", range(5))
def test_wrong_speakers_are_counted_under_scipys_mapping(seed):
    flights, speakers = np.random.default_rng(seed).integers([[0], [-1]], [[5], [7]], (2, 40))
    counts = np.histogram2d(flights, speakers, [range(6), range(8)])[0]
    assert wrong_speakers(flights, speakers) == 40 - counts[linear_sum_assignment(-counts)].sum()


def test_the_weights_are_fitted_with_each_feed_left_out(tmp_path):
    rows = [f"{t.start}\t{t.end}\tpilot\t{t.label}\n" for t in TURNS if t.label[0] == "p"]
    (tmp_path / "audio").mkdir()
    for name in "ab":
        shutil.copy(DEMO / "demo.opus", tmp_path / f"audio/{name}.opus")
        (tmp_path / f"{name}.tsv").write_text("".join(["start\tend\trole\tflight\n", *rows]))
    given = f"--audio={tmp_path / 'audio'}", f"--flights={tmp_path}", f"--exp={tmp_path / 'exp'}"
    run(ROOT / "egs/radio_feeds/run.sh", *given, "--stage", 5, "--stop-stage", 5)
    table = csv.DictReader((tmp_path / "exp/flights.csv").read_text().splitlines())
    wrong = {row["cues"]: float(row["wrong_%"]) for row in table}
    assert len(wrong) == 3 and wrong["default"] < 10
