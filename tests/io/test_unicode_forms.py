"""An id matches in NFC, as it is typed, and in NFD, as macOS names files, and keeps its form."""

import unicodedata

import pytest

from spkseg import SpksegError
from spkseg.io.kaldi.ctm import Token, read_ctm
from spkseg.io.kaldi.data_tools import read_ids, read_repaired
from spkseg.io.kaldi.labelled_dir import read_labelled_dir
from spkseg.io.kaldi.trials import read_trials, scores_for
from spkseg.options import Setting
from spkseg.pipeline.diarize.labelling import controller_times
from spkseg.pipeline.diarize.settings import build_config

FORMS = [unicodedata.normalize(form, "Zürich") for form in ("NFC", "NFD")]
pytestmark = pytest.mark.parametrize(("held", "typed"), [FORMS, FORMS[::-1]], ids=["NFC", "NFD"])


def write(path, *rows):
    path.write_text("".join(f"{row}\n" for row in rows))
    return path


def data_dir(folder, held, typed):
    write(folder / "wav.scp", f"{held} /audio/{typed}.wav")
    write(folder / "segments", f"{held}1 {typed} 0 1", f"{held}2 {held} 2 3")
    write(folder / "utt2spk", f"{typed}1 {held}", f"{held}2 {typed}")
    write(folder / "utt2role", f"{typed}1 pilot", f"{typed}2 pilot")
    write(folder / "spk2gender", f"{typed} f")
    return folder


@pytest.mark.parametrize("read", [read_labelled_dir, read_repaired])
def test_the_tables_of_a_data_directory(tmp_path, held, typed, read):
    data = read(data_dir(tmp_path, held, typed))
    assert data.recordings[held].location == f"/audio/{typed}.wav"
    assert list(data.by_recording[held]) == data.spk2utt[held] == [f"{held}1", f"{held}2"]
    assert data.tables["utt2role"] == {f"{held}1": "pilot", f"{held}2": "pilot"}
    assert data.tables["spk2gender"] == {held: "f"}


def test_lists_words_and_options(tmp_path, held, typed):
    data = read_labelled_dir(data_dir(tmp_path, held, typed))
    assert read_ids(write(tmp_path / "list", typed), data.recordings, "recording") == {held}
    words = read_ctm(write(tmp_path / "ctm", f"{typed} 1 2 0.5 {typed}"), data)
    assert words == {f"{held}2": [Token(0, 0.5, FORMS[0])]}
    config = build_config([Setting("controller_at", f"{typed}:2", "test")])
    assert controller_times(data, config.cluster) == [(held, 2)]


def test_trials_and_scores(tmp_path, held, typed):
    scores = write(tmp_path / "scores", f"a {typed} 1", f"{typed} b 2")
    assert scores_for([(held, "b"), ("a", held)], scores).tolist() == [2, 1]
    with pytest.raises(SpksegError, match="duplicate trial"):
        read_trials(write(tmp_path / "trials", f"a {held}", f"a {typed}"))
