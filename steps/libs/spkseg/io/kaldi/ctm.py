"""CTM files: words or phones with their times."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from spkseg.errors import SpksegError
from spkseg.io.kaldi.datadir import TO_THE_END, DataDir
from spkseg.io.store.text import composed, read_lines, speller, write_lines

_SIDES = {"1": "A", "2": "B"}


class Token(NamedTuple):
    start: float
    end: float
    text: str


def read_ctm(path: Path, data: DataDir) -> dict[str, list[Token]]:
    """The tokens of each utterance that has any, in order, timed from the utterance's start.

    A row may name a side in `reco2file_and_channel`, an utterance or a recording. Rows about
    anything else are passed over, so one file can serve several data directories.
    """
    sides = {
        _side(*value.split()): recording
        for recording, value in data.tables.get("reco2file_and_channel", {}).items()
    }
    of_utterance: dict[str, list[Token]] = defaultdict(list)
    of_recording: dict[str, list[Token]] = defaultdict(list)
    spell = speller({*data.utterances, *data.recordings, *(file for file, _ in sides)})
    for line in read_lines(path):
        name, channel, first, length, text, *_ = line.fields(
            "id channel start duration token [confidence]", 5, 8
        )
        name, start = spell(name), line.seconds_from(first, "start")
        token = Token(start, start + line.seconds_from(length, "duration"), composed(text))
        if recording := sides.get(_side(name, channel)):
            of_recording[recording].append(token)
        elif name in data.utterances:
            of_utterance[name].append(token)
        elif name in data.recordings:
            of_recording[name].append(token)
    for recording, tokens in of_recording.items():
        tokens.sort(key=_middle)
        for name, (_, start, end) in data.by_recording[recording].items():
            low = bisect_left(tokens, start, key=_middle)
            high = None if end == TO_THE_END else bisect_left(tokens, end, key=_middle)
            inside = tokens[low:high]
            of_utterance[name] += [Token(max(a - start, 0), b - start, t) for a, b, t in inside]
    found = {name: sorted(set(tokens)) for name, tokens in sorted(of_utterance.items()) if tokens}
    if not found:
        raise SpksegError(f"{path}: no row is about an utterance or recording of the data")
    return found


def write_ctm(path: Path, utterances: Mapping[str, Iterable[Token]]) -> None:
    write_lines(
        path,
        (
            f"{name} 1 {start:.2f} {end - start:.2f} {text}"
            for name in sorted(utterances)
            for start, end, text in utterances[name]
        ),
    )


def _side(file: str, channel: str) -> tuple[str, str]:
    return file, _SIDES.get(channel, channel.upper())


def _middle(token: Token) -> float:
    return (token.start + token.end) / 2
