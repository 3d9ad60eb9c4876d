"""run.sh and its steps: their options, their files, and Kaldi and torchaudio beside them."""

import importlib.util
import os
import re
import shutil
import sys

import numpy as np
import pytest

import spkseg
from spkseg.io.audio.reading import write_wav
from spkseg.io.kaldi.archives import ScpReader, read_archive
from spkseg.io.labels.turn_table import read_turns
from spkseg.io.store.text import read_table
from support import ROOT, STEPS, contents, forked, results, run, run_steps, tool

RUN = ROOT / "run.sh"
PAPER = "--config", ROOT / "conf/paper.conf"


@pytest.fixture(scope="module")
def paper(tower, tmp_path_factory):
    exp = tmp_path_factory.mktemp("paper")
    run_steps(exp, ["--audio", tower.audio], *PAPER, "--report=false")
    return exp


def test_the_recipe_the_command_and_the_function_agree(tower, tmp_path):
    recipe, command, labels = (
        tmp_path / "recipe",
        tmp_path / "command",
        ("--reference", tower.reference),
    )
    staged = run(RUN, "--audio", tower.audio, "--exp", recipe, "--nj", 2, *labels)
    whole = forked("spkseg", "diarize", tower.audio, "--out", command, *labels)
    assert staged.stdout == whole.stdout
    assert "DER_%" in staged.stdout
    wanted = contents(tower.out)
    assert contents(command) == wanted
    assert {name: contents(recipe)[name] for name in wanted} == wanted
    assert read_turns(recipe / "turns.tsv") == spkseg.diarize(tower.audio).turns
    assert "# Ended (code 0)" in (recipe / "log/make_mfcc.2.log").read_text()


def test_they_agree_on_the_method_of_the_paper(tower, paper, tmp_path):
    spkseg.diarize(tower.audio, tmp_path, method="paper", report=False)
    assert results(paper) == results(tmp_path)
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize("pool", ["false", "true"])
def test_the_number_of_jobs_changes_no_byte(tower, tmp_path, pool):
    options = "--pool", pool, "--report=false"
    run_steps(tmp_path / "exp", ["--audio", tower.audio], *options)
    wanted = contents(tmp_path / "exp")
    done = run_steps(tmp_path / "exp", [], *options, "--nj", 7, first=2, last=5)
    assert f"--nj lowered from 7 to {1 if pool == 'true' else 3}" in done.stderr
    run_steps(tmp_path / "exp", [], *options, first=6)
    assert contents(tmp_path / "exp") == wanted
    spkseg.diarize(tower.audio, tmp_path / "whole", pool=pool, report=False)
    assert results(tmp_path / "exp") == results(tmp_path / "whole")


def test_stage_stop_stage_and_config(tower, tmp_path):
    exp, conf = tmp_path / "exp", tmp_path / "my.conf"
    conf.write_text(f"exp={exp}\nstop_stage=1\nmin_duration=3.5\nmethod=paper\n")
    run(RUN, "--config", conf, "--audio", tower.wav)
    assert (exp / "data/wav.scp").read_text() == f"a {tower.wav}\n"
    assert not (exp / "segmented").exists()
    refusal = run(RUN, "--config", conf, "--stage", 3, "--stop-stage=3", status=1).stderr
    assert "segmented: missing or unfinished" in refusal
    run(RUN, "--config", conf, "--stage", 2, "--stop-stage=2", "--min-duration", 3)
    rows = [line.text.split() for line in read_table(exp / "segmented/segments").values()]
    assert 3 <= min(float(end) - float(start) for _, start, end in rows) < 3.5
    assert not (exp / "mfcc").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--audio x.wav", "--exp DIR is required"),
        ("--stage 5 --stop-stage 4", "no stage lies"),
        ("--stage two", "must be a whole number"),
        ("--stage 7 --exp e", "stage 7 needs --reference"),
        ("--stage 2 --exp e", "not an experiment folder"),
        ("--segments s --stage 2 --exp e", "--segments needs --audio"),
    ],
)
def test_the_recipe_refuses_what_makes_no_sense(tmp_path, words, message):
    assert message in run(RUN, *words.split(), status=2, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_misspelt_option_is_named_with_its_line_before_any_output(tmp_path):
    (tmp_path / "c").write_text("nj=2\n\nnum-speaker=3\n")
    refusal = run(RUN, "--config", "c", status=1, cwd=tmp_path).stderr
    assert "c:3: unknown option 'num-speaker'; did you mean 'num-speakers'?" in refusal
    assert not (tmp_path / "exp/demo").exists()


def test_the_files_of_the_stages_fit_together(paper):
    feats, vad = (ScpReader(paper / f"mfcc/{name}.scp") for name in ("feats", "vad"))
    assert list(feats) == list(vad) == list(read_table(paper / "segmented/segments"))
    for name, cepstra in feats.items():
        kept = vad[name] > 0
        assert cepstra.shape == (len(kept), 15)
        assert kept.sum() == round(0.6 * len(kept))
        assert cepstra[kept, 0].min() >= cepstra[~kept, 0].max()
    for block, line in read_table(paper / "distances/blocks").items():
        frames = [feats[name][vad[name] > 0, 1:] for name in line.text.split()]
        for kind in ("cov", "mean", "full"):
            stored = ScpReader(paper / f"distances/{kind}.scp")[block]
            np.testing.assert_allclose(stored, spkseg.glr_matrix(frames, kind), 1e-4, 1e-2)


def test_kaldi_reads_every_archive_of_a_run(paper, tmp_path):
    scps = [scp for scp in paper.glob("*/*.scp") if scp.name != "wav.scp"]
    assert len(scps) == 5
    for scp in scps:
        program = "copy-vector" if scp.stem == "vad" else "copy-matrix"
        run(tool(program), f"scp:{scp}", f"ark:{tmp_path}/copy.ark")
        assert (tmp_path / "copy.ark").read_bytes() == scp.with_suffix(".ark").read_bytes()


def kaldi_mfcc(folder, conf):
    cut = f"ark:{tool('extract-segments')} scp:{folder}/wav.scp {folder}/segments ark:- |"
    return tool("compute-mfcc-feats"), f"--config={conf}", cut


@pytest.mark.parametrize(("method", "conf"), [("paper", "mfcc"), ("default", "mfcc_wide")])
def test_cepstra_equal_those_of_kaldi(tower, tmp_path, method, conf):
    exp = tmp_path / "exp"
    run_steps(exp, ["--audio", tower.audio], "--method", method, last=3)
    run(*kaldi_mfcc(exp / "segmented", ROOT / f"conf/{conf}.conf"), f"ark:{tmp_path}/kaldi.ark")
    ours, theirs = ScpReader(exp / "mfcc/feats.scp"), dict(read_archive(tmp_path / "kaldi.ark"))
    assert list(ours) == list(theirs) != []
    for name, wanted in theirs.items():
        # Kaldi rounds a segment's ends down to a sample, which may cost it the last frame.
        assert len(ours[name]) - len(wanted) in (0, 1)
        np.testing.assert_allclose(ours[name][: len(wanted)], wanted, rtol=0, atol=0.01)


def test_we_run_on_compressed_features_that_kaldi_wrote(paper, tmp_path):
    data = shutil.copytree(paper / "segmented", tmp_path / "data")
    # Other options than ours, so that features computed anew could not pass.
    (tmp_path / "conf").write_text("--sample-frequency=8000\n--frame-length=20\n--dither=0\n")
    store = f"{tool('copy-feats')} --compress=true ark:- ark,scp:{data}/x.ark,{data}/feats.scp"
    run(*kaldi_mfcc(data, tmp_path / "conf"), f"ark:| {store}")
    run(tool("compute-vad"), f"scp:{data}/feats.scp", f"ark,scp:{data}/v.ark,{data}/vad.scp")
    run_steps(tmp_path / "exp", ["--data", data], "--given-feats", "--report=false")
    for name in ("feats.scp", "vad.scp"):
        np.testing.assert_equal(*(dict(ScpReader(f / name)) for f in (data, tmp_path / "exp/mfcc")))
    whole = spkseg.diarize(data=data, given_feats=True)
    assert whole.turns == read_turns(tmp_path / "exp/turns.tsv")
    assert len(whole.turns) == len(read_table(data / "segments"))

    (data / "x.ark").write_bytes((data / "x.ark").read_bytes()[:-10])
    refusal = forked("cluster.py", "--given-feats", tmp_path / "exp", status=1).stderr
    assert "made with other features" in refusal
    assert re.search(
        r"feats.scp:\d+: .*truncated", spkseg.diarize(data=data, given_feats=True).failed["c"]
    )


def test_torchaudio_gives_the_same_cepstra(paper, tower, tmp_path):
    venv = os.environ.get("SPKSEG_TORCH_VENV") or (
        importlib.util.find_spec("torchaudio") and sys.prefix
    )
    if not venv:
        excuse = pytest.fail if os.environ.get("CI") else pytest.skip
        excuse("needs torchaudio, here or in the environment SPKSEG_TORCH_VENV")
    options = *PAPER, "--backend", "torchaudio"
    run_steps(tmp_path, ["--audio", tower.audio], *options, last=2)
    run(RUN, "--exp", tmp_path, *options, "--stage=3", "--stop-stage=3", env={"SPKSEG_VENV": venv})
    ours, theirs = (ScpReader(exp / "mfcc/feats.scp") for exp in (paper, tmp_path))
    assert list(ours) == list(theirs)
    assert 0 < max(np.abs(ours[name] - theirs[name]).max() for name in ours) < 0.01


def test_a_missing_torchaudio_is_explained(tower, tmp_path):
    words = "diarize", tower.wav, "--backend=torchaudio", "--out", tmp_path
    done = forked("spkseg", *words, status=1, prepare=lambda: sys.modules.update(torch=None))
    assert "needs torchaudio: pip install" in done.stderr


def test_many_files_start_no_process_each(tower, tmp_path):
    for number in range(100):
        write_wav(tmp_path / f"audio/{number}.wav", tower.samples[: 60_000 + number], 8000)

    def note_starts():
        os.environ["OMP_NUM_THREADS"] = "1"  # or else each core gets one
        starts = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork")
        sys.addaudithook(lambda event, _: print("started") if event in starts else None)

    exp, options = tmp_path / "exp", ("--pool", "--report=false")
    commands = [
        ["prepare_data.py", "--audio", tmp_path / "audio", *options, exp],
        *([f"{step}.py", *options, exp] for step in STEPS[1:]),
        ["spkseg", "diarize", tmp_path / "audio", "--pool", "--out", exp],
    ]
    for command in commands:  # kaldi-io starts one shell when it is imported
        assert forked(*command, prepare=note_starts).stdout.count("started") <= 1
    assert len({turn.recording for turn in read_turns(exp / "turns.tsv")}) == 100


def test_the_function_keeps_blas_to_one_thread_and_then_lets_go(tower):
    script = f"""if True:
        import spkseg.api, threadpoolctl
        def show(): print(max(pool["num_threads"] for pool in threadpoolctl.threadpool_info()))
        threadpoolctl.threadpool_limits(2)
        work = spkseg.api.diarize_data
        spkseg.api.diarize_data = lambda *given: show() or work(*given)
        spkseg.diarize("{tower.wav}")
        show()"""
    done = run(sys.executable, "-c", script, env={"OPENBLAS_NUM_THREADS": "2"})
    assert done.stdout.split() == ["1", "2"]


def test_quick_commands_import_nothing_slow_that_they_do_not_need(tower, tmp_path):
    def imported(*words):
        said = run("spkseg", *words, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        return {line.split()[-1] for line in said.splitlines()}

    slow = {"av", "matplotlib", "pandas", "sklearn", "torch"}
    scoring = imported("score", tower.reference, tower.out / "roles.rttm")
    assert scoring & {*slow, "numba", "scipy", "numpy"} == {"numpy"}
    assert imported("diarize", tower.wav, "--no-report", "--out", tmp_path) & slow == set()


def test_a_read_only_checkout_with_a_space_in_its_path(tower, tmp_path):
    checkout = tmp_path / "my checkout"
    for name in ("conf", "steps", "utils"):
        shutil.copytree(ROOT / name, checkout / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("run.sh", "path.sh", "cmd.sh"):
        shutil.copy(ROOT / name, checkout)
    before = contents(checkout)
    # Root may write anywhere until it gives up that right.
    as_user = [tool("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    words = "--audio", tower.wav, "--exp", "my exp", "--stop-stage", 3
    home = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": ""}
    run("chmod", "-R", "a-w", checkout)
    try:
        run(*as_user, checkout / "run.sh", *words, cwd=tmp_path, env=home)
    finally:
        run("chmod", "-R", "u+w", checkout)
    assert contents(checkout) == before
    run_steps(tmp_path / "my exp", [], first=4)
    assert read_turns(tmp_path / "my exp/turns.tsv") == tower.turns
