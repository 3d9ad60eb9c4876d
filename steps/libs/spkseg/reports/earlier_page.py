"""What a new page takes over from the one that it replaces: audio, dendrograms and a reference."""

import json
import re
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from spkseg.io.kaldi.datadir import Segment
from spkseg.reports.reels import SCRIPT_END, SCRIPT_START, Reel
from spkseg.reports.trees import stretch_of
from spkseg.turns import Said, Span

_DATA = re.compile(r'<script type="application/json" id="(content|reel-\d+)">(.*)</script>\n')
_EMPTY: dict[str, Any] = {"recordings": [], "turns": [], "marks": None, "trees": [], "reels": []}


class EarlierPage:
    """Only what it holds of the recordings in `same` counts. A missing page holds nothing."""

    def __init__(self, path: Path | None = None, same: Container[str] = ()) -> None:
        self._folder, self._elements = path.parent if path else Path(), dict[str, str]()
        if path and same and path.is_file():
            with path.open(encoding="utf-8", errors="replace") as page:
                self._elements = {found[1]: found[2] for found in map(_DATA.match, page) if found}
        self._content: dict[str, Any] = _EMPTY | json.loads(self._elements.get("content", "{}"))
        self._names = [row[0] if row[0] in same else "" for row in self._content["recordings"]]

    @property
    def reference(self) -> list[Span] | None:
        if (marks := self._content["marks"]) is None:
            return None
        return [Span(*self._stretch(row), row[4]) for row in marks]

    def has_played(self, turns: Iterable[Said]) -> bool:
        """Whether it has clips of all these turns, so that their audio is not needed."""
        return {*map(self._stretch, self._content["turns"])} >= {*map(stretch_of, turns)}

    def trees(self, index_of: Mapping[Segment, int]) -> Iterator[dict[str, Any]]:
        """Those whose leaves all have an index among the new turns."""
        for tree in self._content["trees"]:
            leaves = [
                index_of.get(self._stretch(self._content["turns"][k])) for k in tree["leaves"]
            ]
            if None not in leaves:
                yield tree | {"leaves": leaves}

    def reels(self, wanted: Collection[Segment]) -> Iterator[Reel]:
        """With the `wanted` clips and no others. A whole reel in a file stays in that file."""
        rows = [*self._content["turns"], *(self._content["marks"] or ())]
        stretches, first = {row[3]: self._stretch(row) for row in rows}, 0
        for number, reel in enumerate(self._content["reels"]):
            clips = [stretches.get(first + k, Segment("", 0, 0)) for k in range(reel["size"])]
            first, file = first + reel["size"], reel["file"] and self._folder / reel["file"]
            if not any(clip in wanted for clip in clips) or (file and not file.is_file()):
                continue
            if file and reel.get("whole") and all(clip in wanted for clip in clips):
                yield Reel(clips, "", reel["file"])
                continue
            with suppress(ValueError, KeyError):
                text = file.read_text() if file else self._elements[f"reel-{number}"]
                audio = json.loads(text.removeprefix(SCRIPT_START).removesuffix(SCRIPT_END))
                kept = {c: mp3 for c, mp3 in zip(clips, audio, strict=True) if mp3 and c in wanted}
                yield Reel(list(kept), json.dumps(list(kept.values())))

    def _stretch(self, row: list[Any]) -> Segment:
        return Segment(self._names[row[0]], row[1], row[2])
