"""LDC94S14A, Air Traffic Control Complete: long tapes, with transcripts as Lisp lists."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from corpora.common import Corpus, pair_with_audio
from spkseg.io.audio.recordings import find_files
from spkseg.io.kaldi.rules import Utterance
from spkseg.io.store.text import Line, read_text
from spkseg.turns import CONTROLLER, PILOT, UNKNOWN, Span

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[()\n]|[^\s()]+', re.DOTALL)
MAX_DEPTH = 20


def read(folder: Path) -> Corpus:
    texts = find_files(folder, [".txt"])
    transcripts = [path for path in texts if path.parent.name.lower() == "transcripts"]
    recordings, utterances = {}, []
    for tape, path, audio in pair_with_audio(folder, transcripts, "transcripts/<tape>.txt"):
        recordings[tape] = audio
        for line, record in _records(path):
            lists = [item for item in record if isinstance(item, list) and item]
            fields = {str(item[0]).upper(): item[1:] for item in lists}
            if "FROM" in fields:
                utterances.append(_utterance(tape, line, fields))
    return Corpus(recordings, utterances)


def _utterance(tape: str, line: Line, fields: dict[str, list[Any]]) -> Utterance:
    if len(fields.get("TIMES", ())) != 2:
        raise line.error("expected (TIMES start end) in this record")
    start, end = (line.seconds_from(str(word), "time") for word in fields["TIMES"])
    talker = "".join(map(str, fields["FROM"])).replace("*", "").upper()
    role = CONTROLLER if re.search("[-_]", talker) else PILOT
    span = Span(tape, start, end, f"{role}_{talker}" if talker else UNKNOWN)
    return Utterance(span, f"{tape} {talker}", _text(fields.get("TEXT", [])))


def _text(items: list[Any]) -> str:
    """`WE (QUOTE LL)` is WE'LL. Any other list is a note, such as `[SHORT_PAUSE]`."""
    text = ""
    for item in items:
        if isinstance(item, str):
            text += f" {item}"
        elif item[:1] == ["QUOTE"]:
            text += f"'{_text(item[1:])}"
        else:
            text += f" [{_text(item).replace(' ', '_')}]"
    return " ".join(text.split())


def _records(path: Path) -> Iterator[tuple[Line, list[Any]]]:
    """Each outermost list, with the line on which it starts."""
    number, first = 1, Line(path, 1, "")
    open_lists: list[list[Any]] = []
    for token in _TOKEN.findall(read_text(path, "latin-1")):
        number += token.count("\n")
        if token == "(":
            first = first if open_lists else Line(path, number, "")
            open_lists.append([])
        elif token == ")":
            if not open_lists:
                raise Line(path, number, "").error("a ) with no ( before it")
            closed = open_lists.pop()
            if open_lists:
                open_lists[-1].append(closed)
            else:
                yield first, closed
        elif open_lists and token != "\n":
            open_lists[-1].append(token)
        if len(open_lists) > MAX_DEPTH:
            break
    if open_lists:
        raise first.error("this record is never closed")
