"""The slides' features and speech detector."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.fft import dct
from scipy.signal import lfilter

import spkseg
from spkseg.features.telephone import NARROW, TELEPHONE
from spkseg.features.trajectories import add_deltas, rasta
from spkseg.io.audio.reading import read_audio
from spkseg.io.labels.rttm import read_rttm
from spkseg.segmentation.energy import runs_of
from spkseg.segmentation.hmm_speech import (
    SpeechHmmConfig,
    bootstrap_speech,
    refine_by_energy,
    train_speech_hmm,
    widen,
)
from support import DEMO


def frames_of(spans, count):
    mask = np.zeros(count, bool)
    for start, end in spans:
        mask[round(100 * start) : round(100 * end)] = True
    return mask


@pytest.mark.parametrize(("front_end", "lowest"), [(TELEPHONE, 2), (NARROW, 1)])
def test_cepstra_match_a_plain_computation(front_end, lowest):
    samples = np.random.default_rng(0).normal(50, 1000, 1000)
    centres = [*range(100, 1001, 100), *(1000 * 1.1**k for k in range(1, 14))]
    hertz = np.arange(129) * 8000 / 256
    filters = [np.interp(hertz, centres[k - 1 : k + 2], [0, 1, 0]) for k in lowest + np.arange(20)]
    found = front_end.compute(samples)
    assert found.shape == (11, 20)
    for number, row in enumerate(found):
        frame = samples[80 * number + 20 :][:160]
        frame = frame - frame.mean()
        emphasised = frame - 0.97 * np.r_[frame[0], frame[:-1]]
        power = np.abs(np.fft.rfft(emphasised * np.hamming(160), 256)) ** 2
        assert row[1:] == pytest.approx(dct(np.log(filters @ power), norm="ortho")[1:], abs=1e-3)
        assert row[0] == pytest.approx(np.log(frame @ frame), abs=1e-4)


def test_rasta_is_the_textbook_filter_and_ignores_a_fixed_channel():
    frames = np.random.default_rng(0).normal(size=(200, 3))
    expected = lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -0.98], frames - frames.mean(0), axis=0)
    assert rasta(frames)[:-2] == pytest.approx(expected[2:])
    assert rasta(frames + 7) == pytest.approx(rasta(frames))
    assert add_deltas(3.0 * np.arange(9)[:, None])[2:-2, 1] == pytest.approx(3)


def test_energy_refinement_drops_speech_at_the_level_of_the_pauses():
    level, said = np.full(1000, 20.0), frames_of([(2, 4), (6, 8)], 1000)
    level[200:400], level[600:800] = 60, 23
    kept = refine_by_energy(said, level * np.log(10) / 10, 6)
    assert kept[205:400].all()
    assert not kept[400:].any()
    assert np.flatnonzero(widen(np.arange(9) == 1, 0.02)).tolist() == [0, 1, 2, 3]


def test_the_detector_learns_from_labels_or_from_energy():
    cepstra = TELEPHONE.compute(read_audio(DEMO / "demo.opus", 8000))
    truth = frames_of([span[1:3] for span in read_rttm(DEMO / "demo.rttm")], len(cepstra))
    half, config = len(cepstra) // 2, SpeechHmmConfig(mixtures=8)
    hmm = train_speech_hmm([(cepstra[:half], truth[:half].astype(np.int8))], half, config)
    assert (hmm.detect(cepstra[half:]) == truth[half:]).mean() > 0.985
    quieter = cepstra - 9 * np.eye(1, cepstra.shape[1])
    assert (hmm.decode(quieter) == hmm.decode(cepstra)).all()
    assert (
        len(runs_of(replace(hmm, config=replace(config, switch_penalty=1e6)).decode(cepstra))) < 2
    )
    long = runs_of(replace(hmm, config=replace(config, shortest=3)).detect(cepstra))
    assert long.tolist() == [[a, b] for a, b in runs_of(hmm.detect(cepstra)) if b - a >= 300]
    assert (frames_of(bootstrap_speech(cepstra, config), len(cepstra)) == truth).mean() > 0.99
    assert not len(bootstrap_speech(TELEPHONE.compute(np.zeros(80000)), config))


def test_the_main_recipe_can_use_the_detector():
    reference = read_rttm(DEMO / "demo.rttm")
    turns = spkseg.diarize(DEMO / "demo.opus", detector="hmm").turns
    count = round(100 * reference[-1].end)
    found, truth = (frames_of([(x.start, x.end) for x in xs], count) for xs in (turns, reference))
    assert found[truth].mean() > 0.99
    assert found[~truth].mean() < 0.25
