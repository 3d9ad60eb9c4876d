"""Kaldi archives, against files and programs of Kaldi itself."""

import re
import struct
import tracemalloc

import numpy as np
import pytest

from spkseg.errors import SpksegError
from spkseg.io.kaldi.archives import ScpReader, read_archive, write_archive
from spkseg.io.store.text import write_table
from support import ROOT, run, shared, tool

COPIERS = {"ali": "copy-int-vector", "conf": "copy-vector"}
ARCHIVES = [
    *(f"kaldi-5.5/{name}" for name in ("mfcc", "mfcc.txt", "cmvn.double", "cm", "cm2", "cm3")),
    *(f"kaldi-5.5/{name}.expected" for name in ("cm", "cm2", "cm3")),
    *(f"kaldi-io-for-python/{name}" for name in ("ali", "conf", "feats", "feats_compressed")),
    *(f"kaldi-io-for-python/{name}_ascii" for name in ("ali", "conf", "feats")),
]


def as_kaldi_prints(program, specifier):
    """Each key's rows, parsed without the code under test."""
    text = run(tool(program), specifier, "ark,t:-").stdout
    found = re.findall(r"(\S+) +\[([^\]]*)\]" if "[" in text else r"(\S+) (.*)", text)
    return {
        key: np.array([row.split() for row in body.strip().splitlines()], float)
        for key, body in found
    }


def assert_same(ours, theirs, tolerance):
    assert list(ours) == list(theirs) != []
    for key in ours:
        found, wanted = np.atleast_2d(ours[key], theirs[key])
        assert found.shape == wanted.shape
        np.testing.assert_allclose(found, wanted, rtol=1e-6, atol=tolerance)


@pytest.mark.parametrize("name", ARCHIVES)
def test_every_archive_reads_as_kaldi_reads_it(name):
    path = shared(f"formats/{name}.ark")
    program = COPIERS.get(path.stem.removesuffix("_ascii"), "copy-matrix")
    assert_same(dict(read_archive(path)), as_kaldi_prints(program, f"ark:{path}"), 2e-5)


@pytest.mark.parametrize("name", ["cm", "cm2", "cm3"])
def test_compressed_matrices_equal_what_kaldi_decoded(name):
    found, wanted = (shared(f"formats/kaldi-5.5/{name}{end}.ark") for end in ("", ".expected"))
    assert_same(dict(read_archive(found)), dict(read_archive(wanted)), 2e-5)


@pytest.mark.parametrize("name", ["conf", "feats_ascii"])
def test_offsets_that_kaldi_wrote(tmp_path, name):
    scp = shared(f"formats/kaldi-io-for-python/{name}.scp")
    rows = scp.read_text().replace("tests/data", str(scp.parent)).splitlines()
    (tmp_path / "scp").write_text("\n".join(rows[:4]))  # Kaldi refuses the ranges of the others
    theirs = as_kaldi_prints(COPIERS.get(name, "copy-feats"), f"scp:{tmp_path}/scp")
    assert_same(dict(ScpReader(tmp_path / "scp")), theirs, 2e-5)


def test_kaldi_reads_what_we_write_and_takes_the_same_ranges(tmp_path):
    random = np.random.default_rng(0)
    arrays = {"a": random.normal(size=(9, 4)), "café": random.normal(size=(7, 4)).astype("f")}
    entries = write_archive(tmp_path / "my feats.ark", arrays.items())
    assert_same(arrays, as_kaldi_prints("copy-matrix", f"ark:{tmp_path}/my feats.ark"), 1e-6)
    for key, array in read_archive(tmp_path / "my feats.ark"):
        np.testing.assert_array_equal(array, arrays[key], strict=True)
    ranges = {"all": "", "columns": "[:,1:2]", "over": "[4:8]", "rows": "[2:4]", "two": "[0:1,3:3]"}
    write_table(tmp_path / "scp", {key: entries["café"] + text for key, text in ranges.items()})
    theirs = as_kaldi_prints("copy-feats", f"scp:{tmp_path}/scp")
    assert_same(dict(ScpReader(tmp_path / "scp")), theirs, 1e-6)
    assert theirs["rows"].shape == (3, 4)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{}[2:9]", "does not fit"),
        ("{}[1:0]", "does not fit"),
        ("{}[0:1,0:1,0:1]", "does not fit"),
        ("{}999", "truncated"),
        ("{}" + "9" * 5000, "too long"),
        ("absent.ark:3", "No such file"),
        ("cat {} |", "commands are run only in wav.scp"),
    ],
    ids=range(7),
)
def test_a_bad_entry_is_refused_with_its_line(tmp_path, entry, cause):
    entries = write_archive(tmp_path / "x.ark", [("a", np.ones((3, 2)))])
    (tmp_path / "scp").write_text(f"a {entries['a']}\nb {entry.format(entries['a'])}\n")
    with pytest.raises(SpksegError, match=f"scp:2: .*{cause}"):
        ScpReader(tmp_path / "scp")["b"]


@pytest.mark.parametrize("name", ["kaldi-5.5/mfcc", *(f"kaldi-io-for-python/{n}" for n in COPIERS)])
def test_an_archive_is_printed_as_kaldi_prints_it(name):
    path = shared(f"formats/{name}.ark")
    theirs = run(tool(COPIERS.get(path.stem, "copy-matrix")), f"ark:{path}", "ark,t:-").stdout
    assert run(ROOT / "utils/print_ark.py", path).stdout.splitlines() == theirs.splitlines()


@pytest.mark.parametrize("file", ["x.ark", "x.scp"])
def test_chosen_keys_are_printed(tmp_path, file):
    arrays = {"a": np.ones((0, 3)), "b": np.ones(2), "c": np.array([[1e-9, -np.inf], [1e9, 0.1]])}
    write_table(tmp_path / "x.scp", write_archive(tmp_path / "x.ark", arrays.items()))
    write_archive(tmp_path / "chosen.ark", [(key, arrays[key]) for key in "ca"])
    theirs = run(tool("copy-matrix"), f"ark:{tmp_path}/chosen.ark", "ark,t:-").stdout
    assert run(ROOT / "utils/print_ark.py", tmp_path / file, "c", "a").stdout == theirs
    refused = run(ROOT / "utils/print_ark.py", tmp_path / file, "a", "d", status=1)
    assert "no entry has the key 'd'" in refused.stderr and not refused.stdout


def size(number):
    return b"\4" + struct.pack("<i", number)


@pytest.mark.parametrize(
    "header",
    [
        b"FM " + size(2**31 - 1) * 2,
        b"DM " + size(20_000) * 2,
        b"FM " + size(-1) * 2,
        b"FV " + size(2**27),
        size(2**27),
        *(token + struct.pack("<ffii", 0, 1, 2**27, 2) for token in (b"CM ", b"CM2 ", b"CM3 ")),
        b"CM2 " + struct.pack("<ffii", np.nan, 1, 1, 1),
    ],
    ids=range(9),
)
def test_an_absurd_size_is_refused_without_allocating_it(tmp_path, header):
    (tmp_path / "x.ark").write_bytes(b"a \0B" + header + bytes(100))
    tracemalloc.start()
    try:
        with pytest.raises(SpksegError, match=r"x.ark: byte \d+: .*damaged"):
            list(read_archive(tmp_path / "x.ark"))
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "data",
    [
        b"key \0BFM " + size(2) + size(3) + bytes(24),
        b"key \0BCM " + struct.pack("<ffii", 0, 1, 3, 2) + bytes(22),
        b"key [\n 1 2\n 3 4 ]",
    ],
    ids=["dense", "compressed", "text"],
)
def test_an_archive_cut_at_any_byte_is_refused(tmp_path, data):
    (tmp_path / "x.ark").write_bytes(data)
    assert next(read_archive(tmp_path / "x.ark"))[1].size in (4, 6)
    for length in range(1, len(data)):
        (tmp_path / "x.ark").write_bytes(data[:length])
        with pytest.raises(SpksegError, match="truncated"):
            list(read_archive(tmp_path / "x.ark"))
