import numpy as np
import pytest

from kaldi_scripts import assert_kaldi_accepts
from spkseg import SpksegError
from spkseg.io.audio.reading import write_wav
from spkseg.io.audio.source import AudioSource
from spkseg.io.kaldi.data_tools import combine, problems_in, read_repaired, save
from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.io.kaldi.rules import Utterance, data_of_utterances, kaldi_problems, write_for_kaldi
from spkseg.io.store.owned import owned_directory
from spkseg.turns import Span
from support import ROOT, run

UTILS = ROOT / "utils"
TABLES = {
    "wav.scp": "r1 {audio}\nr2 {audio}\nr3 {audio}\n",
    "segments": "a-1 r1 0.000 1.000\na-2 r2 0.000 1.000\nb-1 r1 1.000 2.000\nb-2 r3 0.500 2.000\n",
    "utt2spk": "a-1 a\na-2 a\nb-1 b\nb-2 b\n",
    "spk2utt": "a a-1 a-2\nb b-1 b-2\n",
    "text": "a-1 one\na-2 two\nb-1 three\nb-2 four\n",
    "spk2gender": "a f\nb m\n",
    "utt2role": "a-1 controller\na-2 controller\nb-1 pilot\nb-2 pilot\n",
    "reco2pool": "r1 p\nr3 p\n",
}


@pytest.fixture
def make(tmp_path):
    audio = tmp_path / "two seconds.wav"
    write_wav(audio, np.ones(16000), 8000)

    def make(name="data", **changes):
        (tmp_path / name).mkdir()
        for table, text in (TABLES | changes).items():
            if text is not None:
                (tmp_path / name / table).write_bytes(text.format(audio=audio).encode())
        return tmp_path / name

    return make


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.glob("[!.]*")}


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"utt2spk": "b-1 b\na-1 a\na-2 a\nb-2 b\n"}, "utt2spk:2: not sorted"),
        ({"text": TABLES["text"].replace("\n", "\r\n")}, "text:1: a Windows line end"),
        ({"text": "\ufeff" + TABLES["text"]}, "text:1: a byte order mark"),
        ({"text": TABLES["text"] + "\n"}, "text:5: a blank line"),
        ({"text": TABLES["text"][:-1]}, "text:4: no newline"),
        ({"spk2utt": None}, "spk2utt: missing"),
        ({"utt2spk": None, "spk2gender": None}, "utt2spk: missing"),
        ({"spk2utt": "a a-1\nb b-1 b-2\n"}, "spk2utt: does not agree"),
        ({"spk2gender": "a Female\nb M\n"}, "spk2gender:1: the gender"),
        ({"wav.scp": TABLES["wav.scp"] + "r4 {audio}\n"}, "no segment of recording 'r4'"),
        ({"segments": TABLES["segments"].replace("0.500 2.000", "0.5 -1")}, "'b-2' ends at -1"),
        ({"utt2dur": "a-1 1\n"}, "utt2dur: no row for 'a-2'"),
    ],
)
def test_what_validate_finds_fix_repairs(make, tmp_path, changes, problem):
    clean, untidy = make("clean"), make(**changes)
    assert problem in "\n".join(kaldi_problems(untidy, read_data_dir(untidy)))
    before = contents(untidy)
    save(tmp_path / "fixed", {"": read_repaired(untidy)}, untidy)
    assert contents(tmp_path / "fixed") == {
        name: text for name, text in contents(clean).items() if name in before or "utt" in name
    }
    assert contents(untidy) == before


def test_fix_drops_rows_without_partners(make, tmp_path):
    segments = TABLES["segments"] + "a-1 r1 0.000 1.000\nc-1 r9 0 1\nc-2 r1 2 2\n"
    data = make(
        segments=segments,
        utt2spk=TABLES["utt2spk"] + "c-1 c\nc-2 c\n",
        text="a-1 one\nb-1 three\nb-2 four\nc-1 x\nc-2 y\nz-1 stray\n",
    )
    assert "duplicate id" in run(UTILS / "validate_data_dir.py", data, status=1).stderr
    done = run(UTILS / "fix_data_dir.py", data, tmp_path / "fixed")
    assert "segments:2: left out 3 of 6 rows" in done.stderr
    done = run(UTILS / "validate_data_dir.py", "--decode", tmp_path / "fixed")
    assert "2 recordings, 3 utterances, 2 speakers" in done.stdout
    assert_kaldi_accepts(tmp_path / "fixed")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"text": TABLES["text"] + "a-1 won\n"}, "data/text:5: 'a-1' has another value on line 1"),
        ({"spk2gender": "z m\na f\nb x\n"}, "data/spk2gender:3: the gender"),
        ({"text": "z-1 stray\n"}, "no utterance is in all"),
    ],
)
def test_fix_does_not_guess(make, changes, message):
    with pytest.raises(SpksegError, match=message):
        read_repaired(make(**changes))


@pytest.mark.parametrize("speakers", [("z", "a"), ("a-1", "a")])
def test_fix_renames_utterances_that_do_not_sort_by_speaker(make, tmp_path, speakers):
    blank = dict.fromkeys(TABLES.keys() - {"wav.scp"})
    utt2spk = "r1 {0}\nr2 {1}\nr3 {0}\n".format(*speakers)
    data = make(**blank | {"utt2spk": utt2spk, "reco2num_spk": "r2 1\n"})
    save(tmp_path / "fixed", {"": read_repaired(data)}, data)
    assert_kaldi_accepts(tmp_path / "fixed")
    fixed = read_data_dir(tmp_path / "fixed")
    assert [name[-2:] for name in fixed.spk2utt[speakers[0]]] == ["r1", "r3"]
    assert list(fixed.tables["reco2num_spk"]) == fixed.spk2utt[speakers[1]]


def test_validate_checks_audio(make):
    data = make(segments=TABLES["segments"].replace("0.500 2.000", "0.5 9"))
    assert not list(problems_in(data, read_data_dir(data), decode=False))
    assert "past the end of r3" in next(problems_in(data, read_data_dir(data), decode=True))
    (data.parent / "two seconds.wav").unlink()
    assert "'r1': no file" in next(problems_in(data, read_data_dir(data), decode=False))


def test_subset(make, tmp_path):
    data, out, ids = make(), tmp_path / "out", tmp_path / "ids"
    ids.write_text("r1\r\nr2")
    run(UTILS / "subset_data_dir.py", "--role", "Pilot", "--reco_list", ids, data, out)
    assert (out / "text").read_text() == "b-1 three\n"
    ids.write_text("b\n")
    run(UTILS / "subset_data_dir.py", "--spk-list", ids, "--first", 1, data, out)
    assert (out / "spk2gender").read_text() == "b m\n"
    assert_kaldi_accepts(out)
    done = run(UTILS / "subset_data_dir.py", "--utt-list", ids, data, out, status=1)
    assert "ids:1: unknown utterance 'b'" in done.stderr


@pytest.mark.parametrize(("by", "first"), [("recording", ["a-2"]), ("speaker", ["a-1", "a-2"])])
def test_split_then_combine_gives_the_original(make, tmp_path, by, first):
    data, parts = make(), tmp_path / "parts"
    done = run(UTILS / "split_data.py", "--nj", 5, "--by", by, data, parts)
    assert "lowered from 5 to 2" in done.stderr
    assert first in [list(read_data_dir(parts / part).utterances) for part in "12"]
    assert_kaldi_accepts(parts / "2")
    run(UTILS / "combine_data.py", tmp_path / "whole", parts / "2", parts / "1")
    assert contents(tmp_path / "whole") == contents(data)


def test_combine_whole_recordings_with_segments(make, tmp_path):
    data, whole = make(), make("whole", **dict.fromkeys(TABLES) | {"wav.scp": "x {audio}\n"})
    save(tmp_path / "out", {"": combine([data, whole])})
    assert (tmp_path / "out/segments").read_text().endswith("x x 0.000 2.000\n")
    assert not (tmp_path / "out/text").exists()
    assert_kaldi_accepts(tmp_path / "out")
    other = make("other", text=TABLES["text"].replace("one", "won"))
    with pytest.raises(SpksegError, match="other/text: 'a-1' means something else"):
        combine([data, other])


def test_generated_ids_sort_for_any_speaker_names(tmp_path):
    rng = np.random.default_rng(0)
    speakers = {"".join(rng.choice(list("a-1_!é #"), rng.integers(1, 4))) for _ in range(300)}
    utterances = [
        Utterance(Span("r", n, n + 1, "pilot"), speaker) for n, speaker in enumerate(speakers)
    ]
    data = data_of_utterances({"r": AudioSource("/r.wav")}, utterances)
    write_for_kaldi(tmp_path, data)
    assert read_data_dir(tmp_path).spk2utt == data.spk2utt
    assert len(data.spk2utt) == len(speakers)
    assert_kaldi_accepts(tmp_path)


def test_only_our_own_untouched_folder_is_replaced(make, tmp_path):
    def write(path, *inputs):
        with owned_directory(path, *inputs) as folder:
            (folder / "a").write_text("ours")

    data, out = make(), tmp_path / "out"
    write(out)
    write(out)
    with pytest.raises(SpksegError, match="holds the input"):
        write(out, out / "a")
    with pytest.raises(SpksegError, match="is not spkseg's"):
        write(data)
    (out / "a").write_text("mine")
    with pytest.raises(SpksegError, match="was changed"):
        write(out)
    assert (out / "a").read_text() == "mine"
    assert not list(tmp_path.glob(".*"))
