"""UWB-ATCC (ZCU_CZ_ATC): Transcriber files whose segments are tagged `[ground]` or `[air]`."""

import re
from html.parser import HTMLParser
from pathlib import Path

from corpora.common import Corpus, own_speaker, pair_with_audio
from spkseg.io.audio.recordings import find_files
from spkseg.io.kaldi.rules import Utterance
from spkseg.io.store.text import Line, read_text
from spkseg.turns import CONTROLLER, MIXED, PILOT, UNKNOWN, Span

SIDES = {"ground": CONTROLLER, "air": PILOT}
_SIDE_TAG = re.compile(r"\[(?:\|_)?(ground|air)(?:_\|)?\]", re.IGNORECASE)
_ENCLOSED = re.compile(r"\[(ground|air)_\|\].*?(\[\|_\1\]|$)", re.IGNORECASE)


class Transcript(HTMLParser):
    """The segments of a .trs file. Some lack closing tags, which an XML parser would refuse."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path, self.audio_stem = path, ""
        self.segments: list[tuple[float, float, str]] = []
        self._start: float | None = None
        self._turn_end, self._text = 0.0, ""
        self.feed(read_text(path, "cp1250"))
        self.close()
        self._end_segment(self._turn_end)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        line = Line(self.path, self.getpos()[0], "")
        if tag == "trans":
            name = values.get("audio_filename", "")
            self.audio_stem = name.removeprefix("e2_").removesuffix(".wav")
        elif tag == "turn":
            self._end_segment(self._turn_end)
            self._turn_end = line.seconds_from(values.get("endtime", ""), "endTime")
        elif tag == "sync":
            time = line.seconds_from(values.get("time", ""), "time")
            self._end_segment(time)
            self._start = time

    def handle_endtag(self, tag: str) -> None:
        if tag == "turn":
            self._end_segment(self._turn_end)

    def handle_data(self, data: str) -> None:
        self._text += f" {data}"

    def _end_segment(self, end: float) -> None:
        if self._start is not None:
            self.segments.append((self._start, end, " ".join(self._text.split())))
        self._start, self._text = None, ""


def read(folder: Path) -> Corpus:
    transcripts = {path: Transcript(path) for path in find_files(folder, [".trs"])}
    recordings, utterances = {}, []
    for name, path, audio in pair_with_audio(
        folder, list(transcripts), ".trs files", lambda path: transcripts[path].audio_stem
    ):
        recordings[name] = audio
        for start, end, text in transcripts[path].segments:
            if label := _label_of(text):
                span, words = Span(name, start, end, label), _SIDE_TAG.sub(" ", text).split()
                utterances.append(Utterance(span, own_speaker(span), " ".join(words)))
    return Corpus(recordings, utterances)


def _label_of(text: str) -> str | None:
    """None for a pause. No time is given for a change of side, so such a segment is mixed."""
    sides = {side.lower() for side in _SIDE_TAG.findall(text)}
    if not sides:
        return UNKNOWN if _has_words(text) else None
    if len(sides) > 1 or (_ENCLOSED.search(text) and _has_words(_ENCLOSED.sub("", text))):
        return MIXED
    return SIDES[sides.pop()]


def _has_words(text: str) -> bool:
    return any(character.isalnum() for character in re.sub(r"\[[^\]]*\]", "", text))
