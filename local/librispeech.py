"""The LibriSpeech corpus: its utterances, genders and text, and its download from OpenSLR."""

import argparse
import hashlib
import logging
import tarfile
from collections.abc import Iterable, Sequence
from functools import partial
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, NamedTuple
from urllib.request import urlopen

from spkseg.errors import SpksegError
from spkseg.io.audio.recordings import find_files
from spkseg.io.store.atomic import locked
from spkseg.io.store.text import read_lines, read_table
from spkseg.progress import progress

log = logging.getLogger("spkseg.librispeech")

OPENSLR = "https://www.openslr.org/resources"
DOWNLOADS = Path(__file__).resolve().parents[1] / "downloads"
# OpenSLR's resource number and published MD5. train-clean-5 is a part of train-clean-100.
ARCHIVES = {
    "test-clean": (12, "32fa31d27d2e1cad72775fee3f4849a9"),
    "train-clean-100": (12, "2a93770f6d5c6c964bc36631d331a522"),
    "train-clean-5": (31, "5df7d4e78065366204ca6845bb08f490"),
}
MEBIBYTE = 1 << 20


class Utterance(NamedTuple):
    speaker: str
    chapter: str
    subset: str
    path: Path


def add_corpus_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--corpus", metavar="DIR", help="LibriSpeech (default: download it)")
    parser.add_argument("--mirror", default=OPENSLR, metavar="URL", help="default: %(default)s")


def corpus_from(args: argparse.Namespace, subsets: Sequence[str]) -> Path:
    """The folder that holds SPEAKERS.TXT: under `--corpus`, or else with `subsets` downloaded."""
    if not args.corpus:
        return download(DOWNLOADS, subsets, args.mirror)
    for root in (Path(args.corpus), Path(args.corpus, "LibriSpeech")):
        if (root / "SPEAKERS.TXT").is_file():
            return root.absolute()
    raise SpksegError(f"{args.corpus}: not a LibriSpeech folder: it has no SPEAKERS.TXT")


def find_utterances(root: Path, subsets: str = "*") -> dict[str, Utterance]:
    """Utterances by id, in the subsets that match a pattern. One held twice is listed once."""
    found = {}
    for subset in sorted(filter(Path.is_dir, root.glob(subsets))):
        for path in find_files(subset, (".flac", ".opus")):
            fields = path.stem.split("-")
            if len(fields) != 3:
                raise SpksegError(f"{path}: not named speaker-chapter-number")
            found[path.stem] = Utterance(fields[0], fields[1], subset.name, path)
    if not found:
        raise SpksegError(f"{root / subsets}: no .flac or .opus files")
    return dict(sorted(found.items()))


def read_genders(root: Path) -> dict[str, str]:
    """`m` or `f` by speaker."""
    genders = {}
    for line in read_lines(root / "SPEAKERS.TXT"):
        if not line.text.startswith(";"):
            speaker, gender, *_ = (field.strip().lower() for field in f"{line.text}|".split("|"))
            if gender not in ("m", "f"):
                raise line.error("expected 'speaker | M or F | ...'")
            genders[speaker] = gender
    return genders


def read_transcripts(utterances: Iterable[Utterance]) -> dict[str, str]:
    """Text by utterance id, for those that have any."""
    paths = {utterance.path.stem: utterance.path for utterance in utterances}
    files = sorted(
        file
        for folder in {path.parent for path in paths.values()}
        for file in folder.glob("*.trans.txt")
    )
    tables = (read_table(file, allow_empty=True) for file in files)
    return {name: line.text for table in tables for name, line in table.items() if name in paths}


def download(directory: Path, subsets: Sequence[str], mirror: str = OPENSLR) -> Path:
    """Fetch, check and unpack the subsets that `directory/LibriSpeech` does not hold yet."""
    root = directory / "LibriSpeech"
    with locked(directory):
        root.mkdir(exist_ok=True)
        for subset in subsets:
            if (root / subset).is_dir():
                continue
            resource, md5 = ARCHIVES[subset]
            with TemporaryFile(dir=directory) as archive:
                _fetch(f"{mirror.rstrip('/')}/{resource}/{subset}.tar.gz", md5, archive)
                _unpack(archive, root)
    return root


def _fetch(url: str, md5: str, file: IO[bytes]) -> None:
    log.info("downloading %s", url)
    digest = hashlib.md5(usedforsecurity=False)
    try:
        with urlopen(url, timeout=60) as response:
            size = int(response.headers.get("Content-Length", 0)) // MEBIBYTE + 1
            for block in progress(iter(partial(response.read, MEBIBYTE), b""), "MiB", size):
                digest.update(block)
                file.write(block)
    except (OSError, HTTPException, ValueError) as error:
        raise SpksegError(f"{url}: {error}; use --corpus DIR or another --mirror") from None
    if digest.hexdigest() != md5:
        raise SpksegError(f"{url}: the MD5 is {digest.hexdigest()}, not the published {md5}")
    file.seek(0)


def _unpack(archive: IO[bytes], root: Path) -> None:
    with TemporaryDirectory(dir=root.parent) as staging, tarfile.open(fileobj=archive) as tar:
        tar.extractall(staging, filter="data")
        # The subset's folder comes last: its presence means that all is there.
        for path in sorted(Path(staging, root.name).iterdir(), key=Path.is_dir):
            path.replace(root / path.name)
