import random
import unicodedata
from contextlib import suppress

import pytest

from spkseg import SpksegError, Turn
from spkseg.io.labels.reading import file_stem, read_labels
from spkseg.io.labels.rttm import read_uem
from spkseg.io.labels.table import write_audacity
from spkseg.io.labels.textgrid import write_textgrid
from spkseg.io.labels.turn_table import as_cell, read_turns, write_turns
from spkseg.turns import Span
from support import shared

SPANS = [Span("tower", 1.5, 4.25, "controller"), Span("tower", 65.0, 67.5, "pilot")]
SHORT_GRID = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n70\n<exists>\n2\n'
    '"TextTier"\n"clicks"\n0\n70\n1\n2e-1\n"key"\n'
    '"IntervalTier"\n"who"\n0\n70\n3\n1.5\n4.25\n"Controller"\n4.25\n65\n""\n65\n67.5\n"pilot"\n'
)
FORMS = {
    "plain.csv": "start,end,label\n1.5,4.25,controller\n65,67.5,pilot\n",
    "no header.csv": "1.5,4.25,controller\n65,67.5,pilot",
    "excel.csv": '\ufeff"Start";"End";"Role"\r\n1,5;4,25;CONTROLLER\r\n;;\r\n65;67,5;Pilot\r\n',
    "titled.csv": "Tower, 3 May,,\n,,\nRole, Start time (s), End time (s),\n"
    "pilot, 65, 67.5,\ncontroller, 1.5, 4.25,\n",
    "dated title.csv": "2024-05-03 tower\nstart,end,label\n1.5,4.25,controller\n65,67.5,pilot\n",
    "notes.csv": 'start,end,role,note\n1.5,4.25,controller,"two\nlines"\n65,67.5,pilot,\n',
    "empty columns.csv": ";;start;end;label\n;;1.5;4.25;controller\n;;65;67.5;pilot\n",
    "clock.tsv": "# made\n;; by hand\nbegin\tstop\tlabel\n0:01.5\t0:04.25\tcontroller\n"
    "0:01:05\t1:07.5\tpilot\n",
    "durations.csv": "file,onset,duration,speaker\ntower.mp3,1.5,2.75,controller\n"
    "C:\\audio\\tower.mp3,65,2.5,pilot\n",
    "recording first.csv": "tower,1.5,4.25,controller\ntower,65,67.5,pilot\n",
    "twice.csv": "start,end,label\n1.5,4.25,controller\n" * 2 + "65,67.5,pilot\n9,9,pilot\n",
    "audacity.txt": "1.500000\t4.250000\tcontroller\n\\\t300.0\t3000.0\n"
    '65.000000\t67.500000\tpilot\n80.000000\t80.000000\t5" point\n',
    "german audacity.txt": "1,500000\t4,250000\tcontroller\n65,000000\t67,500000\tpilot\n",
    "typed.txt": "1.5  4.25 controller\n  65 67.5 pilot \n",
    "rttm": "SPEAKER tower 1 65 2.5 <NA> <NA> Pilot <NA>\n"
    "SPEAKER tower 1 1.5 2.75 <NA> <NA> controller <NA> <NA>\n",
    "short.TEXTGRID": SHORT_GRID,
}


def read(tmp_path, name, text, recordings=("tower",), encoding="utf-8", **keywords):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return read_labels(tmp_path / name, recordings, **keywords)


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_spans(tmp_path, name):
    assert read(tmp_path, name, FORMS[name]) == SPANS


@pytest.mark.parametrize("name", ["short.TEXTGRID", "clock.tsv"])
@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-16-le"])
def test_utf16(tmp_path, name, encoding):
    assert read(tmp_path, name, "\ufeff" + FORMS[name], encoding=encoding) == SPANS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,end,label\n1,2,pilot\n3,x,pilot\n", ":3: end 'x' is not a number"),
        ("start,end,label\n#REF!,2,pilot\n", ":2: start '#REF!' is not a number"),
        ("1\t2\tpilot\n#N/A\t4\tpilot\n", ":2: start '#N/A' is not a number"),
        ("1,x,pilot\n3,4,pilot\n", ":1: expected the columns"),
        ("start,end,label\n5,2,pilot\n", ":2: the turn ends at 2 s, before"),
        ("start,end,label\n-1,2,pilot\n", ":2: start -1 is not between"),
        ("start,end,label\n1,5,2,5,pilot\n", ":2: expected 3 columns, found 5"),
        ("start;end;label\n1.5;1,234;pilot\n", ":2: end '1,234' is not a number"),
        ("start (ms),end (ms),label\n1500,2500,pilot\n", ":1: .* in seconds"),
        ("from,to,label\n1,2,pilot\n", ":1: .* start, end"),
        ("start,begin,end,label\n1,1,2,pilot\n", ":1: two columns"),
        ("start,end,text\n1,2,hello\n", ":1: no column is named label"),
        ('start,end,label\n1,2,"pilot\n3,4,pilot\n', ":2: .*quotation mark"),
        ("recording,start,end,label\n,1,2,pilot\n", ":2: the recording is missing"),
        ("recording,start,end,label\ntwoer,1,2,pilot\n", ":2: unknown recording 'twoer'"),
        ("\nSPEAKER twoer 1 0 1 <NA> <NA> pilot <NA>\n", ":2: unknown recording 'twoer'"),
        (SHORT_GRID[:-10], ": not a whole TextGrid"),
        (SHORT_GRID.partition('"IntervalTier"')[0], ": not a whole TextGrid"),
        ("start (µs),end (µs),label\n15,25,pilot\n", ":1: .* in seconds"),
        ("start_100_s,end_100_s,label\n15,25,pilot\n", ":1: .* in seconds"),
        ("start,end,label\n10,2.5,pilot\n", ":2: the turn ends at 2.5 s, before"),
        ("start,duration,label\n1,3,a\n4,7,b\n8,9,a\n10,14,b\n", ":5: .* end time where the dur"),
        ("hello\n", ":1: not RTTM"),
        (FORMS["rttm"] + "SPEKER tower 1 7 1 <NA> <NA> pilot <NA>\n", ":3: 'SPEKER' is not"),
    ],
)
def test_bad_files_are_refused_with_the_line(tmp_path, text, message):
    with pytest.raises(SpksegError, match=f"labels.csv{message}"):
        read(tmp_path, "labels.csv", text)


def test_clock_times_and_lone_quotation_marks(tmp_path):
    text = '2:03:04.5\t123:05\t"Ann\n2:10:00\t2:10:01\tBo\n'
    wanted = [Span("tower", 7384.5, 7385, '"Ann'), Span("tower", 7800, 7801, "Bo")]
    assert read(tmp_path, "a.txt", text) == wanted


def test_a_label_column_beside_speakers_counts_only_for_its_role(tmp_path):
    text = "start,end,speaker,label\n1,2,Ann,{}\n3,4,Bo,mixed\n"
    for cell, label in (("good day", "Ann"), ("", "Ann"), ("Pilot.", "pilot_Ann")):
        assert [s.label for s in read(tmp_path, "a.csv", text.format(cell))] == [label, "mixed"]


def test_a_uem_region_must_end_after_its_start(tmp_path):
    (tmp_path / "uem").write_text("a 1 0 9\na 1 20 5\n")
    with pytest.raises(SpksegError, match="uem:2: the region ends at 5, before"):
        read_uem(tmp_path / "uem")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", '"a"', "'a"])
def test_a_spreadsheet_takes_no_name_for_a_formula(text):
    assert as_cell(text) == f"'{text}"


def test_role_and_speaker_columns_make_one_label(tmp_path):
    pairs = [
        "Pilot,Pilot 3",
        "pilot,DAL5",
        "pilot,controller1",
        "speaker,speaker2",
        "Mixed,x",
        ",",
        ",Pilot bo",
    ]
    rows = "".join(f"{n},{n + 1},{pair}\n" for n, pair in enumerate(pairs))
    labels = [span.label for span in read(tmp_path, "a.csv", "start,end,role,speaker\n" + rows)]
    assert labels == ["pilot_3", "pilot_DAL5", "pilot", "speaker2", "mixed", "unknown", "pilot_bo"]


ROW_FORMS = ["{0},{0}.5,{1}\n", "SPEAKER tower 1 {0} 0.5 <NA> <NA> {1} <NA>\n"]


def labels_read(tmp_path, labels, form="{0}\t{0}.5\t{1}\n"):
    text = "".join(form.format(n, label) for n, label in enumerate(labels))
    return [span.label for span in read(tmp_path, "a.txt", text)]


@pytest.mark.parametrize("form", ROW_FORMS)
@pytest.mark.parametrize("typed", ["ATC", "ATCO", "piolt", "pilott", "pilot/controller", "Tower"])
def test_a_label_with_no_clear_role_among_roles_is_refused(tmp_path, form, typed):
    with pytest.raises(SpksegError, match=f"a.txt:3: '{typed}' at 2 s"):
        labels_read(tmp_path, ["pilot", "unknown", typed, "controller"], form)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["pilot.", "Pilot,", "pilot:", "pilot?", "pilot (?)", "'pilot'", "“Pilot”"], "pilot"),
        (['"controller"', "[Controller]", "controller;", "*controller*"], "controller"),
        (["Unknown.", "?", "-", "(unknown)"], "unknown"),
        (["pilot2", "pilot2", "Pilot 2", "pilot-2."], "pilot2"),
        (["Tower", "tower", "Tower", "TOWER", "Tower."], "Tower"),
        (["Zo\u00eb", "Zoe\u0308", "Zoe\u0308"], "Zo\u00eb"),
    ],
)
def test_one_label_typed_in_many_ways(tmp_path, typed, meant):
    assert labels_read(tmp_path, typed) == [meant] * len(typed)


@pytest.mark.parametrize(
    "labels",
    [
        ["pilot", "pilotB", "pilot_b2", "speaker_ATIS", "mixed"],
        ["1_12", "11_2", "Max", "Sumner", "all", "Total_123"],
    ],
)
def test_labels_that_differ_stay_apart(tmp_path, labels):
    assert labels_read(tmp_path, labels) == labels


def test_rttm_speakers_that_only_md_eval_would_keep_apart_are_refused(tmp_path):
    with pytest.raises(SpksegError, match=r"a.txt:3: 'ann.' at 2 s is nearly 'Ann' on line 1"):
        labels_read(tmp_path, ["Ann", "Bo", "ann."], ROW_FORMS[1])


TURN_ROWS = ["1,3,Ann", "4,5,Bo", "6,9,Ann", "10,11,Bo"]


@pytest.mark.parametrize("place", [0, 2, 4])
@pytest.mark.parametrize(
    "label", ["Total", "TOTALS:", "Sum", "Average", "Grand total", "Subtotal", "Ann Total", "Mean"]
)
def test_a_summary_row_is_refused_wherever_it_is(tmp_path, label, place):
    rows = [*TURN_ROWS[:place], f"5.25,7,{label}", *TURN_ROWS[place:]]
    with pytest.raises(SpksegError, match=f"a.csv:{place + 1}: .* a summary"):
        read(tmp_path, "a.csv", "\n".join(rows))


@pytest.mark.parametrize("row", ["0,11,Yhteensä", "1,11,", "0,7,Talk time", "21,28,Σ"])
def test_a_closing_summary_is_known_by_its_times(tmp_path, row):
    with pytest.raises(SpksegError, match=r"a.csv:5: .* a summary"):
        read(tmp_path, "a.csv", "\n".join([*TURN_ROWS, row]))


@pytest.mark.parametrize("rows", [["0,12,Cy", *TURN_ROWS], [*TURN_ROWS, "12,19,Cy"]])
def test_a_long_turn_is_no_summary(tmp_path, rows):
    assert len(read(tmp_path, "a.csv", "\n".join(rows))) == 5


@pytest.mark.parametrize("held", ["NFC", "NFD"])
@pytest.mark.parametrize(
    "typed", ["Z\u00fcrich", "Zu\u0308rich", "z\u00fcrich", "Zu\u0308rich.wav"]
)
def test_a_recording_is_found_however_its_name_is_typed(tmp_path, held, typed):
    name = unicodedata.normalize(held, "Zürich")
    (tmp_path / "folder").mkdir()
    read(tmp_path, f"folder/{typed}.txt", "1\t2\tpilot\n")
    wanted = [Span(name, 1, 2, "pilot")]
    assert read_labels(tmp_path / "folder", [name, "Bern"]) == wanted
    assert read(tmp_path, "a.csv", f"{typed},1,2,pilot\n", [name, "Bern"]) == wanted


def test_other_recordings_are_dropped_only_if_no_name_can_be_wrong(tmp_path):
    text = "tower,1,2,a\ntower,5,6,b\n{},3,4,a\n"
    assert len(read(tmp_path, "a.csv", text.format("ground"))) == 2
    assert len(read(tmp_path, "a.csv", text.format("tower2"))) == 2
    assert len(read(tmp_path, "a.csv", text.format("towers").replace("3,4", "1,4"))) == 2
    with pytest.raises(SpksegError, match=":3: unknown recording 'ground'; 'gnd' has no labels"):
        read(tmp_path, "a.csv", text.format("ground"), ["tower", "gnd"])
    for others in ("drop", "keep"):
        with pytest.raises(SpksegError, match=":3: unknown recording 'twoer'; did you mean"):
            read(tmp_path, "a.csv", text.format("twoer"), others=others)


def test_our_turn_table(tmp_path):
    write_turns(tmp_path / "turns.tsv", [Turn("=1+1", 1, 2, "pilot", "pilot2", 0.5)])
    assert read_labels(tmp_path / "turns.tsv") == [Span("=1+1", 1, 2, "pilot2")]


def test_our_turn_table_as_a_spreadsheet_saves_it(tmp_path):
    path, turn = tmp_path / "turns.tsv", Turn('"a', 1, 2, "pilot", "=Ann_Lee", 0.5)
    write_turns(path, [turn])
    assert read_turns(path) == [turn]
    text = 'End\tNote\tStart\t"Role"\tSpeaker\tRecording\tConfidence\n'
    text += """2\tok\t1\t"Pilot."\t=Ann Lee\t"'""a"\t0.5\n"""
    for saved in (text, text.replace("ok", "")):
        path.write_text(saved)
        assert read_turns(path) == [turn]
    path.write_text(text.replace("Pilot.", "piolt"))
    with pytest.raises(SpksegError, match=":2: the role must be"):
        read_turns(path)


def test_a_folder_is_matched_to_recordings_by_name(tmp_path, caplog):
    names = {"my tower.txt": "my_tower", "a/x.csv": "a_x", "b/x.csv": "b_x", "y.wav.txt": "y"}
    names[file_stem(".up/50%") + ".txt"] = ".up/50%"
    for name in [*names, "stranger.txt"]:
        write_audacity(tmp_path / name, SPANS[:1])
    (tmp_path / "README.txt").write_text("About these labels\n")
    found = read_labels(tmp_path, list(names.values()))
    assert [span.recording for span in found] == sorted(names.values())
    assert "README.txt:1: not RTTM" in caplog.text
    assert len(read_labels(tmp_path, list(names.values()), others="keep")) == len(names) + 1
    with pytest.raises(SpksegError, match="unknown recording 'stranger'"):
        read_labels(tmp_path, list(names.values()), others="refuse")
    write_audacity(tmp_path / "y.csv", SPANS)
    with pytest.raises(SpksegError, match="both label 'y'"):
        read_labels(tmp_path, ["y", "my_tower", "a_x", "b_x"])


def test_the_radio_labels():
    feeds = ("bos", "jfk_2017", "ord_app", "sfo_twr")
    spans = [span for feed in feeds for span in read_labels(shared(f"radio/{feed}.tsv"))]
    assert sum(span.label in ("controller", "pilot") for span in spans) == 856
    assert {span.label for span in spans} == {"controller", "pilot", "unknown", "mixed"}


def praat_grid(tiers):
    call = pytest.importorskip("parselmouth").praat.call
    grid = call("Create TextGrid", 0, 70, " ".join(tiers), "")
    for number, intervals in enumerate(tiers.values(), 1):
        for start, end, text in intervals:
            call(grid, "Insert boundary", number, start)
            call(grid, "Insert boundary", number, end)
            call(
                grid,
                "Set interval text",
                number,
                call(grid, "Get interval at time", number, start),
                text,
            )
    return grid


@pytest.mark.parametrize("form", ["TEXT", "SHORT_TEXT"])
@pytest.mark.parametrize(
    ("tiers", "labels"),
    [
        ({"Mary": [(1, 2, 'Zoë "Č"')], "bell": []}, ['Zoë_"Č"']),
        ({"Ann": [(1, 2, "good\nday")], "Bo": [(3, 4, "xmin = 5")]}, ["Ann", "Bo"]),
        ({"Controller": [(1, 2, "cleared")], "Pilot": []}, ["controller"]),
        ({"words": [(1, 2, "cleared")], "who": [(1, 2, "Pilot2")]}, ["pilot2"]),
        ({"role": [(1, 2, "pilot")], "speaker": [(1, 2, "DAL5")]}, ["pilot_DAL5"]),
    ],
)
def test_textgrids_that_praat_saves(tmp_path, form, tiers, labels):
    praat_grid(tiers).save(str(tmp_path / "a.TextGrid"), form)
    spans = read_labels(tmp_path / "a.TextGrid")
    assert [span.label for span in spans] == labels
    assert spans[0][:3] == ("a", 1, 2)


def test_a_speaker_interval_without_a_role_interval_is_refused(tmp_path):
    grid = praat_grid({"role": [(1, 2, "pilot")], "speaker": [(1, 3, "DAL5")]})
    grid.save(str(tmp_path / "a.TextGrid"))
    with pytest.raises(SpksegError, match="TextGrid: 'DAL5' at 1 s has no interval"):
        read_labels(tmp_path / "a.TextGrid")


def test_praat_reads_our_textgrid_with_overlap(tmp_path):
    parselmouth = pytest.importorskip("parselmouth")
    spans = [Span("a", 0, 3, 'é"x'), Span("a", 2, 4, "bo"), Span("a", 3, 5, "cy")]
    write_textgrid(tmp_path / "a.TextGrid", spans, 9.5)
    grid = parselmouth.read(str(tmp_path / "a.TextGrid"))
    assert grid.xmax == 9.5
    for tier, time, label in [(1, 1, 'é"x'), (2, 2.5, "bo"), (1, 4, "cy"), (1, 6, "")]:
        interval = parselmouth.praat.call(grid, "Get interval at time", tier, time)
        assert parselmouth.praat.call(grid, "Get label of interval", tier, interval) == label
    assert read_labels(tmp_path / "a.TextGrid") == spans


def test_a_textgrid_that_is_cut_short_never_loses_turns_quietly(tmp_path):
    write_textgrid(tmp_path / "a.TextGrid", [*SPANS, Span("tower", 2, 3, "pilot")], 70)
    long = (tmp_path / "a.TextGrid").read_text()
    for text in (long, SHORT_GRID):
        whole = read(tmp_path, "a.TextGrid", text.rstrip())
        for size in range(len(text)):
            with suppress(SpksegError):
                assert read(tmp_path, "a.TextGrid", text[:size]) == whole
    with pytest.raises(SpksegError, match="times before 0 s"):
        read(tmp_path, "a.TextGrid", long.replace("xmin = 1.5", "xmin = -1.5"))


def test_damaged_files_give_sound_spans_or_a_message(tmp_path):
    rng = random.Random(0)
    for name, text in list(FORMS.items()) * 60:
        damaged = bytearray(text.encode())
        for _ in range(rng.randint(1, 4)):
            place = rng.randrange(len(damaged))
            damaged[place : place + rng.randint(0, 3)] = rng.choice(
                b'\0\xff\n\r\t",;:.-e9 []<!'
            ).to_bytes()
        (tmp_path / name).write_bytes(damaged)
        with suppress(SpksegError):
            for span in read_labels(tmp_path / name):
                assert 0 <= span.start < span.end
                assert span.label.split() == [span.label]
