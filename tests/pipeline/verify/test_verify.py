"""train-background and verify, on synthetic voices that each have their own vowels and pitch."""

import json
import logging
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import spkseg
from spkseg.errors import SpksegError
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.kaldi.archives import ScpReader, read_archive
from spkseg.io.kaldi.diag_gmm import read_diag_gmm
from spkseg.io.kaldi.trials import read_scores, scores_for
from spkseg.io.labels.rttm import write_rttm
from spkseg.io.store.text import write_lines, write_table
from spkseg.metrics.detection import measure
from spkseg.pipeline.verify import training as background
from spkseg.pipeline.verify.front_ends import side_of
from spkseg.pipeline.verify.model_files import load_model
from spkseg.turns import Span
from spkseg.verification.selection import (
    HeldOutConfig,
    SelectionConfig,
    balance,
    held_out_trials,
    speakers_to_hold_out,
)
from spkseg.verification.side import Side, first_seconds, grouped, seconds_of
from spkseg.verification.tnorm import CohortConfig, choose_cohort
from support import ROOT, run, tool
from synthetic_vowels import make_data, speak

SMALL = {
    **dict.fromkeys(["speech_mixtures", "narrow_mixtures", "root_mixtures"], 4),
    **dict.fromkeys(["mfcc_mixtures", "lpcc_mixtures", "nap_mixtures"], 16),
    "tnorm_short_seconds": 2,
    "held_out_test_seconds": 2,
}
NEW = range(20, 26)


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    root = tmp_path_factory.mktemp("verify") / "with space"
    make_data(root / "train", range(20), range(4))
    make_data(root / "enroll", NEW, (0, 1))
    tests = make_data(root / "test", NEW, (2, 3))
    rows = (f"s{m} {t} {'non' * (m != s)}target" for t, (s, _) in tests.items() for m in NEW[::-1])
    write_lines(root / "trials", rows)
    write_lines(root / "small.conf", (f"{name}={value}" for name, value in SMALL.items()))
    train(root, root / "model", systems="nap,lpcc,mfcc")
    return root


def train(place, out, data=None, **options):
    options = {"work": place / "work", "config": place / "small.conf", **options}
    return spkseg.train_background(data or place / "train", out, **options)


def verify(place, **options):
    paths = {name: place / name for name in ("model", "enroll", "test", "trials", "work")}
    return spkseg.verify(**paths | options)


def arguments(place, **paths):
    paths = {name: place / name for name in ("model", "enroll", "test", "trials")} | paths
    return [word for name, path in paths.items() for word in (f"--{name}", path)]


def test_every_system_and_the_fusion_know_new_speakers(place):
    result = verify(place)
    for name, scores in result.systems.items():
        assert measure(scores, result.is_target).eer < 0.02, name
    assert measure(result.scores, result.is_target).cllr < 0.08
    assert len(load_model(place / "model").common.feature_map.channels) == 4


def test_command_jobs_and_memory_give_the_same_scores(place, tmp_path):
    expected = verify(place)
    done = run(
        "spkseg", "verify", *arguments(place, out=tmp_path / "a"), "--system-scores", tmp_path
    )
    assert "actual DCF" in done.stdout
    run(ROOT / "steps/score_trials.py", "--nj", 2, *arguments(place, out=tmp_path / "b"))
    assert (tmp_path / "b.work/log/score_share.2.log").exists()
    for name, scores in [("a", expected.scores), ("b", expected.scores), *expected.systems.items()]:
        assert list(read_scores(tmp_path / name)) == expected.pairs
        assert scores_for(expected.pairs, tmp_path / name) == pytest.approx(scores, abs=1e-3)

    model = load_model(place / "model")
    paths = [place / f"enroll/s20-0-{k}.wav" for k in (0, 1)] + [place / "test/s20-1-2.wav"]
    sides = [side_of(model, "", read_audio(path, 8000), gender="m") for path in paths]
    score = expected.scores[expected.pairs.index(("s20", "s20-1-2"))]
    assert model.compare([sides[:2]], sides[2:]) == pytest.approx(score, abs=1e-3)


def test_a_score_depends_on_neither_labels_nor_other_trials(place, tmp_path):
    whole = verify(place)
    write_lines(tmp_path / "trials", map(" ".join, whole.pairs[::-7]))
    part = verify(place, trials=tmp_path / "trials")
    assert part.scores == pytest.approx(whole.scores[::-7], abs=1e-3)


def test_trials_may_hold_ids_in_the_other_unicode_form(place, tmp_path):
    for part, seed in (("enroll", 0), ("test", 2)):
        write_wav(tmp_path / f"{part}.wav", speak(20, seed), 8000)
        write_table(tmp_path / part / "wav.scp", {"Zoe\u0308": tmp_path / f"{part}.wav"})
    paths, scores = {name: tmp_path / name for name in ("enroll", "test", "trials")}, []
    for name in ("Zoe\u0308", "Zo\u00eb"):
        write_lines(tmp_path / "trials", [f"{name} {name}"])
        result = verify(place, **paths, work=None)
        assert result.pairs == [(name, name)]
        scores += result.scores.tolist()
    assert scores[0] == scores[1]


def test_training_in_jobs_gives_the_same_ubm(place, tmp_path):
    options = "--systems", "mfcc", "--fusion", "false", "--iterations", 1, "--feature-mapping=false"
    step = ROOT / "steps/train_background.py"
    run(
        step,
        "--nj",
        2,
        "--config",
        place / "small.conf",
        *options,
        place / "train",
        "--out",
        tmp_path / "a",
    )
    assert (tmp_path / "a.work/log/accumulate.2.log").exists()
    alone = train(
        place, tmp_path / "b", systems="mfcc", fusion=False, iterations=1, feature_mapping=False
    )
    ours, theirs = (m.recognisers["mfcc"].ubm.pack() for m in (alone, load_model(tmp_path / "a")))
    assert theirs == pytest.approx(ours, abs=1e-4)  # frames are float32


@pytest.mark.parametrize("rule", ["gender", "pooled", "short", "none"])
def test_tnorm_is_the_standard_score_among_the_rules_cohort(place, rule):
    model = load_model(place / "model").only("mfcc")
    system, cohort = model.recognisers["mfcc"], model.cohorts["mfcc"]
    enrolled, test = (side_of(model, "", speak(21, seed)) for seed in (0, 1))
    assert model.common.gender_of([enrolled]) == "f"
    assert len(cohort.models) == len(cohort.short) == 2 * cohort.genders.count("f") == 20
    others = {
        "gender": [m for m, g in zip(cohort.models, cohort.genders, strict=True) if g == "f"],
        "short": cohort.short,
    }.get(rule, cohort.models)
    models = [system.enrol([enrolled]), *others]
    raw, *rest = system.scorer(models)([test], np.arange(len(models)))[0]
    expected = raw if rule == "none" else (raw - np.mean(rest)) / np.std(rest)
    found = model.system_scores([[enrolled]], [test], np.array([[0, 0]]), rule)
    assert found == pytest.approx(expected, abs=1e-4)


def test_nap_shrinks_channels_more_than_speakers(place):
    model, random, sides = load_model(place / "model"), np.random.default_rng(0), []
    for side in (side_of(model, "", speak(speaker, 0)) for speaker in NEW):
        for channel in random.normal(0, 5 / np.arange(1, 26), (2, 25)):
            sides.append(replace(side, streams={"full_band": side.streams["full_band"] + channel}))
    nap = model.recognisers["nap"]
    raw = np.stack([nap.supervector([nap.features(side)]) for side in sides])
    before, after = (
        np.linalg.norm(x[::2] - x[1::2]) / np.linalg.norm(x[:-2] - x[2:])
        for x in (raw, nap.vectors([[side] for side in sides]))
    )
    assert after < 0.92 * before


def test_switching_makes_the_test_the_model(place):
    model, result = load_model(place / "model").only("mfcc"), verify(place, switch=True)
    paths = [place / f"enroll/s20-0-{k}.wav" for k in (0, 1)] + [place / "test/s22-1-2.wav"]
    *enrolled, test = (side_of(model, "", read_audio(path, 8000), gender="m") for path in paths)
    each = model.system_scores([[test]], enrolled, np.array([[0, 0], [0, 1]]))[:, 0]
    found = result.systems["mfcc"][result.pairs.index(("s20", "s22-1-2"))]
    assert found == pytest.approx(np.average(each, weights=[s.seconds for s in enrolled]), abs=1e-4)
    with pytest.raises(SpksegError, match="two speakers of a summed test"):
        verify(place, switch=True, summed="test")


def test_a_summed_test_takes_the_score_of_its_best_part(place, tmp_path):
    write_wav(tmp_path / "call.wav", np.concatenate([speak(20, 2), speak(22, 2)]), 8000)
    write_table(tmp_path / "wav.scp", {"call": tmp_path / "call.wav"})
    write_lines(tmp_path / "trials", [f"s{speaker} call" for speaker in NEW])

    def halves(common, call):
        first = np.arange(len(call.speech)) < len(call.speech) // 2
        return [common.prepare(call, call.speech & half) for half in (first, ~first)]

    options = {"test": tmp_path, "trials": tmp_path / "trials", "systems": "mfcc"}
    scores = verify(place, summed="test", splitter=halves, **options).scores
    assert sorted(scores.argsort()[-2:]) == [0, 2]
    assert (scores > verify(place, **options).scores)[[0, 2]].all()
    each = [
        verify(place, summed="test", splitter=lambda *call, k=k: [halves(*call)[k]], **options)
        for k in (0, 1)
    ]
    assert scores == pytest.approx(np.maximum(each[0].scores, each[1].scores), abs=1e-3)


def test_two_sides_of_a_call_are_mixed_only_if_it_is_summed(place, tmp_path):
    sides = np.c_[np.r_[speak(20, 2), 0 * speak(22, 2)], np.r_[0 * speak(20, 2), speak(22, 2)]]
    write_wav(tmp_path / "call.wav", sides, 8000)
    write_table(tmp_path / "wav.scp", {"call": tmp_path / "call.wav"})
    write_lines(tmp_path / "trials", ["s20 call"])
    options = {"test": tmp_path, "trials": tmp_path / "trials", "systems": "mfcc"}
    assert np.isfinite(verify(place, summed="test", **options).scores).all()
    with pytest.raises(SpksegError, match="channels 1 and 2 are unrelated"):
        verify(place, **options)


def test_all_unknown_unreadable_or_speechless_utterances_are_named(place, tmp_path):
    for name, samples in {"quiet": np.zeros(16000), "tiny": np.ones(50)}.items():
        write_wav(tmp_path / name, samples, 8000)
    write_wav(tmp_path / "hiss", np.random.default_rng(0).normal(0, 500, 40000), 8000)
    names = "quiet", "tiny", "hiss", "gone", "wav.scp"
    write_table(tmp_path / "wav.scp", {name: tmp_path / name for name in names})
    for rows, message in [
        (["s20 what", "who tiny"], r"trials:1: no utterance 'what'.*trials:2: no speaker 'who'"),
        (["s20 gone", "s20 wav.scp"], r"cannot be used \(2\).*gone.*wav.scp"),
        (["s20 quiet", "s20 tiny", "s20 hiss"], r"\(3\).*hiss: no speech.*quiet.*tiny"),
    ]:
        write_lines(tmp_path / "trials", rows)
        with pytest.raises(SpksegError, match=f"(?s){message}"):
            verify(place, test=tmp_path, trials=tmp_path / "trials", out=tmp_path / "scores")
    assert not (tmp_path / "scores").exists()


def test_a_bad_utterance_costs_only_its_own_trials(place, tmp_path):
    whole, paths = verify(place), {name: tmp_path / name for name in ("enroll", "test")}
    write_wav(tmp_path / "quiet.wav", np.zeros(16000), 8000)
    for part, name, other in ("enroll", "s21-0-1", "gone"), ("test", "s20-1-2", "quiet"):
        scp = shutil.copytree(place / part, paths[part]) / "wav.scp"
        scp.write_text(scp.read_text().replace(f"{place}/{part}/{name}", f"{tmp_path}/{other}"))
    kept = np.array([model != "s21" and test != "s20-1-2" for model, test in whole.pairs])
    part = verify(place, **paths)
    assert list(part.failed) == ["s21-0-1", "s20-1-2"]
    assert part.scores == pytest.approx(whole.scores[kept], abs=1e-3)
    assert (part.is_target == whole.is_target[kept]).all()
    words = arguments(place, **paths, out=tmp_path / "scores")
    done = run(ROOT / "steps/score_trials.py", "--nj", 2, *words, status=1)
    assert "utterance s21-0-1 failed" in done.stderr
    assert list(read_scores(tmp_path / "scores")) == part.pairs
    assert scores_for(part.pairs, tmp_path / "scores") == pytest.approx(part.scores, abs=1e-3)
    with pytest.raises(SpksegError, match=r"cannot be read \(1\)"):
        train(place, tmp_path / "model", paths["enroll"])


def test_changed_audio_is_not_scored_from_stored_features(place, tmp_path):
    write_table(tmp_path / "wav.scp", {"a": tmp_path / "a.wav", "b": f"cat {tmp_path}/a.wav |"})
    write_lines(tmp_path / "trials", ["s20 a", "s20 b"])
    for speaker in (20, 21):
        write_wav(tmp_path / "a.wav", speak(speaker, 2), 8000)
        scores = verify(place, test=tmp_path, trials=tmp_path / "trials").scores
        assert (scores > 0).tolist() == [speaker == 20] * 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(version=4), "format version 4"),
        (lambda d: d["features"].update({"mfcc.lowest_centre": 100}), "mfcc.lowest_centre=100"),
        (lambda d: d.update(arrays="0"), "arrays.npz: damaged"),
        (lambda d: d["fusion"].pop("bias"), "damaged"),
        (lambda d: d.clear(), "not a background of spkseg"),
    ],
)
def test_a_model_that_does_not_match_is_refused(place, tmp_path, change, message):
    model = shutil.copytree(place / "model", tmp_path / "model")
    described = json.loads((model / "model.json").read_text())
    change(described)
    (model / "model.json").write_text(json.dumps(described))
    with pytest.raises(SpksegError, match=message):
        verify(place, model=model)


def test_outputs_never_replace_other_files(place):
    with pytest.raises(SpksegError, match="would be lost"):
        train(place, place / "enroll")
    for out in ("trials", "enroll/wav.scp", "model/model.json", "test"):
        with pytest.raises(SpksegError, match=r"would be (lost|replaced)"):
            verify(place, out=place / out)


def test_edited_scores_are_kept_and_our_own_replaced(place, tmp_path):
    outputs = {"out": tmp_path / "scores", "system_scores": tmp_path / "each", "systems": "mfcc"}
    for _ in range(2):
        verify(place, **outputs)
    (tmp_path / "each/mfcc").write_text("mine")
    with pytest.raises(SpksegError, match="mfcc was changed"):
        verify(place, **outputs)
    assert (tmp_path / "each/mfcc").read_text() == "mine"


@pytest.mark.parametrize(
    ("training", "options", "message"),
    [
        (False, {"gender_threshold": 1}, "no effect without --summed"),
        (False, {"systems": "nap", "tnorm": "short"}, "no system has T-norm"),
        (True, {"mfcc_mixtures": 8}, "no effect with --systems nap,lpcc"),
        (True, {"fusion": False, "held_out_share": 0.5}, "no effect with --fusion false"),
        (True, {"systems": "nap", "cohort": "other"}, "--cohort has no effect"),
    ],
)
def test_a_setting_without_effect_is_refused(place, tmp_path, training, options, message):
    with pytest.raises(SpksegError, match=message):
        train(place, tmp_path / "model", **options) if training else verify(place, **options)


def test_outside_embeddings_join_the_fusion(place, tmp_path):
    model = train(place, tmp_path / "model", systems="mfcc,xvector")
    assert model.fusion.perceptron.weights[1] > 0
    result = verify(place, model=tmp_path / "model")
    assert measure(result.systems["xvector"], result.is_target).eer == 0
    with pytest.raises(SpksegError, match="xvector cannot tell the sides of a call apart"):
        verify(place, model=tmp_path / "model", summed="test")


def test_ubm_and_features_go_to_kaldi_and_back(place, tmp_path):
    run(ROOT / "steps/export_ubm.py", place / "model", tmp_path, "--data", place / "enroll")
    feats, ubm = f"ark:{tmp_path}/feats.ark", tmp_path / "final.dubm"
    run(tool("gmm-global-get-frame-likes"), ubm, feats, f"ark:{tmp_path}/likes")
    ours = load_model(place / "model").recognisers["mfcc"].ubm
    for name, likes in read_archive(tmp_path / "likes"):
        frames = ScpReader(tmp_path / "feats.scp")[name]
        assert ours.log_likelihoods(frames) == pytest.approx(likes, abs=1e-3)
    run(tool("gmm-global-init-from-feats"), "--num-gauss=6", "--num-iters=4", feats, ubm)
    model = train(place, tmp_path / "model", systems="mfcc", fusion=False, ubm=ubm)
    assert model.recognisers["mfcc"].ubm.means == pytest.approx(read_diag_gmm(ubm)[1])


def test_given_speech_labels_and_a_separate_cohort_are_used(place, tmp_path):
    """By these labels only women speak."""
    spans = [(s, t) for s in range(20) for t in ((0.5, 1.85), (2.35, 3.7))]
    write_rttm(
        tmp_path / "rttm",
        [
            Span(f"s{s}-0-0", start, end if s % 2 else start + 0.01, "x")
            for s, (start, end) in spans
        ],
    )
    options = {"speech_labels": tmp_path / "rttm", "cohort": place / "enroll"}
    model = train(place, tmp_path / "model", systems="mfcc", fusion=False, **options)
    man, woman = (side_of(model, "", speak(speaker, 0)).seconds for speaker in (30, 31))
    assert man < woman / 2
    assert len(model.cohorts["mfcc"].models) <= len(NEW)


@pytest.mark.parametrize("speakers", [1, 3, 6])
def test_with_little_data_sizes_shrink_and_the_log_says_so(place, tmp_path, caplog, speakers):
    make_data(tmp_path / "data", range(speakers), (0, 1))
    (tmp_path / "data/spk2gender").unlink()
    with caplog.at_level(logging.INFO, "spkseg"):
        spkseg.train_background(tmp_path / "data", tmp_path / "model")
    result = verify(place, model=tmp_path / "model")
    assert "lowered from 512" in caplog.text
    assert ("will not be calibrated" in caplog.text) == (result.threshold is None) == (speakers < 6)
    assert ("will be optimistic" in caplog.text) == (speakers == 6)
    assert measure(result.scores, result.is_target).eer < 0.15


def labelled(speaker, session, seconds, gender="m", channel=""):
    side = Side(f"{speaker}{session}{seconds}", {}, speaker, session, gender, channel)
    return replace(side, speech=np.ones(100 * seconds, bool))


def test_the_background_is_balanced_for_gender_and_channel():
    sides = [labelled(f"m{k}", "a", 50 * k + 10, "m", "cell") for k in range(4)]
    sides += [labelled("f0", "a", 900, "f", "cell"), labelled("f1", "a", 130, "f", "carbon")]
    kept = balance(sides, SelectionConfig())
    totals = [seconds_of(group) for group in grouped(kept, "gender", "channel").values()]
    assert totals == pytest.approx([130] * 3)
    assert [side.seconds for side in kept[-4:]] == pytest.approx([10, 40, 40, 40])
    assert seconds_of(balance(sides, SelectionConfig(hours=0.05))) == pytest.approx(180, abs=0.1)
    assert seconds_of(first_seconds(sides, 75)) == pytest.approx(75)


def test_the_cohort_has_one_session_a_speaker_up_to_the_limit_of_a_gender():
    sides = [labelled(f"{g}{k}", s, 9, g) for g in "fm" for k in range(5) for s in "ab"]
    sides += [labelled(f"f{k}", "brief", 2, "f") for k in range(5)]
    chosen = choose_cohort([*sides, labelled("long", "a", 99)], CohortConfig(models=3))
    assert sorted(session[0].gender for session in chosen) == [*"fffmmm"]
    assert len({session[0].speaker for session in chosen}) == 6
    assert {seconds_of(session) for session in chosen} == {9}


def test_held_out_targets_cross_sessions():
    sides = [labelled(f"s{k}", s, 20) for k in range(40) for s in "ab"[: 1 + (k < 6)]]
    held = speakers_to_hold_out(sides, HeldOutConfig())
    assert held == {f"s{k}" for k in range(6)}
    trials = held_out_trials([side for side in sides if side.speaker in held], HeldOutConfig())
    targets = trials.pairs[np.equal(*trials.speakers)]
    assert len(targets) == 6 * 2 * 3
    for model, test in ((trials.models[i][0], trials.tests[j]) for i, j in targets):
        assert model.speaker == test.speaker
        assert model.session != test.session


def test_the_fusion_never_meets_a_speaker_of_its_background(place, tmp_path, monkeypatch):
    met = []

    def spy(real, sides, config):
        met.append({side.speaker for side in sides})
        return real(sides, config)

    for name in ("balance", "choose_cohort", "held_out_trials"):
        monkeypatch.setattr(background, name, partial(spy, getattr(background, name)))
    train(place, tmp_path / "model", systems="mfcc")
    *_, training, cohort, held = met
    assert len(held) == 4
    assert not held & (training | cohort)
