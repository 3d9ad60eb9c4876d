"""Odd audio, odd names and untidy text files, through the whole method."""

import os
import shutil
import sys

import numpy as np
import pytest
from scipy.io import wavfile
from scipy.signal import resample_poly

import spkseg
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.audio.recordings import find_recordings
from spkseg.io.audio.source import AudioSource
from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.io.labels.rttm import read_rttm, read_uem
from spkseg.io.labels.turn_table import read_turns
from spkseg.io.store.conf import read_conf
from spkseg.options import settings_from
from spkseg.pipeline.diarize.inputs import gather_input
from spkseg.pipeline.diarize.settings import build_config
from support import forked, results, run, run_steps, tool

RATE = 8000
METHODS = pytest.mark.parametrize("method", ["default", "paper"])


def assert_same_turns(found, wanted, seconds=0.05):
    """A dozen synthetic turns leave a few roles a toss-up, which any change of sound may turn."""
    pairs = [(a.role, b.role) for a, b in zip(found, wanted, strict=True) if b.confidence > 0.6]
    assert len(pairs) >= max(len(wanted) - 4, 1) and all(a == b for a, b in pairs)
    np.testing.assert_allclose([t[1:3] for t in found], [t[1:3] for t in wanted], atol=seconds)


@METHODS
def test_recordings_without_speech_have_no_turns(tmp_path, method):
    noise = np.random.default_rng(0).normal(0, 3000, 20 * RATE)
    cases = {
        "empty": noise[:0],
        "50ms": noise[:400],
        "zeros": 0 * noise,
        "constant": 0 * noise + 5000,
        "tone": 9000 * np.sin(0.7 * np.arange(20 * RATE)),
        "hiss": noise,
    }
    for name, samples in cases.items():
        write_wav(tmp_path / f"audio/{name}.wav", samples, RATE)
    whole = spkseg.diarize(tmp_path / "audio", tmp_path / "whole", method=method)
    assert (whole.turns, whole.failed) == ([], {})
    assert whole.durations == {name: len(samples) / RATE for name, samples in cases.items()}
    done = run_steps(tmp_path / "exp", ["--audio", tmp_path / "audio"], "--method", method)
    assert "no speech in 6 recordings" in done.stderr
    assert results(tmp_path / "exp") == results(tmp_path / "whole")


@METHODS
def test_speech_without_a_gap_is_all_labelled(tower, tmp_path, method):
    pieces = [tower.samples[round(t.start * RATE) : round(t.end * RATE)] for t in tower.turns]
    write_wav(tmp_path / "x.wav", np.concatenate(pieces), RATE)
    result = spkseg.diarize(tmp_path / "x.wav", method=method)
    assert sum(turn.end - turn.start for turn in result.turns) > 0.9 * result.durations["x"]


@METHODS
def test_one_transmission_is_one_turn(tower, tmp_path, method):
    write_wav(tmp_path / "x.wav", tower.samples[: round(tower.turns[0].end * RATE) + 80], RATE)
    (turn,) = spkseg.diarize(tmp_path / "x.wav", method=method).turns
    assert turn[1:3] == pytest.approx(tower.turns[0][1:3], abs=0.05)


CHANGES = {
    "clipped": lambda x: np.clip(x, *np.percentile(x, [2, 98])),
    "dc": lambda x: x / 2 + 8000,
    "quiet": lambda x: x / 8,
    "left only": lambda x: np.c_[x, 0 * x],
    "right only": lambda x: np.c_[0 * x, x],
    "inverted": lambda x: np.c_[x, -x],
    "nan": lambda x: np.where(np.arange(len(x)) % 9973, x, np.nan),
}


@pytest.mark.parametrize("change", CHANGES)
def test_flawed_audio_gives_the_same_turns(tower, tmp_path, change):
    wavfile.write(tmp_path / "x.wav", RATE, (CHANGES[change](tower.samples) / 32768).astype("f"))
    assert_same_turns(spkseg.diarize(tmp_path / "x.wav").turns, tower.turns)


def test_a_folder_of_mixed_formats_rates_and_cases(tower, tmp_path):
    files = {
        "u8.WAV": "-c:a pcm_u8",
        "mu.Wav": "-c:a pcm_mulaw",
        "deep/s24.wav": "-c:a pcm_s24le -ar 16000",
        "f.FLAC": "-ar 11025",
        "m.MP3": "-ar 22050 -b:a 48k",
        "a.m4a": "-ar 16000",
    }
    write_wav(tmp_path / "deep/48k.wav", resample_poly(tower.samples, 6, 1), 48000)
    outputs = [word for name, text in files.items() for word in (*text.split(), tmp_path / name)]
    run(tool("ffmpeg"), "-i", tower.wav, *outputs)
    for ignored in "notes.txt", "._u8.WAV":
        (tmp_path / ignored).write_text("not audio")
    result = spkseg.diarize(tmp_path)
    assert (list(result.durations), result.failed) == (
        ["48k", "a", "f", "m", "mu", "s24", "u8"],
        {},
    )
    for name in result.durations:
        # The noise of 8 bits fills the gaps.
        own = [turn for turn in result.turns if turn.recording == name]
        assert_same_turns(own, tower.turns, 0.1 if name == "u8" else 0.05)


def test_the_choice_of_channel_is_logged_and_kept_between_stages(tower, tmp_path):
    write_wav(tmp_path / "a.wav", np.c_[tower.samples[::-1], tower.samples], RATE)
    inputs = ["--audio", tmp_path / "a.wav"]
    assert (
        "a-ch2 has 2 channels: reading channel 2"
        in run_steps(tmp_path / "exp", inputs, last=1).stderr
    )
    said = run_steps(tmp_path / "exp", inputs, "--channel=2", last=1).stderr
    assert "a has 2 channels: reading channel 2" in said
    run_steps(tmp_path / "exp", [], "--channel=2", "--report=false", first=2)
    assert read_turns(tmp_path / "exp/turns.tsv") == tower.turns

    (tmp_path / "wav.scp").write_text(f"a {tmp_path}/a.wav\n")
    (tmp_path / "reco2file_and_channel").write_text("a call B\n")
    assert spkseg.diarize(data=tmp_path).turns == tower.turns


def test_a_pipe_in_wav_scp(tower, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/wav.scp").write_text(f"a cat {tower.wav} | {tool('sox')} - -t sph - |\n")
    run_steps(tmp_path / "exp", ["--data", tmp_path / "data"], "--report=false")
    assert read_turns(tmp_path / "exp/turns.tsv") == tower.turns


@METHODS
def test_given_segments_all_get_a_label_however_short_or_silent(tower, tmp_path, method):
    write_wav(tmp_path / "a.wav", np.r_[tower.samples[:80_000], np.zeros(16_000)], RATE)
    given = {"u1": "0 3", "u2": "2 6", "u3": "6 6.005", "u4": "7 7.1", "u5": "10 11", "u6": "11 -1"}
    given["u7"] = "11.5 12.3"
    (tmp_path / "segments").write_text("".join(f"{k} a {v}\n" for k, v in given.items()))
    inputs = ["--audio", tmp_path / "a.wav", "--segments", tmp_path / "segments"]
    run_steps(tmp_path / "exp", inputs, "--method", method)
    turns = spkseg.diarize(tmp_path / "a.wav", segments=tmp_path / "segments", method=method).turns
    assert turns == read_turns(tmp_path / "exp/turns.tsv")
    wanted = [(0, 3), (2, 6), (6, 6.005), (7, 7.1), (10, 11), (11, 12), (11.5, 12)]
    assert [turn[1:3] for turn in turns] == wanted

    for text, cause in ("late a 11 12.6", "late lies past the recording's end"), ("", "is empty"):
        (tmp_path / "segments").write_text(text)
        with pytest.raises(spkseg.SpksegError, match=cause):
            spkseg.diarize(tmp_path / "a.wav", segments=tmp_path / "segments")


NAMES = {
    "two  words.wav": "two__words",
    "v1.2.final.wav": "v1.2.final",
    "café 東京.wav": "café_東京",
    'it\'s "it".wav': 'it\'s_"it"',
    "$(touch ran) `touch ran`.wav": "$(touch_ran)_`touch_ran`",
    "a|b.wav": "a|b",
    "<script>.wav": "<script>",
    "#1.wav": "_1",
    "=1+1.wav": "=1+1",
    "-x JOB\\n%s.wav": "-x_JOB\\n%s",
    "new\nline.wav": "new_line",
    os.fsdecode(b"latin\xe9.wav"): "latin_",
    "x/same.wav": "x_same",
    "y/same.wav": "y_same",
    "twin.wav": "twin_wav",
    "twin.flac": "twin_flac",
}


def test_names_stay_names(tower, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in NAMES:
        write_wav(tmp_path / "audio" / name, tower.samples[:80_000], RATE)
    shutil.copy(tmp_path / "audio/twin.wav", tmp_path / "touch ran |")
    (tmp_path / "audio" / os.fsdecode(b"bad\xe9.wav")).touch()
    inputs = ["--audio", "audio", "--audio", "touch ran |"]
    exp = tmp_path / "é $x 'JOB' [1]"
    run_steps(exp, inputs, "--pool=false")
    forked("spkseg", "diarize", *inputs[1::2], "--pool=false", "--out", "whole", status=1)
    assert results(exp) == results(tmp_path / "whole")
    ids = {*NAMES.values(), "touch_ran_|"}
    assert {turn.recording for turn in read_turns(exp / "turns.tsv")} == ids
    assert {span.recording for span in read_rttm(exp / "roles.rttm")} == ids
    assert "\n'=1+1\t" in (exp / "turns.tsv").read_text()
    assert (exp / "failed").read_text().endswith(".wav: it is empty\n")
    assert not (tmp_path / "ran").exists()

    (exp / "data/wav.scp").write_text((exp / "segmented/wav.scp").read_text())
    lengths = run(tool("wav-to-duration"), f"scp:{exp}/data/wav.scp", "ark,t:-", cwd=tmp_path)
    assert dict(map(str.split, lengths.stdout.splitlines())) == dict.fromkeys(ids, "10")
    assert not (tmp_path / "ran").exists()


def test_finding_recordings(tmp_path):
    for name in "a b.wav", "out/clip.wav", "other/a b.wav", "other/a_b.wav":
        write_wav(tmp_path / "audio" / name, np.zeros(1), RATE)
    file = tmp_path / "audio/a b.wav"
    assert find_recordings([file, file]) == {"a_b": AudioSource(str(file))}
    with pytest.raises(spkseg.SpksegError, match="would have the same recording id"):
        find_recordings([tmp_path / "audio/other"])
    shutil.rmtree(tmp_path / "audio/other")
    assert list(find_recordings([tmp_path / "audio"], skip=tmp_path / "audio/out")) == ["a_b"]
    (tmp_path / "links").mkdir()
    (tmp_path / "links/clips").symlink_to(tmp_path / "audio/out")
    (tmp_path / "links/loop").symlink_to(tmp_path / "links")
    assert list(find_recordings([tmp_path / "links"])) == ["clip"]
    with pytest.raises(spkseg.SpksegError, match="absent: no such file or folder"):
        find_recordings([tmp_path / "absent"])


FILES = {
    "wav.scp": "a /x/a.wav\nb cat /x/b.wav |\n",
    "segments": "u1 a 0.5 2\nu2 b 1 -1\n",
    "utt2spk": "u1 s\nu2 t\n",
    "spk2gender": "s f\nt m\n",
    "conf": "audio=take#2\n--num-speakers = 3 # three\n",
    "rttm": "SPEAKER a 1 0.5 1.5 <NA> <NA> pilot <NA> <NA>\nSPEAKER b 1 1 2 <NA> <NA> x <NA>\n",
    "uem": "a 1 0 10\na 1 20 30\nb 1 0 5\n",
}
UNTIDY = {
    "as it is": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "joined files with BOMs": lambda text: "".join("\ufeff" + s for s in text.splitlines(True)),
    "tabs": lambda text: text.replace(" ", "\t").replace("cat\t", "cat "),
    "blank lines": lambda text: "\n" + text.replace("\n", " \n\t\n  "),
    "comments": lambda text: f"# one\n;; two\n{text}",
    "any order": lambda text: "".join(text.splitlines(True)[::-1]),
    "no final newline": str.rstrip,
    "nine fields": lambda text: text.replace("<NA> <NA>\n", "<NA>\n"),
    "lower case": lambda text: text.replace("SPEAKER", "speaker"),
    "zero length": lambda text: text + "SPEAKER a 1 4 0 <NA> <NA> y <NA>" * ("SPEAKER" in text),
}


def read_all(folder, changes):
    for name, text in (FILES | changes).items():
        (folder / name).write_bytes(text.encode(errors="surrogateescape"))
    conf = {setting.name: setting.value for setting in read_conf(folder / "conf")}
    return read_data_dir(folder), conf, read_rttm(folder / "rttm"), read_uem(folder / "uem")


@pytest.mark.parametrize("habit", UNTIDY)
def test_untidy_files_read_the_same(tmp_path, habit):
    data, conf, rttm, uem = read_all(tmp_path, {k: UNTIDY[habit](v) for k, v in FILES.items()})
    assert data.recordings == {"a": AudioSource("/x/a.wav"), "b": AudioSource("cat /x/b.wav", True)}
    assert data.segments == {"u1": ("a", 0.5, 2), "u2": ("b", 1, -1)}
    assert (data.utt2spk, data.tables["spk2gender"]) == (
        {"u1": "s", "u2": "t"},
        {"s": "f", "t": "m"},
    )
    assert conf == {"audio": "take#2", "--num-speakers": "3"}
    assert rttm == [("a", 0.5, 2, "pilot"), ("b", 1, 3, "x")]
    assert uem == {"a": [(0, 10), (20, 30)], "b": [(0, 5)]}


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("wav.scp", "a /y.wav", "duplicate id 'a', first on line 1"),
        ("wav.scp", "c", "nothing follows"),
        ("wav.scp", "c /caf\udce9.wav", "not UTF-8"),
        ("segments", "u3 c 0 1", "unknown recording 'c'"),
        ("segments", "u3 a 2 1", "not after its start"),
        ("segments", "u3 a 1,5 2", "use a decimal point"),
        ("segments", "u3 a nan 2", "not a number"),
        ("segments", "u3 a 0 1e99", "not between"),
        ("segments", "u3 a 1", "expected"),
        ("utt2spk", "u3 s", "not an id"),
        ("conf", "num_speakers=4", "was set to '3'"),
        ("conf", "pool true", "expected name=value"),
        ("conf", "a='b", "no closing quotation"),
        ("rttm", "SPEAKR a 1 0 1 <NA> <NA> x <NA>", "not an RTTM record type"),
        ("rttm", "SPEAKER a 1 0 -1 <NA> <NA> x <NA>", "not between"),
        ("rttm", "SPEAKER a 1 0 1", "expected"),
        ("rttm", "SPEAKER a 1 0 1 <NA> <NA> pilot 2 <NA> <NA>", "found 11 fields"),
        ("uem", "a 1 9 8", "before its start"),
    ],
)
def test_a_faulty_line_is_named(tmp_path, name, line, cause):
    number = FILES[name].count("\n") + 1
    with pytest.raises(spkseg.SpksegError, match=f"/{name}:{number}: .*{cause}"):
        read_all(tmp_path, {name: FILES[name] + line})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_speaker": 2}, "did you mean 'num-speakers'"),
        ({"num_speakers": 1.5}, "must be a whole number"),
        ({"keep_fraction": 2}, "at most 1"),
        ({"collar": "nan"}, "finite"),
        ({"method": "best"}, "default or paper"),
        ({"pool": "yes"}, "true or false"),
        ({"uem": "x"}, "only with a reference"),
    ],
)
def test_a_bad_option_is_refused_before_any_output(tower, tmp_path, options, message):
    with pytest.raises(spkseg.SpksegError, match=message):
        spkseg.diarize(tower.wav, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def gathered(path, segments=None, **options):
    audio, data = ([], path) if (path / "wav.scp").exists() else ([path], None)
    return gather_input(audio, data, segments, build_config(settings_from(options, "test")), None)


def channels_in(data):
    return {name: source.channel for name, source in data.recordings.items()}


def test_copies_of_a_signal_are_one_recording_and_other_signals_are_their_own(tower, tmp_path):
    x, y = tower.samples, tower.samples[::-1]
    hiss = np.random.default_rng(0).normal(0, 60, len(x))
    hum = 2000 * np.sin(2 * np.pi * 50 * np.arange(len(x)) / RATE)
    write_wav(tmp_path / "source.wav", x, RATE)
    run(tool("ffmpeg"), "-i", tmp_path / "source.wav", "-b:a", "16k", tmp_path / "lossy.mp3")
    cases = {
        "same": (x, -x / 20 + hiss / 20),
        "lossy": (x, np.resize(read_audio(tmp_path / "lossy.mp3", RATE), len(x))),
        "delayed": (x, np.roll(x, 2400)),
        "dead": (hiss, x),
        "crosstalk": (x / 2 + y / 20 + hum, y / 2 + x / 20 + hum),
        "faint": (x, y / 100),
        "many": (x / 10, 0 * x, y, x, -y),
    }
    for name, columns in cases.items():
        write_wav(tmp_path / f"in/{name}.wav", np.column_stack(columns), RATE)
    assert channels_in(gathered(tmp_path / "in")) == {
        **{"same": 0, "lossy": 0, "delayed": 1, "dead": 2, "many-ch3": 3, "many-ch4": 4},
        **{f"{name}-ch{k}": k for name in ("crosstalk", "faint") for k in (1, 2)},
    }
    assert channels_in(gathered(tmp_path / "in", channel=2)) == dict.fromkeys(cases, 2)


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".ogg"])
def test_tracks_are_channels_counted_on(tower, tmp_path, suffix):
    x, y = tower.samples[:160_000], tower.samples[160_000:0:-1]
    write_wav(tmp_path / "a.wav", np.c_[x, x], RATE)
    write_wav(tmp_path / "b.wav", y, RATE)
    tracks = ["-i", tmp_path / "a.wav", "-i", tmp_path / "b.wav", "-map", "0", "-map", "1"]
    run(tool("ffmpeg"), *tracks, tmp_path / f"x{suffix}")
    found = gathered(tmp_path / f"x{suffix}").recordings
    assert list(found) == ["x-ch1", "x-ch3"]
    for source, wanted in zip(found.values(), (x, y), strict=True):
        assert np.corrcoef(read_audio(source, RATE)[: len(x)], wanted)[0, 1] > 0.9


def test_unrelated_channels_go_through_every_stage_apart(tower, tmp_path):
    write_wav(tmp_path / "a.wav", np.c_[tower.samples[::-1], tower.samples], RATE)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/wav.scp").write_text(f"a cat {tmp_path}/a.wav |\n")
    options = "--pool=true", "--report=false"
    run_steps(tmp_path / "exp", ["--data", tmp_path / "data"], *options)
    forked("spkseg", "diarize", tmp_path / "a.wav", "--out", tmp_path / "whole", *options)
    assert results(tmp_path / "exp") == results(tmp_path / "whole")
    right = [t[1:] for t in read_turns(tmp_path / "exp/turns.tsv") if t.recording == "a-ch2"]
    assert right == [turn[1:] for turn in tower.turns]
    pools = {"pool-ch1": ["a-ch1"], "pool-ch2": ["a-ch2"]}
    assert read_data_dir(tmp_path / "exp/data").pools == pools
    assert gathered(tmp_path / "exp/data", pool=True).pools == pools

    forked("spkseg", "export", tmp_path / "whole", "--format=kaldi", "--out", tmp_path / "kaldi")
    exported = read_data_dir(tmp_path / "kaldi").recordings["a-ch2"]
    assert np.array_equal(read_audio(exported, RATE), read_audio(tower.wav, RATE))

    (tmp_path / "data/reco2file_and_channel").write_text("a call B\n")
    assert channels_in(gathered(tmp_path / "data")) == {"a": 2}
    (tmp_path / "segments").write_text("u a 0 3\n")
    with pytest.raises(spkseg.SpksegError, match=r"a\.wav: channels 1 and 2 are unrelated"):
        spkseg.diarize(tmp_path / "a.wav", segments=tmp_path / "segments")


def write_calls(tower, folder, pattern):
    for number, turn in enumerate(tower.turns, 1):
        samples = tower.samples[round(turn.start * RATE) : round(turn.end * RATE)]
        write_wav(folder / pattern.format(number), np.pad(samples, 800), RATE)


def test_a_pool_is_in_natural_order_and_holds_no_copies(tower, tmp_path, caplog):
    write_calls(tower, tmp_path / "padded", "tx_{:02d}.wav")
    write_calls(tower, tmp_path / "bare", "tx_{}.wav")
    assert len(tower.turns) > 10
    shutil.copy(tmp_path / "bare/tx_2.wav", tmp_path / "bare/tx_2 copy.wav")
    for number, name in (3, "tx_3b.m4a"), (4, "a.mp3"), (5, "b.flac"):
        run(tool("ffmpeg"), "-i", tmp_path / f"bare/tx_{number}.wav", tmp_path / "bare" / name)

    def labels(turns):
        return sorted((int(turn.recording[3:]), *turn[1:]) for turn in turns)

    wanted = labels(spkseg.diarize(tmp_path / "padded", pool=True).turns)
    with caplog.at_level("INFO"):
        assert labels(spkseg.diarize(tmp_path / "bare", pool=True).turns) == wanted
    assert "as copies: a (of tx_4), b (of tx_5), tx_2_copy (of tx_2) and 1 more" in caplog.text
    run_steps(tmp_path / "exp", ["--audio", tmp_path / "bare"], "--pool=true", "--report=false")
    assert labels(read_turns(tmp_path / "exp/turns.tsv")) == wanted
    assert len(gathered(tmp_path / "bare", pool=False).recordings) == len(tower.turns) + 4


def test_copies_that_differ_only_in_gain_or_tags_are_left_out_of_a_pool(tower, tmp_path):
    x, y = np.split(tower.samples[: 20 * RATE], 2)
    for name, samples in {"a": x, "b": x / 3, "c": y}.items():
        write_wav(tmp_path / f"gain/{name}.wav", samples, RATE)
    assert list(gathered(tmp_path / "gain", pool=True).recordings) == ["a", "c"]
    (tmp_path / "tags").mkdir()
    tagged = "-metadata", "title=Tower", tmp_path / "tags/b.mp3"
    run(tool("ffmpeg"), "-i", tmp_path / "gain/a.wav", tmp_path / "tags/a.mp3", *tagged)
    assert len(gathered(tmp_path / "tags", pool=True).recordings) == 1


def test_a_folder_gives_its_audio_whatever_the_ending_and_says_what_is_left(
    tower, tmp_path, caplog
):
    folder = tmp_path / "in"
    write_wav(folder / "wav.dat", tower.samples[:80_000], RATE)
    for name, options in ("open.tmp", "-f mp3 -id3v2_version 0"), ("film.mp4", ""), ("w.w64", ""):
        run(tool("ffmpeg"), "-i", folder / "wav.dat", *options.split(), folder / name)
    picture = ["-f", "lavfi", "-i", "color=s=16x16:d=0.2"]
    run(tool("ffmpeg"), *picture, folder / "mute.mp4", "-frames:v", "1", folder / "photo.jpg")
    for number in range(50):
        (folder / f"{number:02d}.json").write_text("{}")
    (folder / "noise.bin").write_bytes(np.random.default_rng(0).bytes(100_000))
    (folder / "broken.aiff").write_text("not audio")
    (folder / "a-link.wav").symlink_to(folder / "w.w64")
    (folder / "z-link.wav").hardlink_to(folder / "wav.dat")
    spkseg.diarize(folder / "wav.dat", folder / "run")
    for kind in "clips", "kaldi":
        forked("spkseg", "export", folder / "run", "--format", kind, "--out", folder / kind)
    with caplog.at_level("INFO"):
        assert list(find_recordings([folder])) == ["broken", "film", "open", "w", "wav"]
    for said in (
        "files like",
        "00.json",
        "audio track",
        "a-link.wav",
        "written by spkseg",
        "noise.bin",
    ):
        assert said in caplog.text
    assert len(find_recordings([folder / "clips"])) == len(list(folder.glob("clips/*.wav"))) > 0


def test_plain_wav_beside_text_does_not_load_ffmpeg(tower, tmp_path):
    shutil.copy(tower.wav, tmp_path / "a.wav")
    (tmp_path / "a.json").write_text("{}")
    code = "import spkseg, sys; spkseg.diarize(sys.argv[1], pool=True); print('av' in sys.modules)"
    assert run(sys.executable, "-c", code, tmp_path).stdout == "False\n"
