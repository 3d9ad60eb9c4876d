"""Naming and linking: the decisions against closed forms, and the commands on synthetic people."""

import shutil

import numpy as np
import pytest

import spkseg
from spkseg.errors import SpksegError
from spkseg.io.audio.reading import write_wav
from spkseg.io.labels.rttm import read_rttm
from spkseg.io.labels.turn_table import write_turns
from spkseg.io.store.text import write_lines
from spkseg.pipeline.runs.folder import warn_of_stale_exports
from spkseg.pipeline.runs.speakers import Speaker, read_speakers
from spkseg.verification.background import Background
from spkseg.verification.identity import IdentityConfig, link_speakers, name_probabilities, rescaled
from support import run
from synthetic_people import TINY_MFCC, speech, write_background

# Who says which sentences, in turn.
RECORDINGS = {
    "monday": [(0, 4), (3, 4), (0, 5), (3, 5)],
    "tuesday": [(2, 4), (0, 2), (2, 5), (0, 3)],
}


def test_probabilities_follow_bayes_rule():
    likelihoods = np.array([[8.0, 1e3], [2.0, 1e3]])
    joint = 0.2 / 2 * likelihoods
    found = name_probabilities(np.log(likelihoods), 0.2)
    assert found == pytest.approx(joint / (joint.sum(axis=0) + 0.8))
    assert (found[:, 1] < 0.5).all()  # two equally good names give no answer


def test_a_link_needs_the_stated_probability():
    def linked(ratio, recordings):
        ratios = np.full((len(recordings),) * 2, -50.0)
        ratios[0, -1] = ratios[-1, 0] = np.log(ratio)
        voices = link_speakers(ratios, recordings, IdentityConfig())
        return voices[0] == voices[-1]

    assert linked(9.1, list("ab"))
    assert not linked(8.9, list("ab"))
    assert linked(27.1, list("aaabbb"))
    assert not linked(26.9, list("aaabbb"))
    assert not linked(26.9, list("abcd"))


@pytest.mark.parametrize("seed", range(5))
def test_speakers_of_one_recording_are_never_linked(seed):
    random = np.random.default_rng(seed)
    recordings = random.choice(list("abcd"), 30)
    voices = link_speakers(random.normal(20, 5, (30, 30)), recordings, IdentityConfig())
    assert len(set(zip(recordings, voices, strict=True))) == 30 > len(set(voices))


def test_rescaling_undoes_a_shift_and_a_stretch():
    random = np.random.default_rng(0)
    nontargets, ratios = random.normal(-4, 2, 9000), np.array([[-3.0, 8.0]])
    companions = [40 + 5 * random.normal(-4, 2, 9000) for _ in range(2)]
    assert rescaled(40 + 5 * ratios, companions, nontargets) == pytest.approx(ratios, abs=0.3)
    assert (rescaled(ratios, [np.array([-20.0]), np.zeros(0)], nontargets) == ratios).all()


def diarized(folder, names, **options):
    """A run whose turns are then put right, so that these tests do not depend on the diarizer."""
    turns = []
    for name in names:
        parts = [speech(*said) for said in RECORDINGS[name]]
        write_wav(folder / f"audio/{name}.wav", np.concatenate(parts), 8000)
        times = np.cumsum([0, *map(len, parts)]) / 8000
        for k in range(4):
            turns.append(spkseg.Turn(name, *times[k : k + 2], "speaker", f"s{k % 2}", 1))
        turns.append(spkseg.Turn(name, 0.3, 0.9, "speaker", "brief", 1))
    spkseg.diarize(folder / "audio", folder / "run", report=False, **options)
    write_turns(folder / "run/turns.tsv", turns)
    return folder / "run"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("voices")
    background = write_background(root / "background", range(4, 20))
    spkseg.train_background(background, root / "model", systems="mfcc,wlm", **TINY_MFCC)
    write_wav(root / "known/=Voice A.wav", speech(0, 0, 1), 8000)
    for number in 0, 1:
        write_wav(root / f"known/b/{number}.wav", speech(3, number), 8000)
    diarized(root, RECORDINGS)
    return root


def test_known_voices_are_named_and_the_rest_unknown(root):
    run("spkseg", "name", root / "run", "--model", root / "model", "--enroll", root / "known")
    _, *rows = (row.split("\t") for row in (root / "run/names/voices.tsv").read_text().splitlines())
    assert [(row[0], row[1], row[3]) for row in rows] == [
        ("monday", "brief", "unknown"),
        ("monday", "s0", "'=Voice_A"),
        ("monday", "s1", "b"),
        ("tuesday", "brief", "unknown"),
        ("tuesday", "s0", "unknown"),
        ("tuesday", "s1", "'=Voice_A"),
    ]
    found = spkseg.name_voices(root / "run", root / "model", root / "known")
    written = read_rttm(root / "run/names/voices.rttm")
    assert [span.label for span in written] == [span.label for span in found.spans]
    assert len(written) == 10


def test_a_voice_is_linked_across_runs_as_within_one(root, tmp_path):
    together = spkseg.link_voices(root / "run", root / "model")
    voices = {(match.recording, match.speaker): match.voice for match in together.matches}
    assert voices["monday", "s0"] == voices["tuesday", "s1"] == "voice1"
    assert len(set(voices.values())) == 5
    assert not any(match.closest.startswith(match.recording) for match in together.matches)
    runs = [diarized(tmp_path / name, [name]) for name in RECORDINGS]
    done = run("spkseg", "link", *runs, "--model", root / "model")
    assert "5 voices, 1 of them in several" in done.stdout
    written = read_rttm(runs[0] / "links/voices.rttm")
    assert [span.label for span in written] == [span.label for span in together.spans]


def test_pooled_recordings_share_their_speakers(root, tmp_path):
    pooled = diarized(tmp_path, RECORDINGS, pool=True)
    matches = spkseg.name_voices(pooled, root / "model", root / "known").matches
    assert [match[3:] for match in matches[:3]] == [match[3:] for match in matches[3:]]
    with pytest.raises(SpksegError, match="not pooled"):
        spkseg.link_voices(pooled, root / "model")


def test_a_lost_recording_is_named_and_the_rest_finish(root, tmp_path):
    folder = diarized(tmp_path, RECORDINGS)
    (tmp_path / "audio/tuesday.wav").unlink()
    found = spkseg.name_voices(folder, root / "model", root / "known")
    assert list(found.failed) == ["tuesday"]
    assert [match.voice for match in found.matches] == ["unknown", "=Voice_A", "b"]
    write_wav(tmp_path / "audio/monday.wav", speech(3, 0), 8000)
    with pytest.raises(SpksegError, match="the audio of monday has changed"):
        spkseg.name_voices(folder, root / "model", root / "known")


def test_names_go_stale_with_the_turns(root, tmp_path, caplog):
    folder = shutil.copytree(root / "run", tmp_path / "run")
    spkseg.name_voices(folder, root / "model", root / "known", tmp_path / "names")
    write_turns(folder / "turns.tsv", [])
    warn_of_stale_exports(folder)
    assert f"{tmp_path}/names is stale" in caplog.text


def test_no_more_of_a_speaker_is_heard_than_was_asked(root, monkeypatch):
    monkeypatch.setattr("spkseg.pipeline.runs.speakers.side_of", lambda *given: len(given[-1]))
    speaker = Speaker("monday", "s0")
    speakers = read_speakers([root / "run"])
    seconds = speakers.seconds(speaker) - 0.5
    sides, _ = speakers.sides([speaker], None, seconds)
    assert sides[speaker] == pytest.approx(8000 * seconds, abs=2)


def test_a_model_that_accepts_everyone_names_no_stranger(root, monkeypatch, caplog):
    compare = Background.compare
    spkseg.name_voices(root / "run", root / "model", root / "known/b/0.wav")
    assert "does not suit" not in caplog.text
    monkeypatch.setattr(Background, "compare", lambda *arguments: 60 + compare(*arguments))
    matches = spkseg.name_voices(root / "run", root / "model", root / "known/b/0.wav").matches
    assert "does not suit" in caplog.text
    assert {match[:2] for match in matches if match.voice != "unknown"} <= {("monday", "s1")}


def test_refusals(root, tmp_path):
    def refused(cause, folder=root / "run", model=root / "model", known=root / "known", out=None):
        with pytest.raises(SpksegError, match=cause):
            spkseg.name_voices(folder, model, known, out)

    refused("no turns.tsv", folder=tmp_path)
    write_wav(tmp_path / "quiet.wav", np.zeros(40000), 8000)
    refused("quiet hold 0.0 s of speech", known=tmp_path / "quiet.wav")
    shutil.copy(root / "known/b/0.wav", tmp_path / "Unknown.wav")
    refused("cannot be a name", known=tmp_path / "Unknown.wav")
    write_lines(tmp_path / "notes/mine", ["keep"])
    refused("would be lost", out=tmp_path / "notes")
    spkseg.train_background(
        root / "background", tmp_path / "raw", systems="mfcc", fusion=False, **TINY_MFCC
    )
    refused("not calibrated", model=tmp_path / "raw")
    with pytest.raises(SpksegError, match="earlier run has a recording 'monday'"):
        spkseg.link_voices([root / "run"] * 2, root / "model")
