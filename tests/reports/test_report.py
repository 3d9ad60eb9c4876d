"""What the report shows and plays, in headless browsers."""

import shutil

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform

import spkseg
from spkseg import Turn
from spkseg.io.audio.source import AudioSource
from spkseg.io.kaldi.datadir import DataDir
from spkseg.reports import page as report
from spkseg.reports import reels, trees
from spkseg.reports.marks import mark_reference
from spkseg.turns import Said, Span, TurnDistances
from support import DEMO
from tones import NAME, TURNS, click_timeline, column, tone_played, write

POINTS = np.array([[0.0], [5], [0.5], [9], [6]])


def figures(page):
    return dict(zip(page.texts("#summary dt"), page.texts("#summary dd"), strict=True))


def test_turns_play_after_the_page_is_moved_and_the_audio_is_gone(show, data, tmp_path):
    moved = shutil.move(write(tmp_path, data), tmp_path / "mailed.html")
    (tmp_path / "tones.wav").unlink()
    page = show(moved)
    assert page.text("h1") == NAME
    click_timeline(page, "pilot2", 7)
    assert tone_played(page) == 1000
    page.press("ARROW_LEFT")
    assert tone_played(page) == 800
    page.click("#turns tbody tr")
    assert tone_played(page) == 400
    page.click("#controller-only")
    page.click("#play-on")
    page.click("#turns tbody tr")
    page.wait("state.chosen.start == 4.5")


def test_figures_filters_and_zoom(show, data, tmp_path):
    page = show(write(tmp_path, data))
    assert figures(page) == {
        "Audio": "12.0 s",
        "Channel in use": "41.7%",
        "Turns": "5",
        "1 controller": "2.0 s",
        "2 pilots": "3.0 s",
        "Doubtful turns": "2",
    }
    assert column(page, "talk", 4) == ["40.0%", "40.0%", "20.0%"]
    page.click("#doubtful-only")
    assert column(page, "turns", 1) == ["0:02.5", "0:04.5"]
    page.click("#controller-only")
    assert column(page, "turns", 1) == ["0:04.5"]
    page.choose("#doubt", "0.9")
    assert column(page, "turns", 1) == []
    page.click("#doubtful-only")
    page.click("#controller-only")
    page.click("#talk tbody tr:nth-child(2)")
    assert column(page, "turns", 1) == ["0:02.5", "0:08.5"]
    page.click("#zoom-in")
    assert page.value("[timeline.from, timeline.to]") == [3, 9]
    page.drag([page.place("#timeline", x, 9) for x in (200, 600, 1100)])
    assert page.value("[timeline.from, timeline.to]") == [0, 6]


def test_errors_are_marked_and_missed_speech_can_be_heard(show, data, tmp_path):
    labels = ["controller", "controller", "unknown", "pilot", "pilot", "pilot_<b>"]
    reference = [Span(NAME, 2 * n + 0.5, 2 * n + 1.5, label) for n, label in enumerate(labels)]
    page = show(write(tmp_path, data, reference=reference, failed={"<i>": "it is empty"}))
    assert figures(page)["Errors against the reference"] == "2 of 5 (40.0%)"
    assert page.text("#failed li") == "<i>: it is empty"
    page.click("#errors-only")
    assert column(page, "turns", 5) == ["✗ controller, taken for pilot", "✗ pilot_<b>, missed"]
    click_timeline(page, "reference", 11)
    assert tone_played(page) == 1400


def test_a_dialog_has_no_role_filters_and_errors_are_by_speaker(show, data, tmp_path):
    turns = [
        t._replace(role="speaker", speaker=f"speaker{n}")
        for t, n in zip(TURNS, "12122", strict=True)
    ]
    names = ["bo", "ann", "bo", "ann", "bo"]
    reference = [Span(*turn[:3], name) for turn, name in zip(TURNS, names, strict=True)]
    page = show(write(tmp_path, data, turns, reference=reference))
    assert not page.find("#controller-only").is_displayed()
    page.click("#errors-only")
    assert column(page, "turns", 4) == ["✗ bo, taken for speaker2"]


def test_a_speaker_must_cover_two_thirds_of_a_reference_turn():
    reference = [Span("x", 0, 3, "ann"), Span("x", 4, 7, "ann")]
    turns = [Turn("x", *times, "speaker", "speaker1", 1) for times in ((0, 2), (4, 5.9))]
    assert [mark[1:] for mark in mark_reference(reference, turns)] == [
        ("speaker1", True),
        (None, False),
    ]


def test_trees_sample_evenly_and_stop_at_the_limit(monkeypatch):
    monkeypatch.setattr(trees, "MAX_LEAVES", 3)
    monkeypatch.setattr(trees, "MAX_PAIRS", 2 * (3 + trees.PAIRS_PER_TREE))
    turns = [turn._replace(recording=name) for name in "abc" for turn in TURNS]
    blocks = [
        TurnDistances(turns[k : k + 5], squareform(pdist(POINTS)), "", "average")
        for k in (5, 5, 0, 10)
    ]
    found = trees.describe_trees(blocks, {trees.stretch_of(t): k for k, t in enumerate(turns)})
    assert [tree["leaves"] for tree in trees.fitting_trees(found)] == [[0, 1, 3], [5, 6, 8]]


def test_a_long_turn_plays_up_to_the_limit(show, data, tmp_path, monkeypatch):
    monkeypatch.setattr(reels, "MAX_CLIP_SECONDS", 1)
    page = show(write(tmp_path, data, [TURNS[0]._replace(end=9.5)]))
    page.click("#turns tbody tr")
    assert tone_played(page) == 400


@pytest.mark.parametrize("method", ["complete", "average"])
def test_the_matrix_is_in_the_order_of_the_dendrogram(show, data, tmp_path, method):
    distances = [TurnDistances(TURNS, squareform(pdist(POINTS)), "test", method)]
    page = show(write(tmp_path, data, distances=distances))
    heights = page.value("clusters.tree.branches.map(branch => branch.height)")
    assert heights == pytest.approx(linkage(POINTS, method)[:, 2], 1e-3)
    order = page.value("clusters.tree.turns.map(turn => turns.indexOf(turn))")
    assert order == [1, 4, 3, 0, 2]
    pixels = page.value("[...clusters.tree.image.getContext('2d').getImageData(0, 0, 5, 5).data]")
    green = np.array(pixels[1::4])
    assert (np.diff(green[squareform(pdist(POINTS[order])).argsort(axis=None)]) >= 0).all()
    assert np.ptp(green) > 200
    page.click("#matrix", 50, 5)
    assert tone_played(page) == 600


def test_the_dendrogram_follows_the_chosen_turn(show, data, tmp_path):
    blocks = [slice(0, 2), slice(2, 5)]
    found = [TurnDistances(TURNS[b], squareform(pdist(POINTS[b])), "", "average") for b in blocks]
    page = show(write(tmp_path, data, distances=found))
    assert page.text("#tree-note").startswith("2 of 5 turns")
    click_timeline(page, "pilot2", 7)
    assert page.text("#tree-note").startswith("3 of 5 turns")


def test_no_speech(show, data, tmp_path):
    page = show(write(tmp_path, data, [], reference=[Span(NAME, 0.5, 1.5, "pilot")]))
    assert figures(page)["Channel in use"] == "0.0%"
    assert figures(page)["Errors against the reference"] == "1 of 1 (100.0%)"
    page.click("#next")
    page.click("#zoom-in")


def test_audio_past_the_limit_goes_beside_the_page(show, data, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_EMBEDDED_BYTES", 7000)
    monkeypatch.setattr(reels, "REEL_SECONDS", 2)
    write(tmp_path, data)
    page = show((tmp_path / "out").rename(tmp_path / "moved #1") / "report.html")
    click_timeline(page, "pilot1", 9)
    assert tone_played(page) == 1200
    shutil.rmtree(tmp_path / "moved #1/report_audio")
    click_timeline(page, "pilot2", 7)
    page.wait("$('playing').textContent.includes('in the folder report_audio')")
    click_timeline(page, "pilot1", 3)
    assert tone_played(page) == 600


def test_ten_thousand_recordings(show, tmp_path, monkeypatch):
    monkeypatch.setattr(trees, "MAX_PAIRS", 200_000)
    names = [f"r{n:05d}" for n in range(10_000)]
    tables = {"reco2dur": dict.fromkeys(names, "8"), "reco2pool": dict.fromkeys(names[:700], "p")}
    data = DataDir(dict.fromkeys(names, AudioSource(str(tmp_path / "gone.wav"))), tables=tables)
    turns = [Turn(name, 1, 3, "pilot", f"pilot{n}", 1) for n, name in enumerate(names)]
    matrix = squareform(pdist(np.arange(700.0)[:, None]))
    path = write(
        tmp_path, data, turns, distances=[TurnDistances(turns[:700], matrix, "", "average")] * 9
    )
    assert path.stat().st_size < 3_000_000
    page = show(path)
    assert page.text("h1") == "p (700 recordings)"
    assert page.text("#tree-note").startswith("600 of 700 turns")
    page.find("#view option").click()
    page.click("#later")
    assert page.text("#count") == "501 to 1,000 of 10,000 turns"
    page.click("#turns tbody tr")
    page.wait("$('playing').textContent.includes('No audio')")


def test_the_page_of_a_run_agrees_with_its_tables(show, tmp_path):
    result = spkseg.diarize(DEMO / "demo.opus", tmp_path, reference=DEMO / "demo.rttm")
    page = show(tmp_path / "report.html")
    assert figures(page)["Turns"] == str(len(result.turns))
    errors = f"{result.scores.role_errors} of {len(result.scores.verdicts)} "
    assert figures(page)["Errors against the reference"].startswith(errors)
    assert page.find("#matrix").is_displayed()


def test_the_text_is_shown_searched_and_followed(show, tmp_path, data):
    words = [("UAL1", "climb now"), ("UAL1", NAME), ("DAL2", "Descend"), ("DAL2", ""), ("", "now")]
    said = [Said(*turn, *own) for turn, own in zip(TURNS, words, strict=True)]
    said[4] = said[4]._replace(speaker="pilot9")
    page = show(write(tmp_path, data, said))
    assert column(page, "turns", 6) == [text for _, text in words]
    assert column(page, "turns", 3)[4] == "pilot9"
    page.find("#search").send_keys("NOW u")
    assert column(page, "turns", 6) == ["climb now"]
    page.press(*["BACKSPACE"] * 5)
    page.choose("#flight", "DAL2")
    assert column(page, "turns", 5) == ["DAL2", "DAL2"]
    page.click("#turns tbody tr")
    page.wait("audio.duration > 0.9")
