"""Joined, unfinished, damaged and wrongly declared files are read right, or refused."""

import os
import random
import struct
from contextlib import suppress

import numpy as np
import pytest
from scipy.signal import lfilter

from spkseg.io.audio import headers
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.audio.source import AudioError, AudioSource
from spkseg.io.audio.wav import is_plain_wav
from support import run, tool

RATE = 8000
pytestmark = pytest.mark.filterwarnings("error")
FORMATS = {
    "16.wav": "",
    "24.wav": "-c:a pcm_s24le -ar 16000 -ac 2",
    "rf64.wav": "-rf64 always",
    "rf64-float.wav": "-rf64 always -c:a pcm_f32le",
    **{
        f"x.{suffix}": ""
        for suffix in ["w64", "aiff", "au", "caf", "flac", "ogg", "opus", "m4a", "webm", "mp3"]
    },
    "flac.oga": "-c:a flac",
    "flac.mka": "-c:a flac",
    "x.wma": "-ar 16000 -b:a 32k",
    "x.aac": "",
    "bare.mp3": "-q:a 5 -write_xing 0 -id3v2_version 0",
    "bare-22k.mp3": "-q:a 5 -ar 22050 -write_xing 0 -id3v2_version 0",
    "steady.mp3": "-b:a 16k -ar 22050 -write_xing 0 -id3v2_version 0",
}


def syllables(seconds=6, level=3000):
    """Coloured noise that swells and fades."""
    noise = lfilter([1], [1, -1.1, 0.5], np.random.default_rng(0).normal(size=seconds * RATE))
    return np.rint(level * noise / noise.std() * np.sin(np.arange(len(noise)) / 700) ** 2)


SOUND = syllables()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    write_wav(folder / "source.wav", SOUND, RATE)
    outputs = [word for name, text in FORMATS.items() for word in (*text.split(), folder / name)]
    run(tool("ffmpeg"), "-i", folder / "source.wav", *outputs)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def read(tmp_path):
    def samples_of(data, name="x"):
        (tmp_path / name).write_bytes(data)
        return read_audio(tmp_path / name, RATE)

    return samples_of


def wav(data, bits=16, tag=1, order="<"):
    form = struct.pack(f"{order}4sIHHIIHH", b"fmt ", 16, tag, 1, RATE, 1000 * bits, bits // 8, bits)
    body = b"WAVE" + form + struct.pack(f"{order}4sI", b"data", len(data)) + data
    return struct.pack(f"{order}4sI", b"RIFF" if order == "<" else b"RIFX", len(body)) + body


def sphere(data, order):
    fields = f"sample_byte_format -s2 {order}\nsample_n_bytes -i 2\nchannel_count -i 1\n"
    fields += f"sample_rate -i {RATE}\nsample_count -i {len(data) // 2}\n"
    return f"NIST_1A\n   1024\n{fields}end_head\n".encode().ljust(1024) + data


def start_of(part, whole):
    """In seconds, by cross-correlation."""
    size = len(part) + len(whole)
    products = np.fft.irfft(np.fft.rfft(whole, size) * np.fft.rfft(part, size).conj())
    return products.argmax() / RATE


@pytest.mark.parametrize("name", [name for name in FORMATS if not name.endswith(("aac", "mp3"))])
def test_joined_files_are_read_one_after_another(files, read, monkeypatch, name):
    monkeypatch.setattr(headers, "SCAN_BYTES", 1001)
    parts = [files[name], files[name], files["x.mp3"], sphere(bytes(16000), "01"), files["24.wav"]]
    parts.insert(3, files["x.flac"])
    found, wanted = read(b"".join(parts)), np.concatenate(list(map(read, parts)))
    assert len(found) == pytest.approx(len(wanted), abs=1)
    levels = [x[: len(x) // 800 * 800].reshape(-1, 800).std(axis=1) for x in (found, wanted)]
    np.testing.assert_allclose(*levels, rtol=0.05, atol=30)


@pytest.mark.parametrize("length", [0, 48_000])
@pytest.mark.parametrize(
    ("name", "mark", "offset", "form"),
    [
        ("rf64.wav", b"ds64", 16, "<Q"),
        ("rf64-float.wav", b"ds64", 16, "<Q"),
        ("x.w64", b"data", 16, "<Q"),
        ("x.aiff", b"SSND", 4, ">I"),
        ("x.au", b".snd", 8, ">I"),
        ("x.caf", b"data", 4, ">Q"),
    ],
)
def test_a_header_with_too_short_a_length(files, read, name, mark, offset, form, length):
    data = bytearray(files[name])
    struct.pack_into(form, data, data.index(mark) + offset, length)
    if length or name.endswith(("wav", "caf")):
        assert np.array_equal(read(data), SOUND)
    else:
        with pytest.raises(AudioError):
            read(data)


def test_a_wav_past_four_gigabytes_is_laid_out_to_its_end(tmp_path):
    """Its length has wrapped round. The file is sparse."""
    path = tmp_path / "x.wav"
    path.write_bytes(wav(SOUND.astype("<i2").tobytes()))
    os.truncate(path, size := path.stat().st_size + (1 << 32))
    with path.open("rb") as file:
        assert headers.wav_layout(headers.Extent("x", file.fileno(), 0, size)).stop_byte == size


@pytest.mark.parametrize("name", ["x.m4a", "x.webm", "x.opus", "x.wma", "x.aac", "x.flac"])
def test_a_file_is_refused_if_much_of_it_is_left_unread(files, read, name):
    with pytest.raises(AudioError):
        read(files[name] + SOUND.astype("<i2").tobytes())


@pytest.mark.parametrize("level", [300, 3000])
def test_either_byte_order_is_read_whatever_the_header_says(read, tmp_path, level):
    floor = np.random.default_rng(1).integers(-9, 9, 40 * RATE)
    wanted = np.r_[floor, syllables(level=level)]
    for data in (wanted.astype(kind).tobytes() for kind in ("<i2", ">i2")):
        for file in sphere(data, "01"), sphere(data, "10"), wav(data, order=">"), wav(data):
            assert np.array_equal(read(file), wanted)
    assert not is_plain_wav(AudioSource(str(tmp_path / "x")), RATE)


def test_no_right_file_is_taken_for_a_swapped_one(read):
    chance, time = np.random.default_rng(0), np.arange(3 * RATE)
    keyed = time // 3000 % 2
    sounds = [chance.uniform(-32768, 32767, len(time)), 1e9 * SOUND, 40 * SOUND]
    sounds += [32767 * np.sin(step * time) for step in np.pi * chance.uniform(0, 1, 20)]
    sounds += [256 * chance.integers(-128, 128, len(time)) * keyed, 256 * np.rint(SOUND / 100)]
    sounds += [32767 * chance.choice([-1, 0, 1], len(time)), sounds[0] * keyed]
    for sound in sounds:
        samples = sound.clip(-32768, 32767).astype("<i2")
        assert np.array_equal(read(wav(samples.tobytes())), samples)


def test_samples_of_another_size_or_without_a_header_are_refused(read):
    short = SOUND.astype("<i2").tobytes()
    long = (SOUND * 251).astype("<i4").view("u1").reshape(-1, 4)[:, :3]
    for data in (
        wav(long.tobytes()),
        wav(long[:, ::-1].tobytes(), 24),
        wav(short, 24),
        wav(short, 32, 3),
    ):
        with pytest.raises(AudioError, match="not of the size or byte order"):
            read(data)
    for name in "x.raw", "x.wav", "x.mp3", "x.aac", "x.flac":
        with pytest.raises(AudioError, match=name):
            read(short, name)


@pytest.mark.parametrize(
    ("name", "options", "since"),
    [
        *((name, "", 3) for name in ("x.webm", "x.m4a", "x.opus", "x.ogg")),
        ("x.mka", "-c:a pcm_u8", 3),
        ("x.mka", "-c:a flac", 0),
        ("x.m4a", "", 0),
    ],
)
def test_a_jump_in_the_timestamps_or_a_late_start_is_silence(tmp_path, name, options, since):
    write_wav(tmp_path / "source.wav", SOUND, RATE)
    jump = ["-af", f"asetpts='PTS+gte(T,{since})*9/TB'", *options.split()]
    run(tool("ffmpeg"), "-i", tmp_path / "source.wav", *jump, tmp_path / name)
    found = read_audio(tmp_path / name, RATE)
    assert start_of(SOUND[5 * RATE :], found) == pytest.approx(14, abs=0.02)
    assert np.abs(found[5 * RATE : 8 * RATE]).max() == 0


@pytest.mark.parametrize("name", ["x.ogg", "x.opus"])
def test_an_ogg_stream_that_was_joined_late_starts_at_zero(files, read, name):
    pages = files[name].split(b"OggS")
    found = read(b"OggS".join(pages[:3] + pages[6:]))
    assert len(found) / RATE == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("name", ["bare.mp3", "bare-22k.mp3", "steady.mp3"])
def test_stray_bytes_in_mp3_take_no_time(files, read, name):
    chance, clean = random.Random(0), read(files[name] * 8)
    found = read(b"".join(files[name] + chance.randbytes(chance.randint(1, 22)) for _ in range(8)))
    assert len(found) == len(clean)
    assert np.abs(found - clean).max() < 1


def test_raw_aac_with_damage_keeps_its_times_or_is_refused(files, read):
    chance, data, refused = random.Random(0), files["x.aac"], 0
    wanted = len(read(data))
    for size in (8, 100, 700, 3000) * 10:
        at = chance.randrange(len(data) // 4, len(data) // 2)
        try:
            assert len(read(data[:at] + chance.randbytes(size) + data[at + size :])) == wanted
        except AudioError as error:
            refused += "later times" in str(error)
    assert refused >= 20
    assert len(read(data[100:], "x.aac")) > 0.9 * wanted
    assert len(read(data + b"ID3\4" + bytes(6) + data)) == 2 * wanted


@pytest.mark.parametrize("name", FORMATS)
def test_any_bytes_give_audio_or_an_audio_error(files, read, capfd, name):
    chance = random.Random(name)
    for number in range(int(os.environ.get("SPKSEG_FUZZ", 150)) // 5):
        data = files[name][: chance.choice([number % 100, 6000, 30_000])]
        for _ in range(chance.randint(0, 3)):
            at = chance.randint(0, min(len(data), chance.choice([64, 400, 30_000])))
            scrap = chance.choice([chance.randbytes(1), chance.randbytes(4), bytes(4), b"\xff" * 4])
            data = data[:at] + scrap + data[at + chance.choice([0, len(scrap), len(scrap)]) :]
        with suppress(AudioError):
            assert np.isfinite(read(data, name)).all()
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.parametrize("first", ["16.wav", "24.wav"])
@pytest.mark.parametrize("second", ["bare.mp3", "steady.mp3", "x.aac"])
def test_bare_frames_after_a_wav_are_not_taken_for_samples(files, read, first, second):
    with pytest.raises(AudioError, match=f"last {len(files[second])} bytes cannot be read"):
        read(files[first] + files[second])
