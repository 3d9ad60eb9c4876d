"""Pitch, formants, glottal closures and LPCC: against known synthesis, scipy and Praat."""

import numpy as np
import pytest
from scipy.linalg import solve_toeplitz
from scipy.signal import butter, lfilter, sosfilt

from spkseg.features.formants import RATE, compute_fmbwf0, track_formants
from spkseg.features.glottal import find_closures
from spkseg.features.linear_prediction import (
    autocorrelation_method,
    cepstra_of,
    covariance_method,
    preemphasise,
)
from spkseg.features.lpcc import LpccConfig, compute_lpcc
from spkseg.features.mfcc import MfccConfig, compute_mfcc
from spkseg.features.pitch import track_pitch
from spkseg.features.tracking import frame_centres
from spkseg.io.audio.reading import read_audio
from support import shared

VOWELS = {
    "a": (730, 1090, 2440, 3400),
    "e": (530, 1840, 2480, 3500),
    "i": (300, 2290, 3010, 3600),
    "u": (320, 870, 2240, 3300),
}
BANDWIDTHS = (80, 100, 140, 200)
INNER = slice(5, -5)


def poles_of(vowel, rate=RATE):
    upper = np.exp((2j * np.array(VOWELS[vowel]) - BANDWIDTHS) * np.pi / rate)
    return np.concatenate([upper, upper.conj()])


def synthesise(vowel, f0, rate=RATE, noise=1e-4):
    """A second of glottal pulses, open for 45% of a cycle, through a known filter."""
    cycles = np.cumsum(np.broadcast_to(f0, rate) / rate)
    opened = np.maximum(0, (cycles % 1 - 0.55) / 0.45)
    flow_derivative = 2 * opened - 3 * opened**2
    wave = lfilter([1], np.poly(poles_of(vowel, rate)).real, flow_derivative)
    wave = wave / wave.std() + noise * np.random.default_rng(0).standard_normal(rate)
    return (3000 * wave).astype(np.float32), np.flatnonzero(np.diff(np.floor(cycles))) + 1


@pytest.mark.parametrize("rate", [8000, 16000, 22050])
@pytest.mark.parametrize("f0", [70, 110, 185, 260, 400])
@pytest.mark.parametrize("vowel", VOWELS)
def test_pitch_of_steady_vowels(vowel, f0, rate):
    found = track_pitch(synthesise(vowel, f0, rate, noise=0.05)[0], rate)
    assert found.f0[INNER] == pytest.approx(f0, rel=0.01)
    assert np.median(found.f0[INNER]) == pytest.approx(f0, rel=0.003)
    assert found.voicing[INNER].min() > 0.9


def test_pitch_follows_a_glide_without_its_fundamental():
    glide = np.geomspace(90, 220, RATE)
    telephone = butter(6, (300, 3400), "bandpass", fs=RATE, output="sos")
    wave = sosfilt(telephone, synthesise("e", glide)[0]) + 5000
    truth = glide[frame_centres(RATE, RATE)]
    assert track_pitch(wave, RATE).f0[INNER] == pytest.approx(truth[INNER], rel=0.025)


def test_a_voice_far_below_the_loud_one_is_unvoiced():
    wave = synthesise("e", 110)[0]
    for decibels, is_voiced in ((30, True), (40, False)):
        f0 = track_pitch(np.append(wave, wave * 10 ** (-decibels / 20)), RATE).f0
        assert ((f0[110:-5] > 0) == is_voiced).all()


def test_noise_silence_and_offset_are_unvoiced():
    noise = 1000 * np.random.default_rng(1).standard_normal(RATE)
    for wave in (noise, np.zeros(RATE), np.full(RATE, 12345.6)):
        assert not track_pitch(wave, RATE).f0.any()


@pytest.mark.parametrize("f0", [90, 125])
@pytest.mark.parametrize("vowel", VOWELS)
def test_formants_of_steady_vowels(vowel, f0):
    found = track_formants(synthesise(vowel, f0)[0])
    assert np.abs(found.frequencies[INNER] - VOWELS[vowel][:3]).max() < 20
    assert np.median(found.bandwidths, axis=0) == pytest.approx(BANDWIDTHS[:3], abs=30)


def test_fmbwf0_is_in_radians_and_only_on_voiced_frames():
    features = compute_fmbwf0(np.concatenate([synthesise("e", 100)[0], np.zeros(RATE)]))
    radians = 2 * np.pi / RATE * np.array([*VOWELS["e"][:3], *BANDWIDTHS[:3]])
    assert np.median(features[:95], axis=0) == pytest.approx([*radians, np.log(100)], abs=0.03)
    assert np.isnan(features[103:]).any(axis=1).all()


@pytest.mark.parametrize("polarity", [1, -1])
@pytest.mark.parametrize("vowel", VOWELS)
def test_closures_are_found_to_the_sample(vowel, polarity):
    wave, truth = synthesise(vowel, np.geomspace(90, 240, RATE))
    found = find_closures(polarity * wave, RATE, track_pitch(wave, RATE).f0)
    found, truth = (x[(x > truth[3] + 9) & (x < truth[-9] + 9)] for x in (found, truth))
    assert len(found) == len(truth)
    assert np.abs(found - truth).max() <= 1


@pytest.mark.parametrize("f0", [100, 160, 230])
@pytest.mark.parametrize("vowel", VOWELS)
def test_closed_phase_cepstra_recover_the_filter(vowel, f0):
    wave, n = synthesise(vowel, f0)[0], np.arange(1, 17)
    truth = (poles_of(vowel) ** n[:, None]).sum(axis=1).real / n
    closed = compute_lpcc(wave, RATE, LpccConfig(order=8))
    everything = np.ones(RATE, bool)
    whole = covariance_method(
        preemphasise(wave, 0.97), everything, frame_centres(RATE, RATE), 240, 8
    )
    error = np.abs(closed[INNER] - truth).max()
    assert error < 0.002
    assert error < np.abs(cepstra_of(whole, 16)[INNER] - truth).max() / 4


def test_predictors_agree_with_scipy_and_least_squares():
    random = np.random.default_rng(2)
    x = lfilter([1], [1, -1.2, 0.6], random.standard_normal(600)).astype(np.float32)
    centre, window = np.array([300]), np.hamming(200)
    r = np.correlate(x[200:400] * window, x[200:400] * window, "full")[199:206]
    found = autocorrelation_method(x, centre, window, 6)[0]
    assert found == pytest.approx([1, *solve_toeplitz(r[:-1], -r[1:])], abs=1e-4)
    used = random.random(600) < 0.5
    rows = 200 + np.flatnonzero(used[200:400])
    best = np.linalg.lstsq(x[rows[:, None] - np.arange(1, 7)], -x[rows])[0]
    assert covariance_method(x, used, centre, 200, 6)[0] == pytest.approx([1, *best], abs=1e-4)


def test_an_unstable_pole_is_reflected():
    n = np.arange(1, 9)
    assert cepstra_of(np.array([[1, -1.25]]), 8)[0] == pytest.approx(0.8**n / n, abs=1e-5)


@pytest.mark.parametrize("length", [0, 199, 200, 281, 4000])
def test_odd_signals_give_the_frames_of_the_cepstra(length):
    tone = 30000 * np.sin(np.arange(length) * 0.2)
    for wave in (np.zeros(length), np.full(length, 999.0), tone, 32767 * np.sign(tone)):
        frames = len(compute_mfcc(wave, MfccConfig(sample_frequency=RATE)))
        cepstra = compute_lpcc(wave, RATE)
        assert cepstra.shape == (frames, 16)
        assert np.isfinite(cepstra).all()
        assert compute_fmbwf0(wave).shape == (frames, 7)


def test_agreement_with_praat_on_real_speech():
    parselmouth = pytest.importorskip("parselmouth")
    speakers = sorted(shared("LibriSpeech/test-clean").iterdir())[::2]
    ours, theirs = [], []
    for speaker in speakers:
        wave = read_audio(min(speaker.rglob("*.opus")), RATE)[: 5 * RATE]
        times = frame_centres(len(wave), RATE) / RATE
        sound = parselmouth.Sound(wave.astype(float), RATE)
        pitch = sound.to_pitch(0.01, 60, 450)
        formants = sound.to_formant_burg(0.01, 4, RATE / 2)
        ours += [np.column_stack([track_pitch(wave, RATE).f0, track_formants(wave).frequencies])]
        for t in times:
            # Praat numbers its poles in order, so one broad pole shifts the names of the rest.
            sharp = all(formants.get_bandwidth_at_time(k, t) < 400 for k in (1, 2, 3))
            values = [formants.get_value_at_time(k, t) if sharp else np.nan for k in (1, 2, 3)]
            theirs.append([pitch.get_value_at_time(t), *values])
    ours, theirs = np.vstack(ours), np.array(theirs)
    voiced, praat_voiced = ours[:, 0] > 0, theirs[:, 0] > 0
    same_voicing = np.mean(voiced == praat_voiced)
    deviation = np.abs(ours / theirs - 1)[voiced & praat_voiced]
    compared = np.isfinite(theirs[voiced & praat_voiced]).sum(axis=0)
    close, median = (deviation < 0.2).sum(axis=0) / compared, np.nanmedian(deviation, axis=0)
    assert same_voicing > 0.925
    assert (close > [0.995, 0.94, 0.91, 0.81]).all()
    assert (median < [0.003, 0.032, 0.022, 0.02]).all()
