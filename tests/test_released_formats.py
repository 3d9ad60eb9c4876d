"""What spkseg 0.1.0 stored opens whole."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import spkseg
from spkseg.io.kaldi.trials import read_scores
from spkseg.io.labels.turn_table import read_turns
from support import DEMO, ROOT, contents, forked, results, run_steps
from synthetic_vowels import make_data

RELEASED = ROOT / "tests/fixtures/version_1"
QUICK = "--report=false"


def digest(content):
    return hashlib.sha256(content).hexdigest()[:32]


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The fixtures as if they had been written in this folder: stamps hold paths and digests."""
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    os.utime("tower.wav", ns=(10**18, 10**18))
    for file in [*tmp_path.glob("stages/*/*.scp"), *tmp_path.glob("stages/*/stamp.json")]:
        file.write_text(file.read_text().replace("/release", str(tmp_path)))
    for stage, before, tables in [
        ("distances", "mfcc", ["feats.scp", "vad.scp"]),
        ("clusters", "distances", ["blocks", "cov.scp", "mean.scp", "full.scp"]),
    ]:
        read = [digest(Path("stages", before, n).read_bytes()) for n in ["stamp.json", *tables]]
        stamp = json.loads(Path("stages", stage, "stamp.json").read_text())
        stamp["made_from"][f"files in {before}"] = digest(json.dumps(read).encode())
        Path("stages", stage, "stamp.json").write_text(json.dumps(stamp))
    return tmp_path


@pytest.mark.parametrize("stage", range(1, 7))
def test_an_experiment_goes_on_from_any_stage_and_loses_nothing(here, stage):
    exp = here / "stages"
    (exp / "mfcc/notes").write_text("mine")
    (exp / "scoring/der.md").write_text("an edit that cannot be seen")
    run_steps(exp, ["--data", "input"], QUICK, first=stage)
    found, wanted = (read_turns(folder / "turns.tsv") for folder in (exp, RELEASED / "stages"))
    np.testing.assert_allclose([t[1:3] for t in found], [t[1:3] for t in wanted], atol=0.1)
    assert (exp / "mfcc/notes").read_text() == "mine"
    assert (exp / ".backup/scoring/der.md").read_text() == "an edit that cannot be seen"
    if stage == 6:
        assert results(exp) == results(RELEASED / "stages")
        forked("score_run.py", "--reference", "reference.rttm", exp)
        assert (exp / "scoring/der.csv").read_text() == (
            RELEASED / "stages/scoring/der.csv"
        ).read_text()


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("turns.tsv", "pilot1", "pilot2"), ("segmented/segments", " 6.930", " 6.500")],
)
def test_edits_made_before_the_upgrade_are_seen(here, name, old, new):
    file = here / "stages" / name
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(spkseg.SpksegError, match="was changed after spkseg wrote it"):
        spkseg.diarize(data="input", out="stages")
    assert new in file.read_text()


@pytest.mark.parametrize("run", ["stages", "command"])
def test_a_run_is_exported_only_from_its_own_audio(here, run):
    assert len(spkseg.export(run, "clips").spans) == 2
    folder = spkseg.export(run, "audacity").folder
    wanted = contents(RELEASED / "command/export/audacity")["tower.txt"]
    assert (folder / "tower.txt").read_bytes() == wanted
    os.utime("tower.wav")
    with pytest.raises(spkseg.SpksegError, match="audio has changed"):
        spkseg.export(run, "clips")


def test_a_rerun_points_out_the_old_exports(here, caplog):
    spkseg.diarize(data="input", out="command", roles=False, report=False)
    assert "export/audacity is stale" in caplog.text


def test_a_model_and_a_fusion_give_the_scores_that_they_gave(here):
    make_data(here / "enroll", (20, 21), (0, 1))
    make_data(here / "test", (20, 21), (2, 3))

    def assert_as_released(name, scores):
        wanted = list(read_scores(RELEASED / "scores" / name).values())
        np.testing.assert_allclose(scores, wanted, atol=0.01)

    result = spkseg.verify("model", "enroll", "test", "trials")
    for name, scores in (result.systems | {"all": result.scores}).items():
        assert_as_released(name, scores)
    assert_as_released(
        "two", spkseg.verify("model", "enroll", "test", "trials", systems="nap,mfcc").scores
    )
    files = [f"scores/{name}" for name in result.systems]
    forked("fuse_scores.py", "--apply", "fusion.json", "--out", "fused", *files)
    assert_as_released("all", list(read_scores(here / "fused").values()))


def test_likelihood_ratio_curves_are_used():
    options = {"audio": DEMO / "demo.opus", "method": "paper"}
    plain, curved = (
        spkseg.diarize(**options, llr_curves=c) for c in ("", RELEASED / "llr_cov.txt")
    )
    assert curved.distances[0].measure == "likelihood ratio of d_COV"
    assert curved.turns != plain.turns


def test_an_experiment_gives_statistics_and_a_new_page(here):
    (row,) = spkseg.stats(here / "stages")
    assert row["turns"] == len(read_turns(RELEASED / "stages/turns.tsv"))
    assert "reel-0" in spkseg.report(here / "stages").read_text()
    assert results(here / "stages") == results(RELEASED / "stages")
