"""The manual's commands work as they stand, and its links lead somewhere."""

import re
import shutil
import sys

import pytest

import spkseg
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.rttm import read_rttm, write_rttm
from spkseg.io.store.text import write_lines
from spkseg.turns import Span
from support import DEMO, ROOT, run, tool
from synthetic_vowels import make_data, speak

PAGES = sorted(p for top in ("", "docs/", "egs/**/", "local/*/") for p in ROOT.glob(f"{top}*.md"))
# These install, or need a corpus, a model, a radio or a cluster.
# Their own tests run them on miniatures.
ELSEWHERE = re.compile(
    r"^\./run\.sh( +#|$)|activate|pytest|/path/to|/corpora|--nj [34]\d|benchmarks/"
    r"|spkseg (transcribe|listen)"
)
# This page has its own test, on the recipe's output.
GENERATED = ROOT / "egs/gish1991/results/README.md"


def code_in(page, language):
    blocks = re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)
    return "".join(blocks).replace("\\\n", "").splitlines()


def commands_in(page):
    return [line for line in code_in(page, "bash") if not ELSEWHERE.search(line)]


def link_checkout(folder):
    for name in ("run.sh", "path.sh", "cmd.sh", "conf", "egs", "local", "steps", "utils"):
        (folder / name).symlink_to(ROOT / name)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A stand-in for a clone, with the files that the manual speaks of."""
    root = tmp_path_factory.mktemp("docs")
    link_checkout(root)
    samples, turns = read_audio(DEMO / "demo.opus", 8000), read_rttm(DEMO / "demo.rttm")
    for name, own in ("tower", turns[:14]), ("ground", turns[14:28]):
        start, end = own[0].start - 0.1, own[-1].end + 0.1
        write_wav(
            root / f"recordings/{name}.wav", samples[int(8000 * start) : int(8000 * end)], 8000
        )
        spans = [Span(name, turn.start - start, turn.end - start, turn.label) for turn in own]
        write_rttm(root / f"labels/{name}.rttm", spans)
    run(tool("ffmpeg"), "-i", root / "recordings/tower.wav", root / "tower.mp3")
    shutil.copy(root / "labels/tower.rttm", root)
    spkseg.diarize(root / "tower.mp3", root / "exp/tower", report=False)
    prepare = "local/prepare_corpus.py", "own", "recordings", "corpus", "--labels", "labels"
    run(*prepare, cwd=root)
    for name in "labelled", "my_corpus":
        shutil.copytree(root / "corpus/truth", root / "data" / name)
    make_data(root / "data/train", range(8), range(4))
    make_data(root / "data/enroll", (20, 21), (0, 1))
    tests = make_data(root / "data/test", (20, 21), (2,))
    write_lines(root / "trials", (f"s20 {name}" for name in tests))
    write_wav(root / "known/ann.wav", speak(20, 0), 8000)
    spkseg.train_background(root / "data/train", root / "exp/model")
    return root


def test_the_tutorial(tmp_path):
    link_checkout(tmp_path)
    done = run("bash", "-euc", "\n".join(commands_in(ROOT / "docs/tutorial.md")), cwd=tmp_path)
    assert re.search(r"\(total\) +61 ", done.stdout)
    assert len(list(tmp_path.glob("exp/tower/export/clips_controller/*.wav"))) == 26
    assert (tmp_path / "exp/tower/export/kaldi_controller/segments").exists()


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p.stem != "tutorial" and p != GENERATED and commands_in(p)],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_commands_of_a_page_succeed(clone, page):
    run("bash", "-euc", "\n".join(commands_in(page)), cwd=clone)


def test_the_python_examples_succeed(clone):
    programs = ["\n".join(lines) for page in PAGES if (lines := code_in(page, "python"))]
    assert [run(sys.executable, "-c", program, cwd=clone) for program in programs]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
