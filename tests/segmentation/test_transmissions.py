"""The default detector, on the demo in other backgrounds and on sounds that are not speech."""

import numpy as np
import pytest
from scipy import signal

import spkseg
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.rttm import read_rttm
from spkseg.pipeline.pretrained import shipped_network
from spkseg.segmentation.bursts import BurstConfig
from spkseg.segmentation.transmissions import find_transmissions, weigh_frames
from support import DEMO

RATE = 8000


@pytest.fixture(scope="module")
def demo():
    """The first 24 transmissions: the samples, and rows of first and stop sample."""
    spans = np.rint([(RATE * t.start, RATE * t.end) for t in read_rttm(DEMO / "demo.rttm")])
    spans = spans[:25].astype(int)
    return read_audio(DEMO / "demo.opus", RATE)[: spans[-1, 0] - 100], spans[:-1]


def bursts_of(samples):
    evidence = weigh_frames(shipped_network(), [np.float32(samples)])
    return find_transmissions(evidence, BurstConfig())[0]


def turns_of(samples, folder, **options):
    write_wav(folder / "a.wav", np.float32(samples), RATE)
    turns = spkseg.diarize(folder / "a.wav", **options).turns
    return np.array([(turn.start, turn.end) for turn in turns]).reshape(-1, 2) * RATE


def wrong(found, spans):
    """The spans and turns that have no partner which shares three quarters of both."""
    shared = np.minimum(found[:, 1:], spans[:, 1]) - np.maximum(found[:, :1], spans[:, 0])
    pairs = shared > 0.75 * np.maximum(np.diff(found), np.diff(spans).T)
    return np.sum(~pairs.any(axis=0)) + np.sum(~pairs.any(axis=1))


def sine(hertz, size):
    return np.sin(2 * np.pi * np.cumsum(np.resize(hertz, size)) / RATE)


def static(size, random):
    return signal.lfilter([1], [1, -random.uniform(0, 0.8)], random.normal(size=size))


def hum(size, random):
    return sum(sine(50 * k, size) / k for k in range(1, 30, 2)) + sine(1700, size) / 3


def tune(size, random):
    notes = np.repeat(random.choice([262, 294, 330, 392, 440], size // 2400 + 1), 2400)
    fading = np.resize(np.geomspace(1, 0.3, 2400), size)
    return fading * sum(sine(k * notes, size) / k for k in (1, 2, 3))


def morse(size, random):
    keyed = np.repeat(random.random(size // 800 + 1) < 0.6, 800)[:size]
    return keyed * sine(random.uniform(400, 1400), size)


def data(size, random):
    return sine(np.repeat(random.choice([1200, 2200], size // 7 + 1), 7), size)


def beeps(size, random):
    return sine(np.repeat([2222, 1111, 555], 2000), size)


def clicks(size, random):
    return random.normal(size=size) * np.exp(-(np.arange(size) % random.integers(900, 4000)) / 30)


def at_level(sound, samples, spans, decibels):
    speech = np.median([samples[first:stop].std() for first, stop in spans])
    return sound / sound.std() * speech * 10 ** (decibels / 20)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("sound", "decibels", "since"),
    [(static, -16, 0), (static, -16, 0.5), (hum, -18, 0), (tune, -22, 0), (morse, -22, 0)],
)
def test_transmissions_are_found_in_any_background(demo, tmp_path, sound, decibels, since, seed):
    samples, spans = demo
    background = at_level(sound(len(samples), np.random.default_rng(seed)), *demo, decibels)
    background[: int(since * len(samples))] = 0
    # Static hides the gaps, so two boundaries may be lost or added. Each counts up to three times.
    assert wrong(turns_of(samples + background, tmp_path), spans) <= 6 * (sound is static)


@pytest.mark.parametrize("gap", [0, 160, 800])
def test_transmissions_are_parted_when_the_gaps_are_cut(demo, tmp_path, gap):
    samples, spans = demo
    calls = [np.pad(samples[first:stop], (0, gap)) for first, stop in spans]
    stops = np.cumsum([len(call) for call in calls])
    moved = np.column_stack([np.r_[0, stops[:-1]], stops - gap])
    assert wrong(turns_of(np.concatenate(calls), tmp_path), moved) == 0


def test_a_call_that_spills_into_the_next_file_is_a_turn_there(demo, tmp_path):
    samples, spans = demo
    calls = [samples[first:stop] for first, stop in spans]
    for n in range(1, len(calls)):
        spilled = np.r_[calls[n - 1][-RATE:], calls[n][:-RATE]]
        write_wav(tmp_path / f"{n:02d}.wav", spilled, RATE)
    turns = spkseg.diarize(tmp_path, pool=True).turns
    assert sum(abs(turn.start - 1) < 0.25 for turn in turns) >= len(calls) - 3


@pytest.mark.parametrize(("decibels", "heard"), [(-36, 1), (-70, 2)])
def test_faint_talkers_are_found_and_crosstalk_is_not(demo, decibels, heard):
    samples, spans = demo
    mixed = np.zeros_like(samples)
    for n, (first, stop) in enumerate(spans):
        mixed[first:stop] = 3 * samples[first:stop] * 10 ** (n % 2 * decibels / 20)
    assert wrong(bursts_of(mixed) * 80, spans[::heard]) == 0


def test_a_late_squelch_adds_nothing_to_a_turn(demo):
    samples, spans = demo
    tail = np.pad(at_level(static(3 * RATE, np.random.default_rng(0)), *demo, 5), (0, RATE))
    for first, stop in spans[:8]:
        found = bursts_of(np.r_[np.zeros(RATE), samples[first:stop], tail])
        assert found * 80 == pytest.approx(RATE + np.array([[0, stop - first]]), abs=RATE / 4)


def test_a_file_of_one_transmission_is_one_burst(demo):
    samples, spans = demo
    for first, stop in spans:
        assert wrong(bursts_of(samples[first:stop]) * 80, np.array([[0, stop - first]])) == 0


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sound", [static, hum, tune, morse, data, beeps, clicks])
def test_what_is_not_speech_gets_no_burst(sound, seed):
    random = np.random.default_rng(seed)
    sounds = [sound(random.integers(RATE // 2, 4 * RATE), random) for _ in range(8)]
    samples = np.concatenate([np.pad(3000 * x / x.std(), (0, RATE)) for x in sounds])
    assert not len(bursts_of(samples + seed * 20 * random.normal(size=len(samples))))


@pytest.mark.parametrize("size", [0, 1, 207, 208, 400, 9000])
def test_silence_of_any_length_gets_no_burst(size):
    assert bursts_of(np.zeros(size)).shape == (0, 2)


@pytest.mark.parametrize(("gain", "lead"), [(0.1, 0), (3, 0), (1, RATE), (1, 1234)])
def test_gain_and_silence_in_front_change_no_burst(demo, gain, lead):
    samples, _ = demo
    changed = bursts_of(gain * np.pad(samples, (lead, 0)))
    assert changed - lead / 80 == pytest.approx(bursts_of(samples), abs=4)


def test_blocks_of_any_size_give_the_same_evidence(demo):
    samples = demo[0][: 20 * RATE]
    cuts = np.cumsum(np.random.default_rng(0).choice([0, 1, 70, 900, 20000], 30))
    whole, split = (
        weigh_frames(shipped_network(), x) for x in ([samples], np.split(samples, cuts))
    )
    assert np.array(split) == pytest.approx(np.array(whole), abs=0.02)


def test_the_log_odds_need_less_than_a_second_ahead(demo):
    first = demo[1][3, 0]
    whole, early = (
        weigh_frames(shipped_network(), [x]) for x in (demo[0], demo[0][: first + RATE])
    )
    for a, b in zip(whole, early, strict=True):
        assert b[: first // 80] == pytest.approx(a[: first // 80], abs=0.02)


def test_an_option_of_the_energy_detector_chooses_it(tmp_path):
    samples = 3000 * np.pad(tune(3 * RATE, np.random.default_rng(0)), RATE)
    assert len(turns_of(samples, tmp_path, squelch="true", detect_changes=False)) == 1
    assert len(turns_of(samples, tmp_path)) == 0


@pytest.mark.parametrize("spoken", [RATE // 3, 2 * RATE])
def test_a_turn_lasts_as_long_as_its_carrier_behind_a_squelch(demo, spoken):
    samples, spans = demo
    random, errors = np.random.default_rng(0), 0
    for first, stop in spans[spans[:, 1] - spans[:, 0] > spoken + RATE // 2]:
        call = samples[first + RATE // 4 : stop]
        power = np.convolve(call**2, np.ones(spoken), "valid")
        call = np.pad(call[power.argmax() :][:spoken], (RATE // 2, RATE // 2))
        call += call.std() / 8 * random.normal(size=len(call))
        found = bursts_of(np.pad(call, RATE)) * 80
        errors += wrong(found, np.array([[RATE, RATE + len(call)]])) > 0
    assert errors <= 1
