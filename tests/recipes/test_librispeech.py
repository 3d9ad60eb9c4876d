"""Finding LibriSpeech, and downloading it from a mirror on this machine."""

import hashlib
import tarfile
from argparse import Namespace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

import librispeech
from spkseg.errors import SpksegError

FILES = {
    "SPEAKERS.TXT": ";ID |SEX| NAME\r\n19   | F | a\r\n60   | M | |odd|name\r\n",
    "test-clean/19/198/19-198-0000.flac": "",
    "test-clean/19/198/19-198.trans.txt": "19-198-0000 SOME WORDS\n19-198-0001 NO AUDIO\n",
    "test-clean/60/7/60-7-0003.opus": "",
}


@pytest.fixture
def root(tmp_path):
    for name, text in FILES.items():
        path = tmp_path / "source/LibriSpeech" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "source/LibriSpeech"


@pytest.fixture
def mirror(root, tmp_path, monkeypatch):
    archive = tmp_path / "site/12/test-clean.tar.gz"
    archive.parent.mkdir(parents=True)
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(root, "LibriSpeech")
    md5 = hashlib.md5(archive.read_bytes()).hexdigest()
    monkeypatch.setitem(librispeech.ARCHIVES, "test-clean", (12, md5))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", archive
        server.shutdown()


def test_flac_and_opus_are_found_with_genders_and_text(root):
    assert librispeech.corpus_from(Namespace(corpus=str(root.parent)), ()) == root
    utterances = librispeech.find_utterances(root)
    assert {name: u[:3] for name, u in utterances.items()} == {
        "19-198-0000": ("19", "198", "test-clean"),
        "60-7-0003": ("60", "7", "test-clean"),
    }
    assert librispeech.read_genders(root) == {"19": "f", "60": "m"}
    assert librispeech.read_transcripts(utterances.values()) == {"19-198-0000": "SOME WORDS"}


def test_what_is_missing_is_named(root):
    with pytest.raises(SpksegError, match=r"no SPEAKERS\.TXT"):
        librispeech.corpus_from(Namespace(corpus=str(root / "test-clean")), ())
    with pytest.raises(SpksegError, match=r"train-\*: no \.flac"):
        librispeech.find_utterances(root, "train-*")


def test_a_download_is_unpacked_and_not_fetched_again(mirror, tmp_path):
    url, archive = mirror
    root = librispeech.download(tmp_path / "downloads", ["test-clean"], url)
    assert {name: (root / name).read_bytes().decode() for name in FILES} == FILES
    archive.unlink()
    assert librispeech.download(tmp_path / "downloads", ["test-clean"], url) == root


def test_a_damaged_or_missing_archive_leaves_nothing(mirror, tmp_path):
    url, archive = mirror
    archive.write_bytes(archive.read_bytes()[:-1])
    with pytest.raises(SpksegError, match="not the published"):
        librispeech.download(tmp_path / "downloads", ["test-clean"], url)
    archive.unlink()
    with pytest.raises(SpksegError, match=r"404.*--corpus"):
        librispeech.download(tmp_path / "downloads", ["test-clean"], url)
    assert not list((tmp_path / "downloads/LibriSpeech").iterdir())
