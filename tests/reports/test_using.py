"""Moving about in the report and correcting labels in it, by keyboard, pointer and finger."""

import shutil

import pytest

import spkseg
from browsers import PHONE
from listeners import eventually
from spkseg import Turn
from spkseg.io.labels.turn_table import read_turns
from support import forked
from tones import click_timeline, column, tone_data, tone_played, write


@pytest.fixture
def two(tmp_path):
    """The page of recordings a and b: 100 turns each, the roles in turn, every fifth doubtful."""
    times = {"a": "2025-05-16T12:00:00+00:00", "b": "2025-05-16T13:00:00+00:00"}
    turns = [
        Turn(name, 2 * n + 0.5, 2 * n + 1.5, role, f"{role}1", 0.6 if n % 5 == 4 else 1)
        for name, count in (("a", 100), ("b", 60))
        for n, role in enumerate(["controller", "pilot"] * (count // 2))
    ]
    return write(tmp_path, tone_data(tmp_path, "ab", 200, reco2time=times), turns)


def first_in_sight(page):
    start = page.value(
        "[...$('turns').tBodies[0].rows].find(row => row.getBoundingClientRect().top + 9 > "
        "$('turns').querySelector('th').getBoundingClientRect().bottom).cells[0].textContent"
    )
    return 60 * int(start[0]) + float(start[2:])


def test_three_corrections_survive_a_reload_and_a_rerun(show, tower, tmp_path):
    shutil.copy(tower.wav, tmp_path)
    words = "spkseg", "diarize", tmp_path / "a.wav", "--out", tmp_path / "run"
    forked(*words)
    before, page = read_turns(tmp_path / "run/turns.tsv"), show(tmp_path / "run/report.html")
    assert [turn.role for turn in before[:4]] == ["pilot", "controller"] * 2
    stranger = f"pilot{len({turn.speaker for turn in before if turn.role == 'pilot'}) + 1}"
    page.click("#turns tbody tr")
    page.press("c", "1", "ARROW_RIGHT", "p", "ARROW_RIGHT", "x", "ARROW_RIGHT", "p", "u")
    page.driver.refresh()
    assert column(page, "turns", 3)[:4] == ["controller1", "pilot", stranger, "controller1"]
    page.press("s")
    saved = page.downloads / "corrections.tsv"
    eventually(lambda: saved.exists() and saved.read_text().count("\n") == len(before) + 1)
    shutil.move(saved, tmp_path / "run")

    forked(*words)
    after = read_turns(tmp_path / "run/turns.tsv")
    assert [turn[:3] for turn in after[:3]] == [turn[:3] for turn in before[:3]]
    assert [turn.role for turn in after[:3]] == ["controller", "pilot", "pilot"]
    assert [turn.speaker for turn in after[:3:2]] == ["controller1", stranger]
    page = show(tmp_path / "run/report.html")
    assert column(page, "turns", 4).count("corrected") == 3 and page.text("#save span") == "Save"

    labels = tmp_path / "run/corrections.tsv"
    assert spkseg.diarize(tmp_path / "a.wav", reference=labels).scores.role_errors == 2
    exported = spkseg.export(tmp_path / "run", "audacity", labels=labels)
    assert [span.label for span in exported.spans[:3:2]] == ["controller1", stranger]


def test_the_keyboard_reaches_and_leaves_everything(show, two):
    page, stops = show(two), []
    while "talk" not in stops and len(stops) < 70:
        page.press("TAB")
        stops.append(page.value("document.activeElement.closest('[id]')?.id"))
    assert stops.count("turns") == 1 and {"view", "time", "next", "save", "talk"} < set(stops)
    page.click("#turns tbody tr")
    page.press("ARROW_DOWN", "ARROW_DOWN", "ENTER")
    assert tone_played(page) == 800
    page.press("PAGE_DOWN")
    page.wait("$('turns').parentElement.scrollTop > 150")


@pytest.mark.parametrize("control", ["#controller-only", "#zoom-in", "#next"])
def test_space_pauses_after_a_click_on_a_control(show, two, control):
    page = show(two)
    page.click("#turns tbody tr")
    page.click(control)
    page.wait("audio.readyState > 1")
    page.value("audio.loop = true, void audio.play()")
    before = page.value(shown := "[$('controller-only').checked, span(), state.chosen.start]")
    page.press("SPACE")
    assert page.value("audio.paused") and page.value(shown) == before
    page.press("SPACE")
    assert not page.value("audio.paused")


def test_what_is_heard_is_what_is_shown_and_the_address_holds_it(show, two):
    page = show(two)
    page.click("#controller-only")
    page.click("#turns tbody tr:nth-child(2)")
    assert tone_played(page) == 800
    page.value("audio.loop = true, void audio.play()")
    page.wait("location.hash.includes('turn=')")
    link = page.driver.current_url
    page.find("#view option:last-child").click()
    assert page.text("h1") == "b" and page.value("audio.paused && !audio.getAttribute('src')")
    page.click("#controller-only")
    page.driver.back()
    page.driver.back()
    for again in (lambda: None), page.driver.refresh, lambda: show(link):
        again()
        page.wait("state.chosen?.start == 4.5")
        assert (page.text("h1"), page.value("$('view').value")) == ("a", "a")
        assert page.find("#controller-only").is_selected() and page.text("#count") == "50 turns"
    page.press("SPACE")
    assert tone_played(page) == 800


def test_a_filter_keeps_the_place_and_a_time_can_be_gone_to(show, two):
    page = show(two)
    page.value("$('turns').parentElement.scrollTop = 1500")
    page.wait("state.place > 0")
    before = first_in_sight(page)
    page.click("#controller-only")
    assert before > 60 and abs(first_in_sight(page) - before) <= 2
    for typed, start in ("12:02:00", 120.5), ("0:30", 32.5):
        page.press("g", *typed, "ENTER")
        assert page.value("state.chosen.start") == start
    assert page.text("#turns .chosen td:nth-child(2)") == "12:00:32.5Z"
    page.press("g", *"9:59:59", "ENTER")
    assert "No such time" in page.text("#playing")


def test_a_turn_is_heard_with_its_neighbours_and_the_next_doubtful_is_found(show, two):
    page = show(two)
    page.press("n", "n")
    assert page.value("state.chosen.start") == 18.5
    page.value("heard = [], audio.addEventListener('playing', () => heard.push(player.item.start))")
    page.value("audio.pause(), audio.playbackRate = 4")
    page.press("a")
    page.wait("heard.includes(20.5)")
    assert page.value("heard.slice(-3)") == [16.5, 18.5, 20.5]


def test_the_overview_is_that_of_stats_and_can_be_sorted(show, two):
    page = show(two)
    assert [column(page, "overview", k) for k in (1, 3, 4)] == [
        ["a", "b"],
        ["50", "30"],
        ["100", "60"],
    ]
    for _ in range(2):
        page.click("#overview th:nth-child(4) button")
    assert column(page, "overview", 1) == ["b", "a"]
    page.click("#overview tbody td")
    assert page.text("h1") == "b"
    page.choose("#by", "hour")
    assert column(page, "overview", 1) == ["2025-05-16T12:00Z", "2025-05-16T13:00Z"]


def test_on_a_phone_the_player_stays_and_the_timeline_is_pinched(show, two):
    page = show(two, PHONE)
    assert page.value("document.documentElement.scrollWidth") <= PHONE[0]
    controls = "#set-controller", "#undo", "#save", "#next", "#audio"
    before = [*map(page.box, controls)]
    click_timeline(page, "pilot1", 3)
    page.click("#set-controller")
    page.value("scrollTo(0, 1e5)")
    assert [*map(page.box, controls)] == before and before[-1]["bottom"] <= PHONE[1]
    x, y = page.place("#timeline", 220, 30)
    apart = ([(x + way * step, y) for step in (20, 40, 60, 80)] for way in (-1, 1))
    page.drag(*apart, kind="touch")
    assert page.value("span()") == pytest.approx(200 / 4, 0.05)
