"""Each corpus recipe, on a miniature cut from the demo and laid out as that corpus is."""

import csv
import random
from contextlib import suppress

import numpy as np
import pytest

from corpora import atc0, atco2, own, uwb_atcc
from kaldi_scripts import assert_kaldi_accepts
from spkseg import SpksegError
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.io.labels.rttm import read_rttm
from spkseg.io.labels.table import write_audacity
from spkseg.io.labels.textgrid import write_textgrid
from spkseg.io.labels.turn_table import read_turns
from support import DEMO, ROOT, run

TURNS = read_rttm(DEMO / "demo.rttm")[:24]
STEM = "LKPR_RUZYNE_Radar_North_120_520MHz_{}_{:06d}"


@pytest.fixture(scope="module")
def audio():
    return read_audio(DEMO / "demo.opus", 16000)


def pieces(audio, size, rate=8000):
    """The samples and the turns of each stretch of `size` turns, with times from its start."""
    for first in range(0, len(TURNS), size):
        turns = TURNS[first : first + size]
        zero, last = turns[0].start, turns[-1].end
        samples = audio[round(16000 * zero) : round(16000 * last) : 16000 // rate]
        yield samples, [(round(t.start - zero, 2), round(t.end - zero, 2), t.label) for t in turns]


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def sphere(samples):
    fields = f"sample_count -i {len(samples)}\nsample_n_bytes -i 2\nchannel_count -i 1\n"
    fields += "sample_byte_format -s2 01\nsample_rate -i 8000\nsample_coding -s3 pcm\n"
    header = f"NIST_1A\n   1024\n{fields}end_head\n".encode().ljust(1024)
    return header + samples.clip(-32768, 32767).astype("<i2").tobytes()


def make_atc0(root, audio):
    for (samples, turns), site, suffix in zip(
        pieces(audio, 12), ("bos", "dca"), ("sph", "wav"), strict=True
    ):
        folder = root / f"atc0_{site}/data"
        tape = sphere(samples)
        if site == "dca":  # these state the wrong byte order
            tape = tape[:1024] + np.frombuffer(tape[1024:], "<i2").byteswap().tobytes()
        save(folder / f"audio/{site}_1.{suffix}", tape)
        text = '((TAPE-HEADER "Tape 1 (side A; \\"final\\""))\n'
        for number, (start, end, label) in enumerate(turns):
            talker = (
                {"bos": "F1-1", "dca": "DR_2"}[site] if "controller" in label else f"N{label[-1]}*"
            )
            text += f"((FROM {talker})\r\n {f'(NUM L02F1-{number})' * (number % 2)} (TO F1-1)\n"
            text += (
                f'(TEXT WE (QUOTE LL)\n HOLD (SHORT PAUSE)) (TIMES {start} {end}) (COMMENT ":)"))\n'
            )
        text += "((FROM N9) (TEXT A) (TIMES 5.0 5.0))\n((FROM N9) (TEXT B) (TIMES 9 8))\n"
        save(folder / f"transcripts/{site}_1.txt", f'{text}((TAPE-TAIL "end"))'.encode())
        save(folder / f"transcripts/._{site}_1.txt", b"\0\5)))")
        save(folder / f"audio/._{site}_1.{suffix}", b"\0\5")
    save(root / "docs/readme.txt", b"1) not a transcript")


def make_uwb_atcc(root, audio):
    for number, (samples, turns) in enumerate(pieces(audio, 8)):
        folders = ("audio", "transcripts") if number else (".", ".")
        write_wav(root / folders[0] / f"ACCU-{number}.wav", samples, 8000)
        text = '<?xml version="1.0" encoding="CP1250"?>\n<!DOCTYPE Trans SYSTEM "trans-14.dtd">\n'
        text += f'<Trans audio_filename="e2_ACCU-{number}"><Episode><Section>\n'
        text += f'<Turn startTime="0" endTime="{turns[-1][1]}">\n'
        for index, (start, end, label) in enumerate(turns):
            said = "[ground]dobrý den Ruzyně" if "controller" in label else "[air]R&amp;D"
            if (number, index) == (0, 0):
                said = "[ground_|]go ahead[|_ground] [air_|]roger[|_air]"
            text += f'<Sync time="{start}"/>\n{said}\n'
            text += f'<Sync time="{end}"/>\n[noise]\n' * (index < 7)
        text += "</Turn></Section></Episode></Trans>" * (number != 1)
        name = "renamed" if number == 2 else f"ACCU-{number}"
        save(root / folders[1] / f"{name}.trs", text.encode("cp1250"))


def make_atco2(root, audio):
    for number, (samples, turns) in enumerate(pieces(audio, 2, 16000)):
        stem = root / "DATA" / STEM.format(20201025 + (number == 11), number)
        write_wav(stem.with_suffix(".wav"), samples, 16000)
        text = '<?xml version="1.0" encoding="utf-8"?>\n<data>\n'
        for index, (start, end, label) in enumerate(turns):
            name = "Ruzyně RADAR" if "controller" in label else f"CSA{label[-1]}"
            name = ["UNK-1", ""][index] if number == 0 else name
            text += f"<segment><start>{start}</start><end>{end}</end><speaker>A</speaker>\n"
            text += f"<speaker_label>{name}</speaker_label><text>[#callsign]one[/#callsign] two"
            text += "</text><tags><correct>1</correct></tags></segment>\n"
        save(stem.with_suffix(".xml"), f"{text}</data>".encode())
        save(stem.with_suffix(".info"), b"airport: LKPR\n")


def make_template(root, audio):
    for number, (samples, turns) in enumerate(pieces(audio, 12)):
        write_wav(root / f"day {number}.wav", samples, 8000)
        spans = [TURNS[0]._replace(start=s, end=e, label=label) for s, e, label in turns]
        if number:
            write_audacity(root / f"day {number}.txt", spans)
        else:
            write_textgrid(root / f"day {number}.TextGrid", spans, 0)


def run_recipe(name, make, audio, tmp_path, unscored, *options):
    """Checks what all recipes have in common. Returns the truth directory and the reference."""
    make(tmp_path / "my corpus", audio)
    run(ROOT / "egs" / name / "run.sh", "--corpus", "my corpus", *options, cwd=tmp_path)
    exp = tmp_path / "exp" / name
    reference = read_rttm(exp / "corpus/ref.rttm")
    assert len(reference) == len(TURNS)
    for span, turn in list(zip(reference, TURNS, strict=True))[unscored:]:
        assert span.label[:5] == turn.label[:5]
        assert span.end - span.start == pytest.approx(turn.end - turn.start, abs=0.011)
    *_, total = csv.DictReader((exp / "scoring/roles.csv").open())
    assert int(total["transmissions"]) == len(TURNS) - unscored
    assert int(total["missed_or_split"]) <= 2
    for folder in ("audio", "truth"):
        assert_kaldi_accepts(exp / "corpus" / folder)
    return read_data_dir(exp / "corpus/truth"), reference


def test_atc0(audio, tmp_path):
    truth, _ = run_recipe("atc0", make_atc0, audio, tmp_path, 0, "--report", "false")
    assert {"bos_1_F1_1", "dca_1_DR_2", "bos_1_N1"} <= truth.spk2utt.keys()
    assert set(truth.tables["text"].values()) == {"WE'LL HOLD [SHORT_PAUSE]"}
    for source, (samples, _) in zip(truth.recordings.values(), pieces(audio, 12), strict=True):
        assert np.abs(read_audio(source, 8000) - samples.clip(-32768, 32767)).max() <= 1
    assert not (tmp_path / "exp/atc0/report.html").exists()


def test_uwb_atcc(audio, tmp_path):
    (tmp_path / "mine.conf").write_text("method=paper\nreference_segments=true\n")
    options = ["--config", "mine.conf"]
    truth, reference = run_recipe("uwb_atcc", make_uwb_atcc, audio, tmp_path, 1, *options)
    assert reference[0].label == "mixed"
    assert set(truth.tables["text"].values()) == {"dobrý den Ruzyně", "R&D"}
    assert len(truth.spk2utt) == len(truth.utterances)
    turns = read_turns(tmp_path / "exp/uwb_atcc/turns.tsv")
    assert [turn[:3] for turn in turns] == sorted(truth.utterances.values())
    assert "oracle_cut" in (tmp_path / "exp/uwb_atcc/scoring/roles.csv").read_text()


def test_atco2(audio, tmp_path):
    truth, reference = run_recipe("atco2", make_atco2, audio, tmp_path, 2)
    assert [span.label for span in reference[:2]] == ["unknown"] * 2
    assert set(truth.tables["text"].values()) == {"one two"}
    pools = read_data_dir(tmp_path / "exp/atco2/data").tables["reco2pool"]
    assert list(pools.values()) == [f"LKPR_120_520MHz_2020102{day}" for day in "5" * 11 + "6"]


@pytest.mark.parametrize(
    ("label", "names"),
    [
        ("controller", ["ATCO", "ATCO1", "ATCO_Sion", "ATCOtower", "LKPR Radar", "Brno TWR"]),
        ("mixed", ["Cross talk", "Crosstalk", "cross-talk"]),
        ("unknown", ["UNK-1", "UNK2", "Unknown", "", "?"]),
        ("pilot", ["CSA1TW", "OK-ATX", "Speedbird 12", "Happy 5"]),
    ],
)
def test_atco2_speaker_labels(label, names):
    assert {atco2._label_of(name).partition("_")[0] for name in names} == {label}


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("[GROUND] cleared", "controller"),
        ("[air_|] roger [|_air]", "pilot"),
        ("[air] roger [ground] go ahead", "mixed"),
        ("[air_|] roger [|_air] go ahead", "mixed"),
        ("[airport] [speaker] go ahead", "unknown"),
        ("[background] [noise]", None),
    ],
)
def test_uwb_atcc_sides(text, label):
    assert uwb_atcc._label_of(text) == label


def test_labels_in_milliseconds_leave_no_corpus(audio, tmp_path):
    write_wav(tmp_path / "in/day.wav", audio[:160000], 16000)
    (tmp_path / "in/day.txt").write_text("0\t3000\tcontroller\n4000\t9000\tpilot\n")
    done = run(ROOT / "local/prepare_corpus.py", "own", "in", "out", cwd=tmp_path, status=1)
    assert "day lasts 10 s" in done.stderr
    assert not (tmp_path / "out").exists()


def test_template(audio, tmp_path):
    truth, _ = run_recipe("template", make_template, audio, tmp_path, 0)
    assert {"day_0_controller1", "day_1_controller1"} <= truth.spk2utt.keys()
    shared = own.read(tmp_path / "my corpus", shared_speakers=True)
    assert {utterance.speaker for utterance in shared.utterances} == {t.label for t in TURNS}


@pytest.mark.parametrize("layout", ["atc0", "uwb_atcc", "atco2"])
def test_an_empty_folder_fails_at_once(tmp_path, layout):
    (tmp_path / "empty").mkdir()
    done = run(ROOT / "egs" / layout / "run.sh", "--corpus", "empty", cwd=tmp_path, status=1)
    assert "no recordings" in done.stderr
    assert not (tmp_path / "exp").exists()


@pytest.mark.parametrize(
    ("module", "name", "text", "message"),
    [
        (atc0, "transcripts/t.txt", "\n((FROM A) (TIMES 1 2)\n", ":2: this record is never"),
        (atc0, "transcripts/t.txt", '((A "\n"))\n((FROM A) (TIMES 1))', ":3: expected .TIMES"),
        (uwb_atcc, "t.trs", '<Turn endTime="2">\n<Sync time="x"/>', ":2: time 'x'"),
        (atco2, STEM.format(20201025, 1) + ".xml", "<data>\n<segment></data>", ":2: not XML"),
        (atco2, STEM.format(20201025, 1) + ".xml", "<a>\n<segment/></a>", ":2: start ''"),
        (atco2, "t.xml", "<data/>", ": expected a name"),
    ],
)
def test_a_bad_transcript_is_named(tmp_path, module, name, text, message):
    save(tmp_path / name, text.encode())
    save((tmp_path / name).with_suffix(".wav"), b"")
    with pytest.raises(SpksegError, match=name + message):
        module.read(tmp_path)


@pytest.mark.parametrize(
    ("module", "make", "pattern"),
    [(atc0, make_atc0, "b*.txt"), (uwb_atcc, make_uwb_atcc, "*.trs"), (atco2, make_atco2, "*.xml")],
)
def test_damaged_transcripts_give_turns_or_a_message(audio, tmp_path, module, make, pattern):
    make(tmp_path, audio)
    rng, path = random.Random(0), min(tmp_path.rglob(pattern))
    whole = path.read_bytes()
    for _ in range(150):
        place = rng.randrange(len(whole))
        noise = bytes(rng.choices(b'()<>![]"&\\/\0\x81 9', k=rng.randint(0, 4)))
        path.write_bytes(whole[:place] + noise + whole[place + rng.randint(0, 9) :])
        with suppress(SpksegError):
            assert all(u.span.start >= 0 for u in module.read(tmp_path).utterances)
