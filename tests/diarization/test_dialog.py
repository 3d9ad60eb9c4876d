"""Dialog: the HMM against enumeration, clustering of drawn embeddings, and real speech."""

from itertools import product

import numpy as np
import pytest

import spkseg
from spkseg.diarization.config import Knowledge
from spkseg.diarization.dialog import DialogConfig, cluster_dialog
from spkseg.models.hmm import sticky_posteriors
from support import ROOT, run, shared

DIALOG = ROOT / "conf/dialog.conf"


def test_posteriors_equal_a_sum_over_all_paths():
    random = np.random.default_rng(0)
    emissions, prior = random.normal(0, 3, (6, 3)), random.dirichlet(np.ones(3))
    transitions, expected = 0.7 * np.eye(3) + 0.3 * prior, np.zeros((6, 3))
    for path in product(range(3), repeat=6):
        chance = prior[path[0]] * transitions[path[:-1], path[1:]].prod()
        expected[range(6), path] += chance * np.exp(emissions[range(6), path].sum())
    expected /= expected.sum(axis=1, keepdims=True)
    assert sticky_posteriors(emissions - 900, prior, 0.7) == pytest.approx(expected)


def drawn(speakers, seed):
    random = np.random.default_rng(seed)
    truth = (np.arange(40) % speakers).repeat(random.integers(1, 5, 40))
    seconds = random.uniform(0.5, 3, len(truth))
    noise = random.normal(size=(len(truth), 50)) / np.sqrt(seconds)[:, None]
    return 7 + random.normal(size=(speakers, 50))[truth] + noise, seconds, truth


@pytest.mark.parametrize("speakers", [1, 2, 3, 6])
@pytest.mark.parametrize("scale", [1, 1e-3])
def test_speakers_are_counted_whatever_the_scale_of_the_embeddings(speakers, scale):
    x, seconds, truth = drawn(speakers, speakers)
    found = cluster_dialog(scale * x, seconds, DialogConfig().separation, Knowledge())
    assert np.array_equal(found == found[:, None], truth == truth[:, None])


@pytest.mark.parametrize(
    ("fewest", "most", "rows"), [(2, 2, 99), (15, 15, 99), (3, 3, 3), (1, 1, 2)]
)
def test_a_given_count_is_kept(fewest, most, rows):
    x, seconds, _ = drawn(4, 0)
    assert len(set(cluster_dialog(x[:rows], seconds[:rows], 0.6, Knowledge(fewest, most)))) == most


def test_dialogs_of_unheard_readers(tmp_path):
    corpus = "--corpus", shared("LibriSpeech")
    run(ROOT / "local/simulate_dialogs.py", *corpus, "--readers=tune", "--dialogs=6", tmp_path)
    result = spkseg.diarize(tmp_path / "audio", reference=tmp_path / "ref.rttm", config=DIALOG)
    assert result.scores.der < 0.09


def test_the_speech_of_meetings_is_found():
    ami = shared("ami")
    given = {"reference": ami / "ref.rttm", "uem": ami / "ref.uem", "skip_overlap": True}
    total = spkseg.diarize(ami, **given, config=DIALOG).scores.total
    assert total.false_alarm + total.missed < 0.1 * total.scored
