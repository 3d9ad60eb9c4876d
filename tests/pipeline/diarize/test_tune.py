"""The tuning step."""

import re

import numpy as np
import pytest

import spkseg
from spkseg.errors import SpksegError
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.rttm import read_rttm, write_rttm
from spkseg.io.store.text import write_lines
from spkseg.options import Setting
from spkseg.pipeline.diarize import tune as tuning
from spkseg.pipeline.diarize.tune import Tuning, grid_of, tune
from support import DEMO, ROOT, run

TUNE = ROOT / "steps/tune.py"
PAPER = [Setting("method", "paper", "test")]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The two halves of the demo as a labelled directory."""
    folder = tmp_path_factory.mktemp("labelled data")
    audio, spans = read_audio(DEMO / "demo.opus", 8000), read_rttm(DEMO / "demo.rttm")
    cut = round((spans[28].end + spans[29].start) / 2, 2)
    write_wav(folder / "a.wav", audio[: round(8000 * cut)], 8000)
    write_wav(folder / "b.wav", audio[round(8000 * cut) :], 8000)
    spans = [s._replace(recording="a") for s in spans[:29]] + [
        s._replace(recording="b", start=s.start - cut, end=s.end - cut) for s in spans[29:]
    ]
    write_lines(folder / "wav.scp", (f"{name} {folder / name}.wav" for name in "ab"))
    write_lines(folder / "segments", (f"u{n} {r} {a} {b}" for n, (r, a, b, _) in enumerate(spans)))
    write_lines(folder / "utt2spk", (f"u{n} {span.label}" for n, span in enumerate(spans)))
    write_rttm(folder / "ref.rttm", spans)
    return folder


def test_the_held_out_figure_exposes_a_choice_that_does_not_carry_over():
    found = Tuning([[], [], []], np.array([[5, 5], [0, 9], [8, 0]]), np.array([50, 50]), {})
    assert (found.best, found.rates[found.best], found.held_out_rate) == (2, 0.08, 0.17)


def test_a_tie_changes_nothing():
    assert Tuning([[], []], np.array([[3, 1], [1, 3]]), np.array([9, 9]), {}).best == 0


def test_the_conf_reproduces_the_printed_figure(data, tmp_path):
    conf = tmp_path / "new/tuned.conf"
    options = "--method", "paper", "--num-speakers", 1, "--search", "num_speakers=1,0"
    done = run(TUNE, data, conf, *options, "--search", "distance=cov, full")
    before, held_out, after = map(float, re.findall(r"([\d.]+)%", done.stdout)[:3])
    assert before == pytest.approx(100 * 35 / 61, abs=0.01) and after <= held_out < before
    assert "held out" in conf.read_text() and "\nnum_speakers=0\n" in conf.read_text()
    result = spkseg.diarize(
        [data / "a.wav", data / "b.wav"], config=conf, reference=data / "ref.rttm"
    )
    assert 100 * result.scores.role_errors / 61 == pytest.approx(after, abs=0.01)


@pytest.mark.parametrize("use_segments", [False, True])
def test_labels_never_reach_the_system(data, monkeypatch, use_segments):
    seen, diarize_data = [], tuning.diarize_data
    monkeypatch.setattr(tuning, "diarize_data", lambda *a: seen.append(a[0]) or diarize_data(*a))
    found = tune(data, PAPER, grid_of(["distance=cov"]), "der", use_segments)
    (given,) = seen
    assert (given.segments is not None) == use_segments and not given.tables
    assert all(name == speaker for name, speaker in given.utt2spk.items())
    from_file = tune(data, PAPER, [[]], "der", use_segments, data / "ref.rttm")
    assert found.rates == pytest.approx(from_file.rates[0], abs=1e-4)


@pytest.mark.parametrize(
    ("searches", "message"),
    [
        (["distance"], "expected NAME=VALUE"),
        (["distanse=cov"], "did you mean 'distance'"),
        (["keep-fraction=0.5,7"], "at most 1"),
        (["distance=cov", "Distance=mean"], "twice"),
        (["collar=0,5"], "the input or the scoring"),
        ([f"{name}={','.join(map(str, range(8)))}" for name in "abc"], "512 combinations"),
    ],
)
def test_a_bad_search_is_refused_before_any_run(data, monkeypatch, searches, message):
    monkeypatch.setattr(tuning, "diarize_data", None)
    with pytest.raises(SpksegError, match=message):
        tune(data, PAPER, grid_of(searches), "roles", False)


def relabelled(data, folder, labels):
    """The same directory, with the utterances' speakers taken in turn from `labels`."""
    for name in ("wav.scp", "segments"):
        (folder / name).write_text((data / name).read_text())
    write_lines(folder / "utt2spk", (f"u{n} {labels[n % len(labels)]}" for n in range(61)))
    return folder


def test_the_der_is_that_of_a_run(data, tmp_path):
    late = tmp_path / "late.rttm"
    write_rttm(late, [(r, a + 0.5, b + 0.5, who) for r, a, b, who in read_rttm(data / "ref.rttm")])
    scores = spkseg.diarize([data / "a.wav", data / "b.wav"], method="paper", reference=late).scores
    assert min(scores.total) > 0
    assert tune(data, PAPER, [[]], "der", False, late).rates[0] == pytest.approx(scores.der)


def test_turns_whose_role_is_unknown_are_not_scored(data, tmp_path):
    write_lines(relabelled(data, tmp_path, ["pilot"]) / "utt2role", ["u0 unknown", "u60 mixed"])
    assert tune(tmp_path, PAPER, [[]], "roles", True).totals.tolist() == [28, 31]
    seconds = sum(span.end - span.start for span in read_rttm(data / "ref.rttm")[1:60])
    no_collar = [*PAPER, Setting("collar", "0", "test")]
    assert tune(tmp_path, no_collar, [[]], "der", True).totals.sum() == pytest.approx(seconds)


def test_roles_cannot_be_tuned_on_labels_without_roles(data, tmp_path):
    with pytest.raises(SpksegError, match="use --metric der"):
        tune(relabelled(data, tmp_path, ["ann", "bo"]), PAPER, [[]], "roles", True)


def test_a_reference_in_milliseconds_is_refused(data, tmp_path):
    spans = read_rttm(data / "ref.rttm")
    write_rttm(tmp_path / "ms.rttm", [(r, 1000 * a, 1000 * b, who) for r, a, b, who in spans])
    with pytest.raises(SpksegError, match="must be in seconds"):
        tune(data, PAPER, [[]], "roles", False, tmp_path / "ms.rttm")


def test_one_pool_cannot_be_held_out(data):
    with pytest.raises(SpksegError, match="needs two labelled recordings"):
        tune(data, [Setting("pool", "true", "test")], [[]], "roles", False)


def test_an_unreadable_recording_is_left_out_of_the_figures(data, tmp_path):
    for name, row in (("wav.scp", "c lost.wav"), ("segments", "x c 0 1"), ("utt2spk", "x pilot1")):
        (tmp_path / name).write_text(f"{(data / name).read_text()}{row}\n")
    found = tune(tmp_path, PAPER, [[]], "roles", False)
    assert list(found.failed) == ["c"] and found.totals.tolist() == [29, 32]


def test_someone_elses_conf_is_not_overwritten(data, tmp_path):
    conf = tmp_path / "mine.conf"
    conf.write_text("method=paper\n")
    assert "would be lost" in run(TUNE, data, conf, "--search", "distance=cov", status=1).stderr
    assert conf.read_text() == "method=paper\n"
