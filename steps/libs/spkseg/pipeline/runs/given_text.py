"""The words of a run's turns, from another recogniser's output."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.kaldi.ctm import read_ctm
from spkseg.io.kaldi.datadir import DataDir, Segment, read_segments
from spkseg.io.store.text import MAX_SECONDS, read_lines, read_table, speller
from spkseg.turns import Turn

log = logging.getLogger(__name__)

_CTM_ROW = re.compile(r"\S+\s+\S+\s+\d+\.\d*\s+\d*\.?\d+\s+\S+(\s+\S+){0,3}")
# What recognisers write for sounds that are not words.
_NOT_WORDS = re.compile(r"<(unk|eps|sil|\w*noise|/?s)>|\[[\w-]+\]", re.IGNORECASE)
# A word this near to a turn, in seconds, is the turn's.
NEAR_SECONDS = 0.3


def read_given_text(path: Path, run: Path, data: DataDir, turns: Sequence[Turn]) -> list[str]:
    """From a CTM, or a Kaldi `text`. Ids are those of recordings, segments or exported turns."""
    lines = list(read_lines(path))
    is_ctm = bool(lines and _CTM_ROW.fullmatch(lines[0].text))
    segments = _segments_named({line.text.split()[0] for line in lines}, path, run, data, turns)
    words: list[tuple[str, float, float, str]] = []
    if is_ctm:
        for name, tokens in read_ctm(path, DataDir(data.recordings, segments)).items():
            recording, start, _ = segments[name]
            words += [(recording, start + t.start, start + t.end, t.text) for t in tokens]
    else:
        for name, line in read_table(path, segments, allow_empty=True).items():
            if name in segments:
                words.append((*segments[name], line.text))
    by_recording: dict[str, list[int]] = {}
    for number, turn in enumerate(turns):
        by_recording.setdefault(turn.recording, []).append(number)
    texts: list[list[str]] = [[] for _ in turns]
    times = {name: np.array([turns[k][1:3] for k in own]).T for name, own in by_recording.items()}
    for recording, start, end, text in sorted(set(words)):
        if recording in times:
            overlaps = np.minimum(times[recording][1], end) - np.maximum(times[recording][0], start)
            if (
                not is_ctm
                and (overlaps > 1).sum() > 1
                and overlaps.max() < 0.6 * overlaps.clip(0).sum()
            ):
                raise SpksegError(
                    f"{path}: the text at {start:g} s of {recording} spans several turns; "
                    f"give a CTM, or recognise what spkseg export writes"
                )
            if overlaps.max() > -NEAR_SECONDS:
                texts[by_recording[recording][overlaps.argmax()]].append(text)
    return [" ".join(_NOT_WORDS.sub("", " ".join(own)).split()) for own in texts]


def _segments_named(
    ids: set[str], path: Path, run: Path, data: DataDir, turns: Sequence[Turn]
) -> dict[str, Segment]:
    """Exported utterances and clips have their recording and times in their ids."""
    known = {name: Segment(name, 0.0, MAX_SECONDS) for name in data.recordings}
    for file in (run / "segmented/segments", run / "data/segments", path.with_name("segments")):
        if file.is_file():
            known |= read_segments(file, data.recordings)
    at: dict[str, list[Turn]] = {}
    for turn in turns:
        at.setdefault(f"{round(1000 * turn.start):09d}-{round(1000 * turn.end):09d}", []).append(
            turn
        )
    spell, found = speller(known), {}
    for name in ids:
        times = re.search(r"(.*)-(\d{9}-\d{9})", name)
        if spell(name) in known:
            found[spell(name)] = known[spell(name)]
        elif times and (own := [t for t in at.get(times[2], ()) if times[1].endswith(t.recording)]):
            found[name] = Segment(*max(own, key=lambda turn: len(turn.recording))[:3])
    if not found:
        raise SpksegError(
            f"{path}: no id is that of a recording, a segment or an exported turn of {run}"
        )
    if strangers := sorted(name for name in ids if spell(name) not in found):
        log.warning(
            "%s: %d ids are not of this run, such as '%s'", path, len(strangers), strangers[0]
        )
    return found
