"""The word language model, CTM files and the recogniser's cache."""

import math

import numpy as np
import pytest

from spkseg.errors import SpksegError
from spkseg.io.audio.reading import read_audio
from spkseg.io.audio.source import AudioSource
from spkseg.io.kaldi.ctm import Token, read_ctm
from spkseg.io.kaldi.datadir import DataDir, Segment
from spkseg.models.bigrams import BigramModel
from spkseg.pipeline.verify.asr import RATE, Recogniser
from spkseg.verification.word_lm import (
    Vocabulary,
    score_words,
    with_breaks,
    words_of,
)
from support import run, tool

ABC = Vocabulary(["a", "b", "c"])


def bigrams(text):
    return ABC.bigrams(text.split())


def test_witten_bell_by_hand():
    # After "a": b twice and a once, so 3 + 2. Unigrams: a 3, b 2, break 1, and 3 escapes.
    model = BigramModel(bigrams("a b a a b"), ABC.size)
    a_b, a_c, c_a = (bigrams(pair)[1] for pair in ("a b", "a c", "c a"))
    found = np.exp(model.log_probabilities(np.array([a_b, a_c, c_a])))
    assert found == pytest.approx([2 / 5, (2 / 5) * (1.5 / 9) / (4 / 9), 3 / 9])


@pytest.mark.parametrize("count", [1, 5, 30, 2000])
def test_every_history_has_a_distribution(count):
    model = BigramModel(np.random.default_rng(count).integers(36, size=count), 6)
    table = np.exp(model.log_probabilities(np.arange(36))).reshape(6, 6)
    assert table.min() > 0
    assert table.sum(axis=1) == pytest.approx(1)


def test_score_is_the_mean_over_matching_bigrams():
    background, claimant = (BigramModel(bigrams(x), ABC.size) for x in ("a b c a c b", "c a b. C"))
    tests = [bigrams("b c a b x"), bigrams("x x"), bigrams("")]
    scores = score_words([claimant, None], tests, background, "claimant")
    # Only "c a" (1/4 against 1/4) and "a b" (1/2 against 1/4) match.
    assert scores[0, 0] == pytest.approx(math.log(2) / 2)
    assert np.isnan(scores).sum() == 5
    known = tests[0][:4]
    ratios = claimant.log_probabilities(known) - background.log_probabilities(known)
    assert score_words([claimant], tests, background, "vocabulary")[0, 0] == ratios.mean()


def test_vocabulary_keeps_the_most_frequent_words():
    assert Vocabulary.most_frequent([["z", "y", ".", "."], ["z", "x"]], 2).words == ["z", "x"]


def test_words_as_people_and_recognisers_write_them():
    said = words_of("Well, DON\u2019T [noise] <unk> to(3) ++um++ re-do? Caf\xe9")
    assert said == ["well", "don't", "to", "re-do", ".", "caf\xe9"]
    timed = [(1, 1.2, "A"), (1.3, 1.5, "B"), (1.5, 2, "<sil>"), (2, 2.4, "C")]
    assert with_breaks(timed) == ["a", "b", ".", "c"]


CALL = DataDir(
    {"left": AudioSource("x"), "right": AudioSource("x")},
    {"u1": Segment("left", 0, 2), "u2": Segment("left", 2, 4), "u3": Segment("right", 1, 9)},
    tables={"reco2file_and_channel": {"left": "call A", "right": "call B"}},
)


def test_ctm_rows_may_name_sides_recordings_or_utterances(tmp_path):
    rows = ["call b 2 1 so 0.9", ";; x", "u1\t1\t1\t.5\tno", "", "left 1 1.75 1 go", "far 1 0 1 x"]
    (tmp_path / "ctm").write_bytes("\r\n".join(rows).encode("utf-8-sig"))
    assert read_ctm(tmp_path / "ctm", CALL) == {
        "u1": [Token(1, 1.5, "no")],
        "u2": [Token(0, 0.75, "go")],
        "u3": [Token(1, 2, "so")],
    }


@pytest.mark.parametrize(
    ("row", "cause"),
    [("u1 1 0,5 1 a", ":1: start"), ("u1 0 1 a", ":1: expected"), ("far 1 0 1 a", "no row")],
)
def test_bad_ctm_is_refused(tmp_path, row, cause):
    (tmp_path / "ctm").write_text(row)
    with pytest.raises(SpksegError, match=cause):
        read_ctm(tmp_path / "ctm", CALL)


@pytest.fixture
def spoken(tmp_path):
    pytest.importorskip("pocketsphinx")
    run(tool("flite"), "-voice", "rms", "-t", "my name is lee", "-o", tmp_path / "a.wav")
    return read_audio(tmp_path / "a.wav", RATE)


def test_cache_follows_the_audio_and_survives_damage(tmp_path, spoken, monkeypatch):
    recogniser = Recogniser("phones", tmp_path / "cache")
    tokens = recogniser.tokens(spoken)
    assert {"M", "AY", "EY", "IY"} <= {token.text for token in tokens}
    (entry,) = tmp_path.rglob("*.json")
    good = entry.read_text()
    assert recogniser.tokens(spoken[::-1]) != tokens
    for damaged in ("", good[:40], "7", good.replace("AY", "OW")):
        entry.write_text(damaged)
        assert recogniser.tokens(spoken) == tokens
    monkeypatch.delattr(Recogniser, "_decode")
    assert Recogniser("phones", tmp_path / "cache").tokens(spoken) == tokens


def test_very_short_audio_has_no_phones(tmp_path, spoken):
    for length in (0, 1, 300):
        tokens = Recogniser("phones", tmp_path).tokens(spoken[:length])
        assert {token.text for token in tokens} <= {"SIL"}
