"""Seeded mutations of valid files: a reader gives a result or an SpksegError, and nothing else.

SPKSEG_FUZZ sets the number of mutants of each file.
"""

import os
import random
import struct
from contextlib import suppress

import numpy as np
import pytest

import spkseg
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.kaldi.archives import ScpReader, read_archive, write_archive
from spkseg.io.kaldi.datadir import read_data_dir
from spkseg.io.labels.turn_table import read_turns
from spkseg.io.store.conf import read_conf
from spkseg.io.store.stamp import read_stamp
from spkseg.pipeline.diarize.settings import build_config
from support import DEMO

MUTANTS = int(os.environ.get("SPKSEG_FUZZ", 150))
SCRAPS = [
    *b"nan inf -1 0 1e308 1e-320 [ ] : , | = ' \" \\ # { }".split(),
    *(b" ", b"\n", b"\0", b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff", bytes(4), b"9" * 5000),
    *("²".encode(), "٣".encode(), "\u2028".encode(), b"[" * 2000),
]
RTTM = b"SPEAKER a 1 0.5 1.5 <NA> <NA> pilot <NA> <NA>\nSPEAKER a 1 3 2 <NA> <NA> pilot2 <NA>\n"


def scored(path):
    return spkseg.score(*(path.with_name(name) for name in ("ref.rttm", "sys.rttm", "uem")))


def data_dir(path):
    return read_data_dir(path.parent)


def archive(path):
    return list(read_archive(path))


CASES = {
    "wav.scp": (b"a /x/a.wav\nb cat \"$(printf '/b\\174')\" |\n", data_dir),
    "segments": (b"u1 a 0.5 2\nu2 b 1 -1\n", data_dir),
    "utt2spk": (b"u1 s\nu2 t\n", data_dir),
    "reco2num_spk": (b"a 2\nb 3\n", data_dir),
    "reco2file_and_channel": (b"a call A\nb call B\n", data_dir),
    "conf": (b"method=paper\nblock-size='70'\ncollar=0.5\n", lambda p: build_config(read_conf(p))),
    "ref.rttm": (RTTM + b"NON-LEX a 1 1 0.2 <NA> laugh x <NA>\n", scored),
    "sys.rttm": (RTTM, scored),
    "uem": (b"a 1 0 10\na 1 20 30\n", scored),
    "turns.tsv": (b"a\t0.5\t2.0\tpilot\tpilot1\t0.9\n", read_turns),
    "stamp.json": (b'{"version": 1, "made_from": {"a": 1}}', lambda path: read_stamp(path.parent)),
    "text.ark": (b"a [\n 1 2\n 3 4 ]\nb [ 1 2 ]\nc 1 2 3\n", archive),
    "packed.ark": (b"a \0BCM " + struct.pack("<ffii", 0, 1, 3, 2) + bytes(range(22)), archive),
    "dense.ark": (None, archive),
    "scp": (b"a dense.ark:2[0:1,1:1]\n", lambda path: dict(ScpReader(path))),
    "x.wav": (None, lambda path: read_audio(path, 8000)),
    "x.opus": ((DEMO / "demo.opus").read_bytes()[:4000], lambda path: read_audio(path, 8000)),
}


def mutant(data, chance):
    for _ in range(chance.randint(1, 3)):
        at, scrap = chance.randint(0, len(data)), chance.choice([*SCRAPS, chance.randbytes(1)] * 2)
        scrap = chance.choice([scrap, scrap, chance.randbytes(1), b""])
        data = data[:at] + scrap + data[at + chance.choice([0, 1, len(scrap), 9]) :]
    return data


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CASES)
def test_mutants_are_read_or_refused(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_archive(tmp_path / "dense.ark", [("a", np.ones((2, 2), "f")), ("b", np.ones(2))])
    write_wav(tmp_path / "x.wav", np.ones((8, 2)), 8000)
    for other, (data, _) in CASES.items():
        if data:
            (tmp_path / other).write_bytes(data)
    path, read, chance = tmp_path / name, CASES[name][1], random.Random(name)
    original = path.read_bytes()
    assert read(path) is not None
    for _ in range(MUTANTS):
        path.write_bytes(mutant(original, chance))
        with suppress(spkseg.SpksegError):
            read(path)
