"""NIST's files, and egs/sre05 on a miniature of synthetic voices."""

import csv
import json
import shutil
from itertools import product

import numpy as np
import pytest

from spkseg.errors import SpksegError
from spkseg.io.audio.reading import read_audio
from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.io.kaldi.trials import read_key as read_trial_key
from spkseg.io.kaldi.trials import read_scores, write_scores
from spkseg.io.store.text import write_lines
from sre.nist import Corpus, read_key, write_evaluation
from support import ROOT, run
from synthetic_people import TINY, ctm_rows, gender_of, speech, write_background

PEOPLE = range(6)
# Each person's sentence in the files of a condition; calls add the next person's.
SENTENCES = {"1conv4w": [0], "10sec4w": [1], "3conv2w": [1, 2, 3], "test": [4], "1conv2w": [5]}
CONDITIONS = ("10sec4w-1conv4w", "1conv4w-1conv4w", "3conv2w-1conv2w")


def write_sphere(path, tracks):
    length = max(map(len, tracks))
    fields = [f"channel_count -i {len(tracks)}", f"sample_count -i {length}", "sample_rate -i 8000"]
    fields += ["sample_n_bytes -i 2", "sample_byte_format -s2 01", "language -s3 ENG"]
    header = "\n".join(["NIST_1A", "   1024", *fields, "end_head\n"]).ljust(1024)
    samples = np.column_stack([np.pad(track, (0, length - len(track))) for track in tracks])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header.encode() + samples.astype("<i2").tobytes())


def model_of(person, training):
    return f"{gender_of(person).upper()}{person}{training[:2]}"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Even people are on side A. The key leaves out the summed test of the last one."""
    root = tmp_path_factory.mktemp("nist")
    files, key, phones, words = {}, [], [], []
    for person, (kind, numbers) in product(PEOPLE, SENTENCES.items()):
        for number in numbers:
            name, side = f"x{person}{kind[:2]}{number}", "AB"[person % 2]
            tracks = [speech(person, number), speech(8 + (person + number) % 4, number)]
            if kind.endswith("2w"):
                tracks, side = [np.concatenate(tracks)], "summed"
            else:
                labels = ctm_rows(name, side, person, number)
                phones, words = phones + labels[0], words + labels[1]
            write_sphere(root / f"data/speech/{name}.sph", tracks[:: -1 if side == "B" else 1])
            files.setdefault((person, kind), []).append((name, side))
    lists = {}
    for condition, person in product(CONDITIONS, PEOPLE):
        training, test = condition.split("-")
        model, kind = model_of(person, training), test if test.endswith("2w") else "test"
        folder = {"m": "male", "f": "female"}[gender_of(person)]
        listed = (f"{n}.sph:{side}".removesuffix(":summed") for n, side in files[person, training])
        lists.setdefault(f"data/{folder}/{training}.trn", []).append(f"{model} {','.join(listed)}")
        for other in PEOPLE:
            name, side = files[other, kind][0]
            row = f"{model} {gender_of(person)} {name} {'b' if side == 'B' else 'a'}"
            lists.setdefault(f"trials/{condition}.ndx", []).append(row)
        (name, side), known = files[person, kind][0], kind == "test" or person < PEOPLE[-1]
        key.append(f"{model} {name} ENG - {side} {100 + person if known else 'xxxx'} - - m")
    for name, rows in (lists | {"key": key, "phones.ctm": phones, "words.ctm": words}).items():
        write_lines(root / name, rows)
    return root


def prepare(root, out):
    write_evaluation(out, Corpus([root]), read_key(root / "key"))
    return out


def test_sides_keys_and_languages_are_read(corpus, tmp_path):
    prepare(corpus, tmp_path)
    train = read_data_dir(tmp_path / "train/1conv4w")
    assert train.spk2utt["f31c"] == ["f31c-x31c0_b"]
    heard = read_audio(train.recordings["f31c-x31c0_b"], 8000)
    assert heard[: len(speech(3, 0))] == pytest.approx(speech(3, 0), abs=1)
    assert train.tables["spk2gender"]["f31c"] == "f"
    assert set(train.tables["utt2lang"].values()) == {"eng"}
    pairs, is_target = read_trial_key(tmp_path / "keys/1conv4w-1conv4w")
    assert len(pairs) == 36
    assert is_target.tolist() == [model[1] == test[1] for model, test in pairs]
    assert len(read_trial_key(tmp_path / "keys/3conv2w-1conv2w")[0]) == 25


def test_lists_as_people_save_them(corpus, tmp_path):
    saved = shutil.copytree(corpus, tmp_path / "saved")
    for path in [saved / "key", *saved.rglob("*.trn"), *saved.rglob("*.ndx")]:
        rows = path.read_text().upper().replace(" ", "\t").splitlines()[::-1]
        path.write_bytes(("\ufeff" + "\r\n\r\n".join(rows)).encode())
    plain, other = prepare(corpus, tmp_path / "a"), prepare(saved, tmp_path / "b")
    for path in [plain / "speakers", *plain.glob("keys/*"), *plain.rglob("utt2spk")]:
        assert path.read_text() == (other / path.relative_to(plain)).read_text()


@pytest.mark.parametrize(
    ("name", "row", "cause"),
    [
        ("data/male/1conv4w.trn", "M9 gone.sph:A", r"trn:6: gone\.sph is not in the corpus"),
        ("data/male/1conv4w.trn", "M9 x01c0.sph", "trn:6: x01c0 needs a side"),
        ("data/male/1conv4w.trn", "M01c x01c0.sph:A", "trn:6: model M01c is listed twice"),
        ("data/1conv4w.trn", "M9 x01c0.sph:A", "folder named male or female"),
        ("trials/1conv4w-1conv4w.ndx", "M9 m x0te4 a", "ndx:37: model m9 is in no 1conv4w.trn"),
        ("trials/1conv4w-1conv4w.ndx", "M01c f x0te4 a", "ndx:37: model m01c is 'm'"),
        ("trials/1conv4w-1conv4w.ndx", "M01c", "ndx:37: expected"),
        ("key", "M01c x1te4 ENG - B 101", "key:19: model m01c is both person 100 and 101"),
        ("x0te4.sph", "", "have the same name"),
    ],
)
def test_faults_are_named(corpus, tmp_path, name, row, cause):
    root = shutil.copytree(corpus, tmp_path / "corpus")
    with (root / name).open("a") as file:
        print(row, file=file)
    with pytest.raises(SpksegError, match=cause):
        prepare(root, tmp_path / "out")


def test_shortened_mu_law_goes_through_sph2pipe(corpus, tmp_path):
    root = shutil.copytree(corpus, tmp_path / "a corpus")
    path = root / "data/speech/x1te4.sph"
    path.write_text("NIST_1A\n   1024\nsample_coding -s27 ulaw,embedded-shorten-v2.00\n")
    source = read_data_dir(prepare(root, tmp_path / "out") / "test/1conv4w").recordings["x1te4_b"]
    assert (source.location, source.channel) == (f"sph2pipe -f wav -p '{path}'", 2)


def test_recipe_on_the_miniature(corpus, tmp_path):
    write_lines(tmp_path / "tiny.conf", (f"{name}={value}" for name, value in TINY.items()))
    pairs, _ = read_trial_key(prepare(corpus, tmp_path / "known") / "keys/10sec4w-1conv4w")
    noise = np.random.default_rng(0).standard_normal(len(pairs))
    write_scores(tmp_path / "outside/10sec4w-1conv4w/theirs", pairs, noise)
    exp, recipe = tmp_path / "an exp", ROOT / "egs/sre05/run.sh"
    options = {
        "corpus": corpus,
        "key": corpus / "key",
        "phones": corpus / "phones.ctm",
        "words": corpus / "words.ctm",
        "background": write_background(tmp_path / "background", range(8, 16)),
        "cohort": write_background(tmp_path / "cohort", range(14, 20), [2]),
        "sizes": tmp_path / "tiny.conf",
        "outside": tmp_path / "outside",
        "language-thresholds": "eng:0.1",
        "exp": exp,
    }
    run(recipe, *(f"--{name}={value}" for name, value in options.items()))

    audio = ["fmbwf0", "lpcc", "mfcc"]
    systems = [[*audio, "theirs"], [*audio, "psmfcc", "wlm"], ["mfcc"]]
    for condition, fused in zip(CONDITIONS, systems, strict=True):
        with (exp / "results" / condition / "results.csv").open() as file:
            _, *rows = csv.reader(file)
        assert [row[0] for row in rows] == [*fused, "fusion, cross-validated"]
        assert (exp / "results" / condition / "det.png").stat().st_size
        threshold = json.loads((exp / "fusion" / condition / "fusion.json").read_text())[
            "threshold"
        ]
        results = (exp / "results" / f"{condition}.txt").read_text().splitlines()
        index = (corpus / f"trials/{condition}.ndx").read_text().lower().splitlines()
        assert len(results) == len(index)
        for line in results:
            training, mode, test, gender, model, segment, side, decision, score = line.split()
            assert (f"{training}-{test}", mode) == (condition, "n")
            assert f"{model} {gender} {segment} {side}" in index
            assert decision == "ft"[float(score) >= threshold]
    scores = read_scores(exp / "scores/1conv4w-1conv4w/mfcc")
    best = {test: model for model, test in sorted(scores, key=scores.get)}
    assert sum(model[1] == test[1] for test, model in best.items()) == len(best) == 6

    again = *(f"--{name}={value}" for name, value in options.items()), "--stop-stage=1"
    (edited := exp / "data/test/1conv4w/phones.ctm").write_text("my corrections")
    assert "phones.ctm was changed" in run(recipe, *again, status=1).stderr
    edited.write_bytes((corpus / "phones.ctm").read_bytes())
    run(recipe, *again)
    assert "is none of" in run(recipe, "--conditions", "1side-1side", status=2).stderr
