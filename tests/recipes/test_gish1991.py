"""The reproduction of the 1991 paper, and the recipe on simulated sessions."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import spkseg
from gish1991 import distributions, theory
from gish1991.clustering import SHUFFLED, cluster_sessions, diagnose, summarise_clustering
from gish1991.pairs import Pairs, error_rate
from gish1991.sessions import KINDS, Session, load_sessions
from spkseg.diarization.duration_llr import Curve, Gamma
from spkseg.io.kaldi.labelled_dir import read_labelled_dir
from spkseg.io.labels.rttm import read_rttm
from spkseg.io.store.text import write_lines
from support import DEMO, ROOT, run, shared

REPRODUCE = ROOT / "local/reproduce_gish1991.py"


def gaussian_session(number, spread):
    """A controller with 40 segments and four pilots with 8, each from a Gaussian of their own."""
    rng = np.random.default_rng(number)
    speaker = np.repeat(np.arange(5), [40, 8, 8, 8, 8])
    scales, means = rng.lognormal(0, spread, (5, 14)), rng.normal(0, spread, (5, 14))
    frames = [means[s] + scales[s] * rng.standard_normal((210, 14)) for s in speaker]
    return Session(str(number), [], speaker + 5 * number, speaker == 0, np.full(72, 3.5), frames)


def pairs_of(sessions):
    return {k: Pairs.of(k, sessions, [s.distances[k] for s in sessions]) for k in KINDS}


def gamma_pairs(speakers=40, size=40000):
    """Half are same-speaker. With equal shapes, the best rule's error has a closed form."""
    rng = np.random.default_rng(0)
    first = rng.integers(speakers, size=size)
    second = (first + rng.integers(1, speakers, size) * (np.arange(size) % 2)) % speakers
    distance = rng.gamma(20, np.where(first == second, 5, 8))
    threshold = 20 * np.log(8 / 5) / (1 / 5 - 1 / 8)
    error = 50 * (stats.gamma.sf(threshold, 20, scale=5) + stats.gamma.cdf(threshold, 20, scale=8))
    return Pairs("cov", distance, np.array([first, second]), np.full((2, size), 3)), error


def test_pair_errors_match_the_closed_form():
    pairs, expected = gamma_pairs()
    error, low, high = error_rate(pairs, pairs.held_out_llr)
    assert low < expected < high and low < error < high and high - low < 2
    assert distributions.overlap(Curve(Gamma(20, 5), Gamma(20, 8))) == pytest.approx(expected, 0.01)


def test_no_pair_is_judged_by_gammas_that_saw_its_speakers():
    pairs, _ = gamma_pairs()
    involved = np.flatnonzero((pairs.speakers == 0).any(axis=0))
    distance = pairs.distance.copy()
    distance[involved[::2]] *= 10
    altered = replace(pairs, distance=distance).held_out_llr
    assert np.array_equal(altered[involved[1::2]], pairs.held_out_llr[involved[1::2]])
    assert not np.allclose(np.delete(altered, involved), np.delete(pairs.held_out_llr, involved))


def test_the_interval_resamples_speakers_and_not_pairs():
    """Half of the speakers are never recognised: 40 coin tosses, however many pairs there are."""
    pairs, _ = gamma_pairs()
    llr = np.where(pairs.is_same & (pairs.speakers[0] % 2 == 0), 1.0, -1.0)
    error, low, high = error_rate(pairs, llr)
    assert error == pytest.approx(25, abs=1)
    assert (low, high) == pytest.approx(50 * stats.binom.ppf([0.025, 0.975], 40, 0.5) / 40, abs=1.5)


def test_gaussian_speakers_give_the_chi_square_shape_and_their_dimension():
    assert distributions.implied_dimension("cov", 22.5) == 9
    sessions = [gaussian_session(number, 0.3) for number in range(6)]
    for pairs in pairs_of(sessions).values():
        assert distributions.shapes(pairs)[3]["dimension"] == pytest.approx(14, abs=1.5)
    rows = {(r["source"], r["frames"]): r for r in theory.chi_square("cov", sessions)}
    assert rows["Gaussian", 2500]["mean"] == pytest.approx(105, rel=0.03)
    assert rows["Gaussian", 2500]["variance"] == pytest.approx(210, rel=0.1)
    assert rows["speech", 20]["mean"] == pytest.approx(191, rel=0.03)


def test_principal_components_find_a_subspace():
    session = gaussian_session(0, 0)
    flat = replace(session, frames=[x * (np.arange(14) < 9) for x in session.frames])
    shares = theory.principal_components([flat]).set_index("components")["median_%"]
    assert shares[9] == pytest.approx(100) and shares[8] < 95


def test_clustering_errors_are_counted_by_role_and_scaled_to_423():
    sessions = [gaussian_session(number, 0.5) for number in range(2)]
    mislabelled = replace(sessions[0], is_controller=np.arange(72) < 43)
    table = cluster_sessions([mislabelled, sessions[1]], pairs_of(sessions))
    assert table.distance.nunique() == 5
    assert table.best_cut_errors.tolist() == [3] * 5 + [0] * 5
    assert (table.controller_as_pilot == table.errors).all()
    assert summarise_clustering(table).best_cut_errors.tolist() == pytest.approx([423 / 48] * 5)


def varying(session, spread):
    """Each segment gets a mean and scales of its own, both larger in some segments than others."""
    rng = np.random.default_rng(0)
    shifts = spread * rng.random((72, 1, 1)) * rng.standard_normal((72, 2, 14))
    frames = [x * np.exp(a) + b for x, (a, b) in zip(session.frames, shifts, strict=True)]
    return replace(session, frames=frames)


def test_the_distances_are_independent_unless_a_talkers_segments_vary():
    steady = [gaussian_session(number, 0.3) for number in range(6)]
    for sessions, low, high in (steady, -0.1, 0.1), ([varying(s, 0.4) for s in steady], 0.4, 1):
        table = theory.independence(sessions, pairs_of(sessions))
        correlation = table.groupby("source").rank_correlation.mean()
        assert abs(correlation["Gaussian"]) < 0.05
        assert low < correlation["speech"] < high and low < correlation["same-speaker pairs"] < high


def test_shuffling_cures_varying_segments_and_not_talkers_who_sound_alike():
    def role_errors(session):
        return diagnose([session]).set_index("trial").role_errors

    errors = role_errors(varying(gaussian_session(0, 0.3), 0.8))
    assert errors["as measured"] > 50 and errors[SHUFFLED] == 0
    assert role_errors(gaussian_session(0, 0))[SHUFFLED] > 50


def test_pilots_under_one_id_are_not_taken_for_one_person():
    session = gaussian_session(0, 0.3)
    pairs = pairs_of([replace(session, speaker=np.minimum(session.speaker, 1))])["cov"]
    assert (pairs.is_same.sum(), (~pairs.is_same).sum()) == (40 * 39 / 2, 40 * 32)


def demo_directory(folder, recording="demo"):
    spans = dict(enumerate(read_rttm(DEMO / "demo.rttm")))
    write_lines(folder / "wav.scp", [f"{recording} {DEMO / 'demo.opus'}", "lost lost.wav"])
    segments = [f"u{n} {recording} {span.start} {span.end}" for n, span in spans.items()]
    write_lines(folder / "segments", [*segments, "x lost 0 1"])
    speakers = [f"u{n} {span.label.title()}" for n, span in spans.items()]
    write_lines(folder / "utt2spk", [*speakers, "x pilot9"])
    return folder


def test_with_roles_alone_the_controller_is_one_person_and_pilots_are_not(tmp_path):
    data = demo_directory(tmp_path)
    speakers = [row.split() for row in (data / "utt2spk").read_text().splitlines()]
    write_lines(data / "utt2spk", [f"{name} {speaker}{name}" for name, speaker in speakers])
    pairs = pairs_of(load_sessions(read_labelled_dir(data))[0])["cov"]
    assert (pairs.is_same.sum(), (~pairs.is_same).sum()) == (26 * 25 / 2, 26 * 35)


def test_a_small_untidy_directory_gets_a_whole_page_and_usable_curves(tmp_path):
    data, out = demo_directory(tmp_path / "my data", "=<b>|a"), tmp_path / "an exp/results"
    done = run(ROOT / "egs/gish1991/run.sh", "--data", data, "--exp", out.parent, status=1)
    assert "recording lost failed" in done.stderr and "Warning" not in done.stderr
    page = (out / "README.md").read_text()
    assert "left out:** lost" in page and "too little data" in page
    assert "<b>" not in page and not re.search(r"\bnan\b", page, re.I)
    linked = set(re.findall(r"\]\((.*?)\)", page))
    assert linked == {path.name for path in out.glob("[!.]*")} - {"README.md"}
    assert pd.read_csv(out / "durations.csv").segments.tolist() == [26, 35]
    assert not pd.read_csv(out / "clustering.csv").session[0].startswith("=")

    moved = pd.read_csv(out / "channels.csv").set_index(["distance", "change"]).median_to_itself
    assert moved["d_COV", "filter"] < 0.05 * moved["d_COV", "noise"]
    assert moved["d_MEAN", "filter"] > 20 * moved["d_COV", "filter"]
    run_the_command_of(out / "README.md", tmp_path)


def run_the_command_of(page, clone):
    for name in ("run.sh", "path.sh", "cmd.sh", "conf", "egs", "local", "steps", "utils"):
        (clone / name).symlink_to(ROOT / name)
    (command,) = re.findall(r"```bash\n(.*?)```", page.read_text(), re.S)
    assert "--llr-curves" in command
    run("bash", "-c", command, cwd=clone)
    roles = {span.label for span in read_rttm(clone / "exp/llr/roles.rttm")}
    assert roles == {"controller", "pilot"}


def test_the_command_on_the_published_page_works(tmp_path):
    run_the_command_of(ROOT / "egs/gish1991/results/README.md", tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("utt2role", "u0 pilot\nu1 controler\n", "utt2role:2: the role must be"),
        ("utt2role", "".join(f"u{n} Unknown\n" for n in range(4, 61)), "too few labelled segments"),
        ("utt2spk", "x a\n" + "".join(f"u{n} b\n" for n in range(61)), "no utterance has the role"),
    ],
)
def test_labels_that_cannot_serve_are_refused(tmp_path, name, text, message):
    data = demo_directory(tmp_path / "data")
    (data / name).write_text(text)
    assert message in run(REPRODUCE, data, tmp_path / "out", status=1).stderr
    assert not (tmp_path / "out").exists()


def test_the_simulated_recipe_summarises_its_runs(tmp_path):
    options = "--variants", "standard", "--sessions", 2, "--transmissions", 30, "--methods", "paper"
    recipe = ROOT / "egs/atc_librispeech/run.sh"
    done = run(recipe, "--corpus", shared("LibriSpeech"), "--exp", "an exp", *options, cwd=tmp_path)
    folder = tmp_path / "an exp/test"
    (row,) = pd.read_csv(folder / "summary.csv").to_dict("records")
    scores = spkseg.score(
        folder / "standard/corpus/truth/ref.rttm", folder / "standard/paper/speakers.rttm"
    )
    assert (row["variant"], row["method"], row["sessions"]) == ("standard", "paper", 2)
    assert row["role_errors"] == scores.role_errors / 2 and "role_errors" in done.stdout
    assert row["DER_%"] == pytest.approx(100 * scores.der, abs=0.01)
