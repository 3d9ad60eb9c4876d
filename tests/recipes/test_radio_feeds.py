"""The recipe for real feeds, run on synthetic audio under the same file layout."""

import csv

from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.rttm import read_rttm
from support import ROOT, run, shared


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


def test_the_labels_are_the_published_ones():
    labels = sorted((ROOT / "egs/radio_feeds/labels").iterdir())
    assert len(labels) == 4
    for path in labels:
        assert path.read_bytes() == shared(f"radio/{path.name}").read_bytes()
