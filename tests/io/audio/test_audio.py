"""Decoding, against the samples that went in and the WAV files of sph2pipe."""

import os
import struct
import wave

import numpy as np
import pytest
from scipy.io import wavfile

from spkseg.io.audio import reading
from spkseg.io.audio.reading import cut_spans, read_audio, write_wav
from spkseg.io.audio.source import AudioError, AudioSource
from support import run, shared, tool

RATE = 8000


def sweep(seconds=4.0, rate=RATE):
    """A rising tone, so that any shift in time shows."""
    t = np.arange(round(seconds * rate)) / rate
    return np.rint(9000 * np.sin(2 * np.pi * (300 * t + 1000 * t**2 / seconds)))


def snr(found, wanted):
    inner = slice(200, len(wanted) - 200)
    error = found[inner] - wanted[inner]
    return 10 * np.log10(np.sum(wanted[inner] ** 2) / (np.sum(error**2) + 1e-9))


def encoded(folder, name, options="", samples=None):
    write_wav(folder / "source.wav", sweep() if samples is None else samples, RATE)
    run(tool("ffmpeg"), "-i", folder / "source.wav", *options.split(), folder / name)
    return folder / name


def channel(path, number):
    return read_audio(AudioSource(str(path), channel=number), RATE)


@pytest.mark.parametrize(
    ("name", "options", "least_snr"),
    [
        ("8-bit.wav", "-c:a pcm_u8", 30),
        ("24-bit.wav", "-c:a pcm_s24le", 150),
        ("32-bit.wav", "-c:a pcm_s32le", 150),
        ("float.wav", "-c:a pcm_f32le", 150),
        ("double.wav", "-c:a pcm_f64le", 150),
        ("mu-law.wav", "-c:a pcm_mulaw", 30),
        ("a-law.wav", "-c:a pcm_alaw", 30),
        ("rf64.wav", "-rf64 always", 150),
        ("48k.wav", "-ar 48000", 60),
        ("11k.wav", "-ar 11025", 60),
        ("x.flac", "", 150),
        ("44k.flac", "-ar 44100 -sample_fmt s32", 60),
        ("x.mp3", "-ar 22050 -b:a 64k", 20),
        ("x.opus", "-b:a 64k", 15),
        ("x.ogg", "-ar 16000", 20),
        ("x.m4a", "-ar 16000 -b:a 64k", 20),
        ("mp3-by-another-name.wav", "-f mp3", 15),
    ],
)
def test_every_format_gives_the_samples_at_their_times(tmp_path, caplog, name, options, least_snr):
    found = read_audio(encoded(tmp_path, name, options), RATE)
    assert 0 <= len(found) - len(sweep()) <= 512 * name.endswith("m4a")  # AAC fills its last frame
    assert snr(found, sweep()) > least_snr
    assert not caplog.messages


@pytest.mark.parametrize(
    "name",
    [
        *(f"sphere/123_{kind}_shn.sph" for kind in ("1pcbe", "1pcle", "2pcbe", "2pcle")),
        "sphere/123_2alaw.sph",
        "sphere-lhotse/stereo.sph",
    ],
)
def test_sphere_equals_the_wav_of_sph2pipe(name):
    path = shared(f"formats/{name}")
    rate, wanted = wavfile.read(path.with_name(path.stem.removesuffix("_shn") + ".wav"))
    for number, column in enumerate(wanted.reshape(len(wanted), -1).T, 1):
        assert np.array_equal(read_audio(AudioSource(str(path), channel=number), rate), column)


def test_shortened_mu_law_is_refused_with_the_line_that_reads_it():
    with pytest.raises(AudioError, match=r"sph2pipe -f wav -p \S+123_1ulaw_shn.sph \|"):
        read_audio(shared("formats/sphere/123_1ulaw_shn.sph"), RATE)


@pytest.mark.parametrize("name", ["plain.wav", "x.flac"])
def test_channels_are_chosen_or_mixed(tmp_path, name):
    left, right = sweep(), sweep()[::-1]
    path = encoded(tmp_path, name, samples=np.c_[left, right])
    assert np.array_equal(channel(path, 1), left)
    assert np.array_equal(channel(path, 2), right)
    assert np.array_equal(channel(path, 0), (left + right) / 2)
    with pytest.raises(AudioError, match="no channel 3; it has 2"):
        channel(path, 3)


@pytest.mark.parametrize(
    ("gains", "mixed"), [((1, 0), 0.5), ((0, 1), 0.5), ((1, -1), 1), ((0, 1, -1, 0), 0.5)]
)
def test_a_silent_or_inverted_channel_does_not_spoil_the_mix(tmp_path, gains, mixed):
    write_wav(tmp_path / "x.wav", np.outer(sweep(), gains), RATE)
    assert np.array_equal(channel(tmp_path / "x.wav", 0), mixed * sweep())


def test_samples_that_are_not_numbers_are_silence(tmp_path):
    samples, wanted = (sweep() / 32768).astype(np.float32), sweep()
    samples[[5, 900, 901, 7000]], wanted[[5, 900, 901, 7000]] = (np.nan, np.inf, -np.inf, 1e30), 0
    wavfile.write(tmp_path / "x.wav", RATE, samples)
    assert np.array_equal(read_audio(tmp_path / "x.wav", RATE), wanted)


@pytest.mark.parametrize("codec", ["pcm_s16le", "pcm_s24le"])
@pytest.mark.parametrize("length", [0, 6000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wrong_length_in_a_wav_header_is_passed_over(tmp_path, caplog, codec, length):
    path = encoded(tmp_path, "x.wav", f"-c:a {codec}")
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"data") + 4, length)
    path.write_bytes(data)
    assert np.array_equal(read_audio(path, RATE), sweep())
    assert "wrong length" in caplog.text


@pytest.mark.parametrize("tail", [b"LIST\4\0\0\0INFO", b"id3 \2\0\0\0ab", b"TAG" + bytes(125)])
def test_tags_after_the_samples_are_not_audio(tmp_path, caplog, tail):
    write_wav(tmp_path / "x.wav", sweep(), RATE)
    (tmp_path / "x.wav").write_bytes((tmp_path / "x.wav").read_bytes() + tail)
    assert np.array_equal(read_audio(tmp_path / "x.wav", RATE), sweep())
    assert not caplog.messages


@pytest.mark.parametrize("name", ["x.wav", "x.flac", "x.mp3", "x.opus"])
def test_a_truncated_file_gives_what_is_left(tmp_path, caplog, name):
    path = encoded(tmp_path, name, samples=sweep(10))
    whole = read_audio(path, RATE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 | 1])
    found = read_audio(path, RATE)
    assert 3 * RATE < len(found) < 6.5 * RATE
    assert np.array_equal(found[:-1000], whole[: len(found) - 1000])
    assert caplog.messages or name in ("x.mp3", "x.opus")  # streams may stop anywhere


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("x.mp3", "-ar 22050 -b:a 16k -write_xing 0"),
        ("x.mp3", "-ar 44100 -b:a 128k"),
        ("x.flac", ""),
        ("x.opus", ""),
        ("x.m4a", "-ar 16000"),
    ],
)
def test_times_after_damage_stay_right(tmp_path, name, options):
    path = encoded(tmp_path, name, options, sweep(20))
    whole, data = read_audio(path, RATE), path.read_bytes()
    random = np.random.default_rng(0)
    for size in (4, 60, 300, 1500) * 2:
        at = random.integers(len(data) // 4, len(data) // 2)
        path.write_bytes(data[:at] + random.bytes(size) + data[at + size :])
        found = read_audio(path, RATE)
        assert len(found) == pytest.approx(len(whole), abs=0.03 * RATE), (size, at)
        assert snr(found[16 * RATE : 19 * RATE], whole[16 * RATE : 19 * RATE]) > 20, (size, at)


def test_junk_that_looks_like_an_mp3_frame_shifts_nothing(tmp_path):
    path = encoded(tmp_path, "x.mp3", "-ar 22050 -b:a 16k -write_xing 0", sweep(10))
    whole, data = read_audio(path, RATE), path.read_bytes()
    at = data.index(b"\xff\xf3\x20", 8000)
    path.write_bytes(data[:at] + b"\xff\xf3\xa9\xe4".ljust(600, b"\1") + data[at + 600 :])
    assert snr(read_audio(path, RATE)[8 * RATE :], whole[8 * RATE :]) > 20


def test_a_stream_may_change_its_rate_and_channels(tmp_path):
    parts = ("a.mp3", "-ar 22050 -ac 1"), ("b.mp3", "-ar 44100 -ac 2")
    paths = [encoded(tmp_path, name, f"{options} -write_xing 0") for name, options in parts]
    (tmp_path / "x.mp3").write_bytes(b"".join(path.read_bytes() for path in paths))
    wanted = sum(len(read_audio(path, RATE)) for path in paths)
    assert len(read_audio(tmp_path / "x.mp3", RATE)) == pytest.approx(wanted, abs=0.03 * RATE)


def test_commands_are_read_whole_or_not_at_all(tmp_path, caplog):
    path = encoded(tmp_path, "x.flac")
    piped = AudioSource(f"ffmpeg -i {path} -f wav -", is_command=True)
    assert np.array_equal(read_audio(piped, RATE), sweep())
    assert not caplog.messages
    with pytest.raises(AudioError, match=r"exited with 3\. broke"):
        read_audio(AudioSource(f"(cat {path}; echo broke >&2; exit 3) | cat", True), RATE)


def test_what_is_not_audio_is_refused_with_its_cause(tmp_path):
    write_wav(tmp_path / "x.wav", sweep(), RATE)
    (tmp_path / "empty.wav").touch()
    (tmp_path / "page.mp3").write_text("<html>404</html>")
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile x.wav\n")
    os.mkfifo(tmp_path / "fifo.wav")
    write_wav(tmp_path / "slow.wav", sweep(), 1)
    with wave.open(str(tmp_path / "wide.wav"), "wb") as writer:
        writer.setparams((1000, 2, RATE, 0, "NONE", ""))
    causes = {
        "absent.wav": "No such file",
        "empty.wav": "it is empty",
        "page.mp3": "not audio",
        "list.wav": "not audio",
        "fifo.wav": "not a regular file",
        "slow.wav": "1 channels at 1 Hz; the limits",
        "wide.wav": "1000 channels at 8000 Hz; the limits",
    }
    for name, cause in causes.items():
        with pytest.raises(AudioError, match=f"{name}: .*{cause}"):
            read_audio(tmp_path / name, RATE)


def test_the_limit_on_length(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_HOURS", 0.001)
    write_wav(tmp_path / "x.wav", sweep(), RATE)
    with pytest.raises(AudioError, match="longer than the limit"):
        read_audio(tmp_path / "x.wav", RATE)


def test_spans_cut_from_blocks_equal_slices():
    random, samples = np.random.default_rng(0), np.arange(1000, dtype=np.float32)
    for _ in range(200):
        blocks = np.split(samples, np.sort(random.integers(0, 1000, 6)))
        spans = [(a, a + random.integers(300)) for a in np.sort(random.integers(0, 1100, 5))]
        for (first, stop), found in zip(spans, cut_spans(blocks, spans), strict=True):
            assert np.array_equal(found, samples[first:stop])
