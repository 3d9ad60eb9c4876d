"""The FMBWF0, LPCC, PS-MFCC and word systems, and summed calls, on four synthetic voices."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from spkseg.errors import SpksegError
from spkseg.models.gmm_training import train_gmm
from spkseg.models.weight_clustering import WeightClusteringConfig, cluster_segments
from spkseg.segmentation.hmm_speech import SpeechHmmConfig
from spkseg.turns import Span
from spkseg.verification.common import FRONT_ENDS, CommonConfig, train_common, train_detectors
from spkseg.verification.gmm_ubm import GmmUbmConfig
from spkseg.verification.phonemes import OTHER, PAUSE, PHONEMES, PhonemeSystem, phoneme_of
from spkseg.verification.side import Side, first_seconds
from spkseg.verification.summed import SummedConfig, find_target, segments_of, split_call
from spkseg.verification.systems import SYSTEMS, SystemsConfig
from synthetic_people import GENDERS, SENTENCES, sentence

SMALL = GmmUbmConfig(mixtures=16)
COMMON = CommonConfig(SpeechHmmConfig(mixtures=4), narrow_mixtures=4, root_mixtures=16)


def fit(name, frames, mixtures):
    return train_gmm(np.concatenate(list(frames)), mixtures)


def side_of(name, samples, **labels):
    front_ends = FRONT_ENDS | SYSTEMS["lpcc"].front_ends(SMALL)
    front_ends |= SYSTEMS["fmbwf0"].front_ends(SMALL)
    samples = samples + np.random.default_rng(0).normal(0, 8, len(samples)).astype(np.float32)
    return Side(name, {key: end.compute(samples) for key, end in front_ends.items()}, **labels)


@pytest.fixture(scope="module")
def spoken():
    return {key: sentence(*key) for key in product(GENDERS, range(len(SENTENCES)))}


@pytest.fixture(scope="module")
def trained(spoken):
    sides = {
        (voice, number): side_of(
            f"{voice}{number}",
            samples,
            gender=GENDERS[voice],
            channel="ab"[number % 2],
            phones=phones,
            words=f"{SENTENCES[number]} {voice} speaking".split(),
        )
        for (voice, number), (samples, phones) in spoken.items()
    }
    detectors = train_detectors(list(sides.values()), {}, COMMON)
    common = train_common(detectors, [detectors.prepare(side) for side in sides.values()], fit)
    return common, {key: common.prepare(side) for key, side in sides.items()}


def best_voices(system, sides, change=lambda side: side):
    """Whom two unheard sentences of each voice are taken for."""
    models = [system.enrol([sides[voice, number] for number in range(4)]) for voice in GENDERS]
    tests = [change(sides[key]) for key in product(GENDERS, (4, 5))]
    return system.scorer(models)(tests, np.arange(4)).argmax(axis=1).tolist()


def background_of(name, trained, change=lambda side: side):
    common, sides = trained
    config = getattr(SystemsConfig(), name)
    config = config if name == "wlm" else replace(config, mixtures=16)
    return SYSTEMS[name].train(config, common, [change(side) for side in sides.values()], fit)


@pytest.mark.parametrize("name", ["fmbwf0", "lpcc", "psmfcc", "wlm"])
def test_each_system_tells_the_voices_apart(trained, name):
    assert best_voices(background_of(name, trained), trained[1]) == [0, 0, 1, 1, 2, 2, 3, 3]


def test_lpcc_takes_the_channel_that_the_mfccs_chose(trained):
    system, side = background_of("lpcc", trained), trained[1]["rms", 0]
    other = replace(side, mapping=side.mapping - 1)
    assert system.features(side).shape[1] == 32
    assert not np.allclose(system.features(side), system.features(other), atol=0.01)


def test_fmbwf0_cannot_say_without_voiced_frames(trained):
    system, side = background_of("fmbwf0", trained), trained[1]["rms", 0]
    whispered = replace(side, streams={"fmbwf0": np.full_like(side.streams["fmbwf0"], np.nan)})
    assert not system.enrol([whispered]).any()
    assert np.isnan(system.scorer([system.enrol([side])])([whispered], np.arange(1))).all()


def test_phone_labels_of_other_recognisers():
    labels = ["ah0", "AH1_B", "AH", "ax", "n_E", "K", "sil", "SIL_S", "+NSN+", "<s>", "spn"]
    assert [*map(phoneme_of, labels)] == ["AX", "AH", "AH", "AX", "N", OTHER, *[PAUSE] * 5]


def test_labels_without_stress_merge_ax_into_ah(trained, caplog):
    def unstressed(side):
        phones = [p._replace(label=p.label.replace("ax", "ah")) for p in side.phones]
        return replace(side, phones=phones)

    caplog.set_level("INFO")
    apart, merged = background_of("psmfcc", trained), background_of("psmfcc", trained, unstressed)
    assert tuple(apart.ubms) == PHONEMES
    assert "AX is part of AH" in caplog.text
    side = trained[1]["slt", 0]
    ah, ax = map(len, apart.by_phoneme(side)[1:3])
    assert len(merged.by_phoneme(side)[1]) == ah + ax > ah


def test_hmm_detector_takes_over_where_the_recogniser_heard_nothing(trained):
    def silent(side):
        return replace(side, phones=[Span("", 0, 9, "SIL")])

    system, side = background_of("psmfcc", trained), trained[1]["slt", 0]
    assert sum(map(len, system.by_phoneme(silent(side)))) == side.speech.sum()
    assert best_voices(system, trained[1], silent) == [0, 0, 1, 1, 2, 2, 3, 3]


def test_phonemes_stop_where_a_side_is_cut_short(trained):
    (short,) = first_seconds([trained[1]["slt", 0]], 1)
    assert 30 < sum(map(len, background_of("psmfcc", trained).by_phoneme(short))) <= 110


def test_missing_labels_are_named(trained):
    common, sides = trained
    with pytest.raises(SpksegError, match=r"rms0.*phones\.ctm"):
        PhonemeSystem.train(SMALL, common, [replace(sides["rms", 0], phones=())], fit)
    with pytest.raises(SpksegError, match="needs words"):
        background_of("wlm", trained, lambda side: replace(side, words=()))


def test_weight_clustering_recovers_three_sources():
    random = np.random.default_rng(0)
    sources = random.permutation(np.arange(30) % 3)
    segments = [random.normal(np.eye(3)[k], 1, (random.integers(40, 200), 3)) for k in sources]
    sets = cluster_segments(segments, WeightClusteringConfig())
    assert sorted(sources[members].tolist() for members in sets) == [[k] * 10 for k in range(3)]


def test_only_a_long_pause_ends_a_segment():
    speech = np.isin(np.arange(60), [3, 19, 36, 37])
    assert [part.tolist() for part in segments_of(speech, SummedConfig())] == [[3, 19], [36, 37]]
    assert segments_of(speech[40:], SummedConfig()) == []


def call_between(spoken, common, target, partner):
    """A prepared call, and the frames in which the target has the turn."""
    turns = [np.pad(spoken[v, n][0], 1600) for n in range(6) for v in (target, partner)]
    call = side_of(partner, np.concatenate(turns), gender=GENDERS[target])
    call = common.without_hangover().prepare(call)
    is_target = np.repeat(np.arange(12) % 2 == 0, [len(turn) for turn in turns])
    return call, is_target[::80][: len(call.speech)]


def enrol_from(spoken, trained, target, partners, config):
    common = trained[0]
    calls = {partner: call_between(spoken, common, target, partner) for partner in partners}
    found = find_target(
        background_of("mfcc", trained),
        [call for call, _ in calls.values()],
        lambda call: split_call(common, call, config),
        config,
    )
    kept = []
    for side in found.sides:
        call, is_target = calls[side.name]
        assert is_target[side.speech].mean() > 0.95
        kept.append(side.speech[call.speech & is_target].mean())
    assert np.mean(kept) > 0.4  # three sets divide one of two speakers, in any proportion
    return found


def test_mixed_gender_calls_alone_give_the_model(spoken, trained):
    found = enrol_from(spoken, trained, "rms", ["awb", "slt"], SummedConfig())
    assert ([side.name for side in found.sides], found.mixed_calls) == (["slt"], 1)
    assert enrol_from(spoken, trained, "slt", ["awb", "rms"], SummedConfig()).mixed_calls == 2


def test_clustering_finds_the_speaker_common_to_three_calls(spoken, trained):
    config = SummedConfig(gender_threshold=99)
    found = enrol_from(spoken, trained, "awb", ["kal16", "rms", "slt"], config)
    assert (len(found.sides), found.mixed_calls) == (3, 0)
    with pytest.raises(SpksegError, match="2 to 8 calls, not 1"):
        enrol_from(spoken, trained, "awb", ["rms"], config)


def test_each_language_has_its_threshold():
    config = SummedConfig(gender_threshold=0.5, language_thresholds="ENG:0.1, spa:-2")
    assert [*map(config.threshold_for, ("eng", "SPA", "rus"))] == [0.1, -2, 0.5]
    for wrong in ("eng", "eng:x", "eng:nan", "a:1:2"):
        with pytest.raises(SpksegError, match="language-thresholds"):
            SummedConfig(language_thresholds=wrong)


def test_a_score_is_the_mean_log_likelihood_ratio_of_the_map_adapted_model(trained):
    """Reynolds, Quatieri and Dunn (2000), equations 7 to 14, with every Gaussian scored."""
    system, sides = background_of("mfcc", trained), trained[1]
    system = replace(system, config=replace(system.config, top=16, relevance=30.0))
    ubm, enrolled, test = system.ubm, sides["rms", 0], sides["rms", 1]

    def joint(side, means):
        densities = norm.logpdf(system.features(side)[:, None], means, np.sqrt(ubm.variances))
        return np.log(ubm.weights) + densities.sum(axis=2)

    shares = softmax(joint(enrolled, ubm.means), axis=1)
    means = (shares.T @ system.features(enrolled) + 30 * ubm.means) / (shares.sum(0) + 30)[:, None]
    ratios = logsumexp(joint(test, means), axis=1) - logsumexp(joint(test, ubm.means), axis=1)
    found = system.scorer([system.enrol([enrolled])])([test], np.arange(1))
    assert found[0, 0] == pytest.approx(ratios.mean(), rel=1e-2)
