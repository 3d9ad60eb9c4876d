"""The recipe for real feeds, run on synthetic audio under the same file layout."""

import csv
import shutil

import numpy as np
import pytest

from feeds.conditions import RATE, Feed, conditions, scanner
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.rttm import read_rttm
from support import DEMO, ROOT, run, shared


def test_the_recipe_gives_both_methods_and_the_ablation(tower, tmp_path):
    write_wav(tmp_path / "audio/a.wav", read_audio(tower.wav, 8000), 8000)
    rows = [f"{s.start}\t{s.end}\t{s.label}\n" for s in read_rttm(tower.reference) if s[0] == "a"]
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/a.tsv").write_text("".join(["start\tend\trole\n", *rows]))
    folders = [f"--{name}={tmp_path / name}" for name in ("audio", "labels", "exp")]
    run(ROOT / "egs/radio_feeds/run.sh", *folders, "--stop-stage", 2)

    def table(name):
        return list(csv.DictReader((tmp_path / "exp" / name).read_text().splitlines()))

    ablation = {row["system"]: row for row in table("ablation.csv")}
    assert ablation["default"]["transmissions"] == "12" and ablation["default"]["split"] == "0"
    for system, method in (("default", "default"), ("the paper's method", "paper")):
        assert ablation[system]["role_errors"] == table(f"{method}/scoring/roles.csv")[-1]["errors"]


def test_every_condition_keeps_its_labels_on_its_audio():
    """Each transmission is a level of its own, so it can be recognised wherever it went."""
    random = np.random.default_rng(0)
    spans = (RATE * random.uniform(0.1, 4, 200).cumsum()).astype(int).reshape(-1, 2)
    samples, labels = np.zeros(spans.max() + RATE), ["controller", "pilot"] * 50
    for number, (first, stop) in enumerate(spans):
        samples[first:stop] = (1 + number % 2) * np.sin(np.arange(stop - first))
    feed = Feed(samples, spans, labels)
    found = dict(conditions("a", feed, random)) | {"scanner": scanner([feed, feed])}
    assert len(found) == 12
    for condition, recordings in found.items():
        heard = [
            (round(np.sqrt(2) * piece.samples[first:stop].std()), label)
            for piece in recordings.values()
            for (first, stop), label in zip(piece.spans, piece.labels, strict=True)
        ]
        assert set(heard) <= {(1, "controller"), (2, "pilot")}
        assert len(heard) == {"pilots_only": 50, "controller_only": 50, "scanner": 200}.get(
            condition, 100
        )
    assert not found["no_gap"]["a"].gaps.any()
    assert max(len(clip.spans) for clip in found["clips"].values()) == 6


def test_conditions_are_scored_with_the_airport_left_out(tower, tmp_path):
    for name in ("a_1", "b_1"):
        (tmp_path / "unlabelled").mkdir(exist_ok=True)
        shutil.copy(DEMO / "demo.opus", tmp_path / f"unlabelled/{name}.opus")
    (tmp_path / "audio").mkdir()
    shutil.copy(tower.wav, tmp_path / "audio")
    given = tmp_path / "audio", tower.reference, tmp_path, "--unlabelled", tmp_path / "unlabelled"
    run(ROOT / "local/score_conditions.py", *given)
    rows = list(csv.DictReader((tmp_path / "conditions.csv").read_text().splitlines()))
    assert len(rows) == 13 and list(rows[0].values())[:3] == ["whole", "12", "0.0"]
    assert "from 1 recordings" in (tmp_path / "role_models/without_a.json").read_text()


@pytest.mark.parametrize(("ours", "theirs"), [("labels", "radio"), ("flights", "radio/flights")])
def test_the_labels_are_the_published_ones(ours, theirs):
    labels = sorted((ROOT / "egs/radio_feeds" / ours).iterdir())
    assert len(labels) == 4
    for path in labels:
        assert path.read_bytes() == shared(f"{theirs}/{path.name}").read_bytes()
