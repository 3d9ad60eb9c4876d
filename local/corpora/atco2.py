"""The ATCO2 test set: short files with XML labels, pooled by airport, frequency and date."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from corpora.common import Corpus, pair_with_audio
from spkseg.errors import SpksegError
from spkseg.io.audio.recordings import as_id, find_files
from spkseg.io.kaldi.rules import Utterance
from spkseg.io.labels.names import tidy_label
from spkseg.io.store.text import Line
from spkseg.turns import CONTROLLER, MIXED, PILOT, UNKNOWN, Span

# Short words count only if they stand alone, as a callsign may hold their letters.
_POSITION = re.compile(
    r"^atco|tower|approach|radar|apron|ground|control|delivery|departure|arrival|director"
    r"|(?<![a-z])(atco?|twr|gnd|app|cent(er|re)|information)(?![a-z])"
)
_SEVERAL = re.compile(r"cross[\W_]*talk|overlap|^mixed|^multiple")
_NOBODY = re.compile(r"unk(?![a-z])|unknown|unidentified|(none|noise|other|n/a|\W*)$")
# The airport's name and the position may have underscores of their own.
_STEM = re.compile(r"([^_]+)_.*_(\d+_\d+MHz_\d{8})_\d{6}", re.IGNORECASE)


def read(folder: Path) -> Corpus:
    recordings, pools = {}, {}
    utterances: list[Utterance] = []
    for name, path, audio in pair_with_audio(folder, find_files(folder, [".xml"]), ".xml files"):
        if not (parts := _STEM.fullmatch(path.stem)):
            raise SpksegError(f"{path}: expected a name that ends as _118_100MHz_20201025_091112")
        recordings[name], pools[name] = audio, as_id(f"{parts[1]}_{parts[2]}")
        for start, end, label, text in _segments(path):
            span = Span(name, start, end, label)
            utterances.append(Utterance(span, f"{pools[name]} {label}", text))
    return Corpus(recordings, utterances, pools)


def _segments(path: Path) -> Iterator[tuple[float, float, str, str]]:
    parser: Any = ElementTree.XMLPullParser(["end"])
    try:
        for number, row in enumerate(path.read_bytes().splitlines(keepends=True), 1):
            parser.feed(row)
            for _, node in parser.read_events():
                if node.tag == "segment":
                    yield _segment(node, Line(path, number, ""))
        parser.close()
    except ElementTree.ParseError as error:
        raise SpksegError(f"{path}:{error.position[0]}: not XML: {error}") from None


def _segment(node: ElementTree.Element, line: Line) -> tuple[float, float, str, str]:
    start, end = (line.seconds_from(node.findtext(tag, ""), tag) for tag in ("start", "end"))
    words = re.sub(r"\[/?#\w+\]", " ", node.findtext("text", "")).split()  # [#callsign] marks
    return start, end, _label_of(node.findtext("speaker_label", "")), " ".join(words)


def _label_of(speaker_label: str) -> str:
    name = speaker_label.strip().lower()
    if _SEVERAL.search(name):
        return MIXED
    if _NOBODY.match(name):
        return UNKNOWN
    role = CONTROLLER if _POSITION.search(name) else PILOT
    return tidy_label(f"{role} {name}")
