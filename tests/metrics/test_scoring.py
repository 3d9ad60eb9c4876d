"""DER against md-eval, role errors against a count of frames, and the tables."""

import re
import runpy

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

import spkseg
from spkseg.io.labels.rttm import write_rttm
from spkseg.metrics.assignment import best_assignment
from spkseg.turns import ROLES, Span
from support import forked, run, shared, tool

MD_EVAL_ROWS = ("SCORED SPEAKER", "MISSED SPEAKER", "FALARM SPEAKER", "SPEAKER ERROR")


def md_eval(reference, system, uem, collar, skip_overlap):
    files = "-r", reference, "-s", system, "-u", uem
    text = run(tool("md-eval.pl"), "-c", collar, *["-1"] * skip_overlap, *files).stdout
    return [float(re.findall(rf"{row} TIME = *([\d.]+)", text)[-1]) for row in MD_EVAL_ROWS]


def assert_as_md_eval(*files, collar, skip_overlap):
    ours = spkseg.score(*files, collar=collar, skip_overlap=skip_overlap).total
    assert list(ours) == pytest.approx(md_eval(*files, collar, skip_overlap), abs=0.0051)


def random_spans(random, recordings, labels, count):
    """They overlap freely, but no speaker with themselves: md-eval refuses that."""
    return [
        Span(recording, start, end, label)
        for recording in recordings
        for label in labels
        for start, end in np.sort(random.choice(60_000, 2 * count, False)).reshape(-1, 2) / 1000
        if random.random() < 0.6
    ]


def written(folder, **files):
    for name, spans in files.items():
        write_rttm(folder / f"{name}.rttm", spans)
    return [folder / f"{name}.rttm" for name in files]


@pytest.mark.parametrize("case", [1, 2, 3, 4, 6])
@pytest.mark.parametrize(("collar", "skip_overlap"), [(0, True), (0, False), (0.25, False)])
def test_der_of_the_nist_cases(case, collar, skip_overlap):
    files = [shared(f"formats/md-eval/sd_test{case}.{e}") for e in ("ref.rttm", "sys.rttm", "uem")]
    assert_as_md_eval(*files, collar=collar, skip_overlap=skip_overlap)


@pytest.mark.parametrize("seed", range(24))
def test_der_of_random_cases(tmp_path, seed):
    random = np.random.default_rng(seed)
    reference = random_spans(random, "xyz", "abcde"[: random.integers(1, 6)], 12)
    system = random_spans(random, "xy", "ABCDEFG"[: random.integers(1, 8)], 8)
    (tmp_path / "uem").write_text("x 1 0 60\ny 1 3.5 20\ny 1 31 70\nz 1 10 50\n")
    files = *written(tmp_path, reference=reference, system=system), tmp_path / "uem"
    assert_as_md_eval(*files, collar=(0, 0.1, 0.25)[seed % 3], skip_overlap=bool(seed % 2))


def test_published_figures():
    vbx = [shared(f"formats/vbx/{kind}_ES2005a.rttm") for kind in ("example", "exp")]
    assert spkseg.score(*vbx, skip_overlap=True).der == pytest.approx(0.0706, abs=1e-4)
    spyder = [shared(f"formats/spyder/{name}.rttm") for name in ("ref", "hyp")]
    assert spkseg.score(*spyder, collar=0).der == pytest.approx(0.2639, abs=1e-4)
    assert spkseg.score(*spyder, collar=0.2).der == pytest.approx(0.2426, abs=1e-4)


def test_the_assignment_gains_as_much_as_scipy():
    random = np.random.default_rng(0)
    for trial in range(300):
        shape = random.integers(1, 12, 2)
        gain = random.integers(0, 4, shape) * (random.random(shape) if trial % 2 else 1)
        rows, columns = best_assignment(gain)
        assert len(set(rows)) == len(set(columns)) == min(shape)
        best = gain[linear_sum_assignment(gain, maximize=True)].sum()
        assert gain[rows, columns].sum() == pytest.approx(best)


@pytest.mark.parametrize("seed", range(10))
def test_role_errors_equal_a_count_of_frames(tmp_path, seed):
    count = runpy.run_path(str(shared("../tools/score_roles.py")))["score"]
    random = np.random.default_rng(seed)
    times = (np.cumsum(random.uniform(0.3, 2, 200)).reshape(-1, 2) + 1).round(2)
    roles = random.choice([*ROLES, "unknown", "mixed"], 100, p=[0.45, 0.45, 0.05, 0.05])
    table = pd.DataFrame({"start": times[:, 0], "end": times[:, 1], "role": roles})
    table.to_csv(tmp_path / "x.tsv", sep="\t", index=False)
    moved = np.sort(times + random.normal(0, 0.3, times.shape)).round(2)
    said = [Span("x", start, end, random.choice(ROLES)) for start, end in moved]
    (system,) = written(tmp_path, system=said)
    wanted = count(tmp_path / "x.tsv", system)
    forked("spkseg", "score", tmp_path / "x.tsv", system, "--out", tmp_path)
    total = pd.read_csv(tmp_path / "roles.csv").iloc[-1]
    assert (total.errors, total.transmissions) == (wanted.errors, wanted.scored)
    assert total["false_alarm_%"] == pytest.approx(100 * wanted.false_alarm, abs=0.006)


def test_the_tables_of_a_case_worked_by_hand(tmp_path):
    name = "=<b>|"
    truth = [(0, 4, "Controller"), (5, 6, "pilot1"), (7, 7.5, "pilot2"), (8, 10, "controller")]
    said = [(0, 4, "controller"), (5, 6, "controller"), (8, 10, "pilot"), (12, 13.5, "pilot")]
    reference, system = ([Span(name, *row) for row in rows] for rows in (truth, said))
    files = written(tmp_path, reference=reference, system=system)
    printed = forked("spkseg", "score", *files, "--collar", 0, "--out", tmp_path).stdout

    def rows(table):
        return (tmp_path / f"{table}.csv").read_text().splitlines()[1:]

    assert rows("roles") == [f"{key},4,1,1,1,3,75.0,20.0" for key in (f"'{name}", "(total)")]
    assert rows("roles_by_duration") == [
        "0-1 s,1,0,0,1,1,100.0",
        "1-2 s,1,0,1,0,1,100.0",
        "2-3 s,1,1,0,0,1,100.0",
        "3-4 s,0,0,0,0,0,",
        "over 4 s,1,0,0,0,0,0.0",
        "(total),4,1,1,1,3,75.0",
    ]
    assert rows("der")[-1] == "(total),7.5,6.67,20.0,40.0,66.67"
    assert printed.split()[-6:] == ["(total)", "7.50", "6.67", "20.00", "40.00", "66.67"]
    assert "Collar 0 s on each side; overlap is scored; whole recordings" in printed
    assert "| =&#60;b&#62;&#124; | 7.50 " in (tmp_path / "der.md").read_text()


def test_each_kind_of_role_error_has_its_own_column(tmp_path):
    reference = [Span("x", n, n + 1, "controller" if n < 3 else "pilot") for n in range(6)]
    system = [Span("x", 0, 3, "pilot"), Span("x", 3, 5, "controller")]
    files = written(tmp_path, reference=reference, system=system)
    forked("spkseg", "score", *files, "--out", tmp_path)
    total = pd.read_csv(tmp_path / "roles.csv").iloc[-1]
    assert (total.controller_as_pilot, total.pilot_as_controller, total.missed_or_split) == (
        3,
        2,
        1,
    )


def test_what_is_and_is_not_scored(tmp_path):
    truth = [("x", 0, 4, "pilot"), ("x", 5, 7, "unknown"), ("x", 20, 30, "controller")]
    said = [
        ("x", 0, 4, "pilot"),
        ("x", 5, 7, "pilot"),
        ("x", 8, 9, "pilot"),
        ("quiet", 0, 3, "pilot"),
    ]
    files = written(tmp_path, reference=truth, system=said)
    with files[0].open("a") as file:
        file.write("noscore x 1 8 1 <NA> <NA> <NA> <NA>\n")
    (tmp_path / "uem").write_text("x 1 0 10\nquiet 1 0 10\n")
    scores = spkseg.score(*files, tmp_path / "uem", collar=0)
    assert scores.times == {"quiet": (0, 0, 3, 0), "x": (4, 0, 0, 0)}
    assert [verdict.span for verdict in scores.verdicts] == truth[:1]


def test_a_long_table_is_printed_short_with_its_total_and_saved_whole(tmp_path):
    (path,) = written(tmp_path, x=[Span(f"r{n:03d}", 0, 2, "a") for n in range(100)])
    lines = forked("spkseg", "score", path, path, "--out", tmp_path).stdout.splitlines()
    assert len(lines) < 70
    assert lines[-1].split()[:2] == ["(total)", "150.00"]
    assert len(pd.read_csv(tmp_path / "der.csv")) == 101


def test_a_system_that_says_nothing_misses_everything(tmp_path):
    scores = spkseg.score(*written(tmp_path, reference=[Span("x", 0, 2, "pilot")], system=[]))
    assert (scores.der, scores.role_errors) == (1, 1)


def test_files_about_different_recordings_are_refused(tmp_path):
    files = written(tmp_path, reference=[Span("x", 0, 2, "a")], system=[Span("y", 0, 2, "a")])
    assert "no recording in common" in forked("spkseg", "score", *files, status=1).stderr


def test_a_table_is_not_saved_over_the_reference(tmp_path):
    reference, text = tmp_path / "roles.csv", "start,end,role\n0,2,pilot\n"
    reference.write_text(text)
    (system,) = written(tmp_path, system=[Span("x", 0, 2, "pilot")])
    done = forked("spkseg", "score", reference, system, "--out", tmp_path, status=1)
    assert "would be lost" in done.stderr
    assert reference.read_text() == text
