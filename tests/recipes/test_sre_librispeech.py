"""The committed protocol, the telephone simulation, and egs/sre_librispeech on synthetic people."""

import re
from itertools import product

import numpy as np
import pytest
from scipy.signal import correlate, welch

from radio_sim.corpus import write_audio
from spkseg.errors import SpksegError
from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.io.kaldi.trials import read_key, read_scores
from spkseg.io.store.text import read_table, write_lines
from sre.calls import CallConfig, Simulator, clear_trials
from sre.conditions import CONDITIONS
from sre.readings import LIST, Reading, read_list, write_fixed_protocol
from sre.telephone import HANDSETS, KNOTS_HZ, converse, transmit
from support import ROOT, run, shared
from synthetic_people import SENTENCES, TINY, gender_of, speech


def test_the_list_gives_the_fixed_protocol(tmp_path):
    write_fixed_protocol(tmp_path, read_list(LIST, shared("LibriSpeech")))
    assert (tmp_path / "trials").read_text() == shared("trials/trials").read_text()
    assert (tmp_path / "enroll/spk2utt").read_text() == shared("trials/enroll").read_text()
    sources = read_data_dir(tmp_path / "background").recordings.values()
    assert all("/train-" in source.location for source in sources)


@pytest.mark.parametrize("name", HANDSETS)
def test_a_handset_keeps_time_and_has_its_response(name):
    random, handset = np.random.default_rng(0), HANDSETS[name]._replace(spread_db=0)
    voice = speech(0, 0).astype(np.float32) / speech(0, 0).std()
    heard = transmit(voice, handset, random)
    assert len(heard) == len(voice)
    assert abs(correlate(heard, voice).argmax() - len(voice) + 1) <= 1
    noise = transmit(
        random.standard_normal(80000, np.float32), handset._replace(bit_rate=0), random
    )
    hertz, power = welch(noise, 8000)
    error = np.interp(KNOTS_HZ[3:9], hertz, 10 * np.log10(power)) - handset.response_db[3:9]
    assert np.ptp(error) < 2


@pytest.mark.parametrize("seed", range(3))
def test_a_conversation_holds_all_of_both_sides_mostly_in_turn(seed):
    random = np.random.default_rng(seed)
    said = [1 + random.random(seconds * 8000, np.float32) for seconds in (20, 31)]
    tracks = converse(said, random)
    for track, own in zip(tracks, said, strict=True):
        assert np.array_equal(track[track != 0], own)
    assert tracks.all(axis=0).mean() < 0.05


def test_no_trial_hears_a_partner_twice():
    def reading(reader, name):
        return Reading(name, reader, f"{reader}-{name}", "m", "", "", None)

    partners = {"train": reading("b", ""), "with_a": reading("a", ""), "with_b": reading("b", "")}
    tests = [reading("a", "own"), reading("b", "guest"), reading("c", "other")]
    tests += [reading("c", "with_a"), reading("a", "with_b")]
    found = clear_trials([reading("a", "train")], tests, partners)
    assert [trial[1:] for trial in found] == [("own", True), ("other", False)]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Twelve readers under test, with a long and a short chapter, and eight for the background."""
    root, listed = tmp_path_factory.mktemp("LibriSpeech"), []
    write_lines(root / "SPEAKERS.TXT", (f"{n} | {gender_of(n)} | -" for n in range(20)))
    for reader, chapter in product(range(20), (1, 2)):
        subset = "test-clean" if reader < 12 else "train-clean-100"
        names = [f"{reader}-{chapter}-{n}" for n in range(8 if reader < 12 and chapter == 1 else 2)]
        folder, texts = root / f"{subset}/{reader}/{chapter}", []
        for n, name in enumerate(names):
            number = (n + 4 * chapter) % 6
            write_audio(folder / "a.wav", [speech(reader, number)[: 3 * 8000]])
            (folder / "a.wav").rename(folder / f"{name}.flac")
            texts.append(f"{name} {SENTENCES[number]}")
            listed.append(f"{name} {'background' if reader >= 12 else ('enroll', 'test')[n % 2]}")
        write_lines(folder / f"{reader}-{chapter}.trans.txt", texts)
    write_lines(root / "list", listed)
    return root


def test_simulated_conditions(corpus, tmp_path):
    readings = read_list(corpus / "list", corpus)
    Simulator(tmp_path, tmp_path, CallConfig(side_seconds=2, short_seconds=1)).run(readings)
    for training, count in {"10sec4w": 1, "1conv4w": 1, "3conv2w": 3, "8conv4w": 8}.items():
        models = read_data_dir(tmp_path / "train" / training).spk2utt
        assert [len(sides) for sides in models.values()] == [count] * 12
    readers = {name: line.text for name, line in read_table(tmp_path / "speakers").items()}
    for condition in CONDITIONS:
        pairs, is_target = read_key(tmp_path / "keys" / condition)
        assert is_target.tolist() == [readers[model] == readers[test] for model, test in pairs]
        assert not any(test.startswith(f"{model}-") for model, test in pairs)
    halves = [read_key(tmp_path / f"keys_{half}/1conv4w-1conv4w")[0] for half in "ab"]
    first, second = ({readers[name] for pair in half for name in pair} for half in halves)
    assert not first & second
    assert first | second == set(map(str, range(12)))
    assert not first & set(read_data_dir(tmp_path / "background").spk2utt)


def test_a_reader_cannot_be_in_the_background_and_under_test(corpus, tmp_path):
    write_lines(tmp_path / "list", ["0-1-0 enroll", "0-1-1 background"])
    with pytest.raises(SpksegError, match="list:2: reader 0 is both"):
        read_list(tmp_path / "list", corpus)


def test_recipe_on_one_condition(corpus, tmp_path):
    write_lines(tmp_path / "tiny.conf", (f"{name}={value}" for name, value in TINY.items()))
    write_lines(tmp_path / "calls.conf", ["side_seconds=2", "short_seconds=2"])
    options = {
        "corpus": corpus,
        "utterances": corpus / "list",
        "sizes": tmp_path / "tiny.conf",
        "calls-config": tmp_path / "calls.conf",
        "conditions": "8conv4w-10sec4w",
        "fixed-systems": "mfcc",
        "extra-systems": "",
        "exp": tmp_path / "an exp",
    }
    run(ROOT / "egs/sre_librispeech/run.sh", *(f"--{k}={v}" for k, v in options.items()))
    page = (tmp_path / "an exp/results/README.md").read_text()
    plots = re.findall(r"\]\((.*\.png)\)", page)
    assert len(plots) == 5
    assert all((tmp_path / "an exp/results" / plot).is_file() for plot in plots)
    for row in "fmbwf0", "lpcc", "fusion", "no RASTA", "no T-norm", "GLR diarization", "link pairs":
        assert f"| {row} " in page
    calls = tmp_path / "an exp/calls"
    carried = read_scores(calls / "fusion/8conv4w-10sec4w/carried")
    from_b = read_scores(calls / "fusion/8conv4w-10sec4w/b/all")
    in_a, _ = read_key(calls / "data/keys_a/8conv4w-10sec4w")
    assert {pair for pair in carried if carried[pair] == from_b[pair]} == set(in_a)
