"""References whose times are not seconds from the start of the recording."""

import numpy as np
import pytest

import spkseg
from spkseg import SpksegError
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.rttm import write_rttm
from spkseg.io.labels.times import require_within
from spkseg.turns import ROLES, Span
from support import DEMO, forked, results

# The factor and the offset: samples, ms, centiseconds, video frames, minutes, days, clock times.
OTHER_TIMES = [(8000, 0), (1000, 0), (100, 0), (25, 0), (1 / 60, 0), (1 / 1440, 0)]
OTHER_TIMES += [(1, 50), (1, 1800), (1, 14 * 3600)]


def dialog(seed, turns=12, factor=1, offset=0):
    steps = np.random.default_rng(seed).uniform([0.2, 1], [2, 6], (turns, 2))
    times = factor * np.cumsum(steps).round(2).reshape(-1, 2) + offset
    return [Span("x", start, end, ROLES[n % 2]) for n, (start, end) in enumerate(times)]


def table(path, spans):
    path.write_text("".join(f"{r},{a:.6f},{b:.6f},{label}\n" for r, a, b, label in spans))
    return path


def score(folder, reference, system, uem=None):
    write_rttm(folder / "system.rttm", system)
    if uem:
        (folder / "uem").write_text(uem)
    files = table(folder / "ref.csv", reference), folder / "system.rttm"
    return spkseg.score(*files, uem and folder / "uem")


@pytest.mark.parametrize(("factor", "offset"), OTHER_TIMES)
def test_other_times_are_refused_with_or_without_a_duration(tmp_path, factor, offset):
    for seed in range(10):
        right, wrong = dialog(seed), dialog(seed, 12, factor, offset)
        with pytest.raises(SpksegError, match=r"ref.csv: the turns of 'x' .* must be in seconds"):
            score(tmp_path, wrong, right)
        with pytest.raises(SpksegError, match="must be in seconds"):
            require_within(tmp_path, wrong, {"x": right[-1].end + 1})


@pytest.mark.parametrize(("factor", "offset"), [(1000, 0), (100, 0), (1 / 60, 0), (1, 50000)])
def test_a_single_turn_in_other_times_is_refused(tmp_path, factor, offset):
    with pytest.raises(SpksegError, match="must be in seconds"):
        score(tmp_path, dialog(0, 1, factor, offset), dialog(0, 1))


@pytest.mark.parametrize("seed", range(10))
def test_a_system_that_misses_much_and_a_partial_reference_are_scored(tmp_path, seed):
    whole = dialog(seed, 300)
    blips = [span._replace(end=span.start + 0.1) for span in whole[:20]]
    for system in (whole[:1], whole[:10], whole[-3:], blips, [Span("x", 0, 0.1, "pilot")]):
        assert 0.9 < score(tmp_path, whole, system).der < 1.01
    for reference in (whole[:1], whole[:5], whole[-5:]):
        assert score(tmp_path, reference, whole).role_errors == 0
        require_within(tmp_path, reference, {"x": whole[-1].end})


def test_under_half_of_a_reference_may_lie_outside(tmp_path):
    spans = [Span("x", 0, 10, "pilot"), Span("x", 10, 9999, "unknown")]
    require_within(tmp_path, spans, {"x": 5.1})
    with pytest.raises(SpksegError, match=r"x lasts 4.9 s"):
        require_within(tmp_path, spans, {"x": 4.9})


def test_a_uem_tells_how_long_a_recording_is(tmp_path):
    late = dialog(0, offset=5000)
    assert score(tmp_path, late, dialog(0), "x 1 0 6000\n").role_errors == 12
    with pytest.raises(SpksegError, match="must be in seconds"):
        score(tmp_path, dialog(0, factor=1000), dialog(0), "x 1 0 99000\n")
    with pytest.raises(SpksegError, match="uem: no turn of"):
        score(tmp_path, dialog(0), dialog(0), "x 1 1000 60000\n")
    with pytest.raises(SpksegError, match=r"uem: .* last region ends at 30000 s"):
        score(tmp_path, dialog(0), dialog(0), "x 1 0 30000\n")
    for everything in 3600, 999999:
        assert len(score(tmp_path, dialog(0), dialog(0), f"x 1 0 {everything}\n").verdicts) == 12


def test_a_uem_names_recordings_as_a_reference_does(tmp_path):
    names = "Bern", "Zu\u0308rich"
    spans = [span._replace(recording=name) for name in names for span in dialog(0)]
    scores = score(tmp_path, spans, spans, "Bern 1 0 99\nZ\u00fcrich 1 0 99\n")
    assert (tuple(scores.times), scores.der) == (names, 0)
    with pytest.raises(SpksegError, match="unknown recording 'Zurich'"):
        score(tmp_path, spans, spans, "Bern 1 0 99\nZurich 1 0 99\n")


def test_a_refused_reference_does_not_cost_the_run(tmp_path):
    write_wav(tmp_path / "x.wav", read_audio(DEMO / "demo.opus", 8000)[: 8000 * 60], 8000)
    wrong, out = table(tmp_path / "ref.csv", dialog(0, factor=1000)), tmp_path / "out"
    spkseg.diarize(tmp_path / "x.wav", tmp_path / "plain")
    done = forked(
        "spkseg", "diarize", tmp_path / "x.wav", "--out", out, "--reference", wrong, status=1
    )
    assert "ref.csv: the turns of 'x'" in done.stderr
    assert results(out) == results(tmp_path / "plain")
    assert (out / "report.html").exists() and not (out / "scoring").exists()
    with pytest.raises(SpksegError, match="mostly outside"):
        spkseg.diarize(tmp_path / "x.wav", reference=wrong)
    with pytest.raises(SpksegError, match="must be in seconds"):
        spkseg.export(out, "audacity", labels=table(wrong, dialog(0, factor=1 / 60)))
