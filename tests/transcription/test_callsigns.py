"""From text to callsigns, to threads, and what Whisper's text must pass."""

import numpy as np
import pytest

from spkseg.io.audio.source import AudioSource
from spkseg.io.kaldi.datadir import DataDir
from spkseg.pipeline.runs.transcript import thread_turns
from spkseg.transcription.callsigns import Callsign, Spotter
from spkseg.transcription.screening import screened
from spkseg.transcription.telephony import TELEPHONY
from spkseg.transcription.whisper import RATE, Heard, pieces_of
from spkseg.turns import Turn

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "niner"]


def threaded(rows, listed=(), telephony=None):
    """Rows of speaker, text and perhaps confidence. A call comes after a pause, a reply at once."""
    turns, time = [], 0
    for speaker, _, *confidence in rows:
        time += 20 if speaker[0] == "c" else 0.5
        role = "controller" if speaker[0] == "c" else "pilot"
        turns.append(Turn("a", time, time := time + 3, role, speaker, (*confidence, 0.999)[0]))
    data, texts = DataDir({"a": AudioSource("a.wav")}), [[row[1]] for row in rows]
    return thread_turns(
        data, turns, texts, Spotter(telephony or {}), {*map(Callsign.parse, listed)}
    )


def callsigns(rows, **options):
    return [turn.callsign for turn in threaded(rows, **options)]


@pytest.mark.parametrize(
    ("text", "callsign"),
    [
        ("united twelve thirty four heavy", "UAL1234"),
        ("UNITED ONE TWO THREE FOUR CLEARED TO LAND RUNWAY TWO SEVEN", "UAL1234"),
        ("november one two three alpha bravo", "N123AB"),
        ("N123AB, squawk 4321", "N123AB"),
        ("Cessna 172SP, hold short", "N172SP"),
        ("UAL1234 descend and maintain 5,000", "UAL1234"),
        ("Turn left heading 270, Delta 15-13.", "DAL1513"),
        ("Jet Blue 9.20, contact departure 133.0", "JBU920"),
        ("speedbird triple seven", "BAW777"),
        ("american eleven hundred climb flight level three five zero", "AAL1100"),
        ("air france three thirty two", "AFR332"),
        ("southwest twenty one oh four", "SWA2104"),
        ("lufthansa four alpha x-ray wind two five zero at eight", "DLH4AX"),
        ("Skywest 37, 39, taxi via alpha", "SKW3739"),
        ("Brickyards 5695 two two right cleared for takeoff", "RPA5695"),
        ("delta four twenty turn right heading zero niner zero", "DAL420"),
        ("golf alpha bravo charlie delta report downwind", "GABCD"),
        ("turn left heading two seven zero", ""),
        ("climb and maintain one zero thousand, 250 knots", ""),
        ("runway 22 left, cleared to land, wind 210 at 10", ""),
        ("contact tower one one eight point three", ""),
        ("Contact ground 121.9, altimeter 2992.", ""),
        ("taxi via alpha bravo charlie delta echo", ""),
        ("descend to four thousand five hundred", ""),
        ("following a 737 on a five mile final", ""),
        ("", ""),
    ],
)
def test_one_call_gives_its_callsign(text, callsign):
    assert callsigns([("c1", text)]) == [callsign]


@pytest.mark.parametrize("seed", range(20))
def test_any_flight_is_read_back_from_its_spoken_and_written_forms(seed):
    random = np.random.default_rng(seed)
    name, number = random.choice(sorted(TELEPHONY)), str(random.integers(1, 9999))
    spoken = " ".join(DIGITS[int(digit)] for digit in number)
    for text in (f"{name} {spoken}", f"{name.title()} {number},", f"{TELEPHONY[name]}{number}"):
        assert callsigns([("c1", f"{text} say intentions")]) == [TELEPHONY[name] + number]


def test_a_registration_is_known_by_its_end_and_users_add_operators():
    rows = [
        ("c1", "november one two three alpha bravo squawk four four one one"),
        ("c1", "three alpha bravo radar contact"),
        ("c1", "puffin air nine eight seven go ahead"),
    ]
    assert callsigns(rows, telephony={"puffin air": "PFN"}) == ["N123AB", "N123AB", "PFN987"]


TRAFFIC = [
    ("c1", "United 1234, cleared to land"),
    ("p1", "clear the land"),
    ("c1", "Delta 567, line up and wait"),
    ("p2", "line up and wait, Delta 567"),
    ("c1", "turn right at the end"),
    ("p1", "right at the end"),
    ("c1", "United 1284, contact ground"),
    ("p1", "ground, 1234"),
    ("c1", "Delta 567, cleared for takeoff"),
    ("p3", "cleared for takeoff, 567"),
    ("c1", "go ahead"),
    ("p4", "say again"),
]


def test_exchanges_voices_and_near_misses_carry_a_callsign_and_correct_the_speakers():
    said = threaded(TRAFFIC)
    expected = ["UAL1234", "DAL567", "UAL1234", "UAL1234", "DAL567", ""]
    assert [turn.callsign for turn in said] == [name for name in expected for _ in range(2)]
    assert [turn.speaker for turn in said[1::2]] == ["p1", "p2", "p1", "p1", "p2", "p4"]


def test_a_list_mends_a_number_and_adds_no_flight_that_was_not_heard():
    rows = [("c1", "and 1284, cleared to land"), ("p1", "roger"), ("c1", "go ahead")]
    assert callsigns(rows, listed=["UAL1234", "DAL567"]) == ["UAL1234", "UAL1234", ""]


def test_words_change_only_a_doubtful_role():
    text = "we'll turn left heading 270, United 1234"
    doubtful, sure = threaded([("c1", text, 0.7), ("c1", text, 0.9999)])
    assert (doubtful.role, doubtful.speaker, sure.role) == ("pilot", "pilot1", "controller")


def test_blocks_of_a_long_recording_join_up():
    numbers = [1011 + 37 * k for k in range(230)]
    rows = [row for n in numbers for row in (("c1", f"United {n}, go"), (f"p{n}", f"United {n}"))]
    assert callsigns(rows) == [f"UAL{number}" for number in numbers for _ in range(2)]


@pytest.mark.parametrize(
    ("text", "score", "no_speech", "seconds", "kept"),
    [
        (" Niner niner niner, roger.", -0.9, 0.1, 2, "Niner niner niner, roger."),
        ("Hold short, " * 9, -0.2, 0.1, 3, "Hold short,"),
        ("Thank you.", -0.1, 0.0, 3, None),
        ("Thanks for watching!", -0.1, 0.0, 3, None),
        ("[MUSIC]", -0.1, 0.0, 3, None),
        ("Here you go.", -1.0, 0.1, 0.6, None),
        ("Roger.", -0.3, 0.1, 0.6, "Roger."),
        ("I got a small", -2.0, 0.1, 3, None),
        ("Cleared to land.", -0.5, 0.8, 3, None),
    ],
)
def test_invented_text_is_kept_out(text, score, no_speech, seconds, kept):
    assert screened(Heard([text], score, no_speech), seconds) == [kept] * bool(kept)


def test_a_long_turn_is_cut_in_its_pause():
    samples = np.random.default_rng(0).normal(size=40 * RATE)
    samples[20 * RATE : 21 * RATE] = 0
    first, second = pieces_of(samples)
    assert 20 < len(first) / RATE < 21 and np.array_equal(np.r_[first, second], samples)
