"""Training, storing and choosing a role model."""

import json
import shutil

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import spkseg
from spkseg.diarization.block import WIDE_MFCC
from spkseg.diarization.role_model import RIDGE, fit_role_model
from spkseg.diarization.transmitter import transmitter_features
from spkseg.features.mfcc import compute_mfcc
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.rttm import read_rttm
from spkseg.io.store.role_model import SHIPPED
from support import DEMO, ROOT, forked, run_steps


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("roles") / "roles.json"
    spkseg.train_roles(DEMO / "demo.opus", out)
    return out


def changed(source, target, **entries):
    target.write_text(json.dumps(json.loads(source.read_text()) | entries))
    return target


def test_the_fit_equals_scikit_learns_ridge_with_balanced_roles():
    random = np.random.default_rng(0)
    x, roles = random.uniform(0, 9, (200, 6)), random.uniform(size=200) < 0.2
    model = fit_role_model(x, roles)
    weights = np.where(roles, 1 / roles.sum(), 1 / (~roles).sum()) / 2
    theirs = Ridge(RIDGE).fit((x - x.mean(0)) / x.std(0), 2 * roles - 1, weights)
    np.testing.assert_allclose([*model.weights, model.bias], [*theirs.coef_, theirs.intercept_])


def test_the_statistics_ignore_the_gain(tower):
    speech = tower.samples[8000:32000] + np.random.default_rng(0).normal(size=24000)
    loud, faint = transmitter_features([compute_mfcc(g * speech, WIDE_MFCC) for g in (3, 0.02)])
    np.testing.assert_allclose(loud, faint, atol=0.01)


def test_a_model_knows_lone_transmissions_of_its_own_radio(trained, tmp_path):
    samples, truth = read_audio(DEMO / "demo.opus", 8000), read_rttm(DEMO / "demo.rttm")[:12]
    for k, span in enumerate(truth):
        call = samples[int(span.start * 8000) : int(span.end * 8000)]
        write_wav(tmp_path / f"{k:02d}.wav", np.pad(call, 4000), 8000)
    turns = spkseg.diarize(tmp_path, role_model=trained, pool=False).turns
    assert [turn.role[0] for turn in turns] == [span.label[0] for span in truth]
    assert all(0.6 < turn.confidence < 0.99 for turn in turns)
    unaided = spkseg.diarize(tmp_path, role_model="none", pool=False).turns
    assert {turn.confidence for turn in unaided} == {0.5}


def test_an_inverted_model_does_no_harm_to_a_whole_recording(trained, tmp_path):
    stored = json.loads(trained.read_text())
    negated = {name: np.negative(stored[name]).tolist() for name in ("weights", "bias")}
    model = changed(trained, tmp_path / "inverted.json", **negated)
    result = spkseg.diarize(DEMO / "demo.opus", reference=DEMO / "demo.rttm", role_model=model)
    assert result.scores.role_errors == 0


def test_the_command_gives_the_same_file_and_spares_others(trained, tmp_path):
    out = tmp_path / "roles.json"
    for _ in range(2):
        forked("spkseg", "train-roles", DEMO / "demo.opus", "--out", out)
    assert out.read_bytes() == trained.read_bytes()
    out.write_text("mine")
    forked("spkseg", "train-roles", DEMO / "demo.opus", "--out", out, status=1)
    assert out.read_text() == "mine"


def test_too_little_audio_is_refused(tower, tmp_path):
    with pytest.raises(spkseg.SpksegError, match="20 of each are needed"):
        spkseg.train_roles(tower.wav, tmp_path / "roles.json")
    assert not (tmp_path / "roles.json").exists()


@pytest.mark.parametrize(
    ("entries", "cause"),
    [({"version": 2}, "needs a newer spkseg"), ({"format": "x"}, "not a role model")]
    + [({"weights": value}, "damaged") for value in ([1], "a", None, [float("nan")] * 373)]
    + [({"deviation": [0] * 373}, "damaged")],
)
def test_a_bad_file_is_refused_by_name(tower, tmp_path, entries, cause):
    with pytest.raises(spkseg.SpksegError, match=rf"bad\.json.*{cause}"):
        spkseg.diarize(tower.wav, role_model=changed(SHIPPED, tmp_path / "bad.json", **entries))


@pytest.mark.parametrize(
    "option", [{"method": "paper"}, {"roles": False}, {"mfcc_config": ROOT / "conf/mfcc.conf"}]
)
def test_a_model_that_could_not_be_used_is_refused(tower, option):
    with pytest.raises(spkseg.SpksegError, match="role-model"):
        spkseg.diarize(tower.wav, role_model=SHIPPED, **option)


def test_a_stage_is_stamped_with_the_models_content(tower, trained, tmp_path):
    model, exp = shutil.copy(trained, tmp_path / "model.json"), tmp_path / "exp"
    run_steps(exp, ["--audio", tower.wav], "--role-model", model, last=5)
    run_steps(exp, [], "--role-model", trained, "--report", "false", first=6)
    changed(trained, model, bias=0.5)
    assert "other role_model" in run_steps(exp, [], "--role-model", model, first=6, status=1).stderr


def test_the_shipped_model_is_small_and_states_its_origin():
    assert SHIPPED.stat().st_size < 300_000
    assert "UNLABELLED.tsv" in json.loads(SHIPPED.read_text())["origin"]
