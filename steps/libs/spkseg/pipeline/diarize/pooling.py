"""Which short files are labelled together, when the user does not say."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from spkseg.io.audio.recorder_names import parse_name
from spkseg.io.audio.recordings import as_id
from spkseg.turns import CONTROLLER, PILOT, Turn

# Starts the name of a pool whose files may come from any number of frequencies.
UNSORTED = "unsorted-"
# A longer recording has enough turns to be labelled alone.
SHORT_SECONDS = 600
# Files that are mostly under a minute, and this many, are a recorder's clips and not recordings.
CLIP_SECONDS, FEWEST_CLIPS = 60, 10

Key = tuple[str, ...]


def find_pools(files: Mapping[str, Path], seconds: Mapping[str, float]) -> dict[str, str]:
    """The pool of each recording that gets one.

    Files whose names give a time are pooled by folder, frequency and day. The other clips of a
    folder form an unsorted pool.
    """
    short = {name: file for name, file in files.items() if seconds[name] < SHORT_SECONDS}
    named: dict[Key, list[str]] = defaultdict(list)
    for name, file in short.items():
        if parsed := parse_name(file.stem):
            day = datetime.fromtimestamp(parsed.start, UTC).strftime("%Y%m%d")
            named[_undated_folder(file), parsed.frequency, day].append(name)
    groups = {("pool-", *key): names for key, names in named.items() if len(names) > 1}
    pooled = {name for names in groups.values() for name in names}
    others: dict[str, list[str]] = defaultdict(list)
    for name, file in short.items():
        if name not in pooled:
            others[str(file.parent)].append(name)
    for folder, names in others.items():
        if len(names) >= FEWEST_CLIPS and median(seconds[name] for name in names) < CLIP_SECONDS:
            groups[UNSORTED, folder] = names
    pools: dict[str, str] = {}
    taken = set(files)
    for (kind, folder, *rest), names in sorted(groups.items()):
        pool = as_id(kind + "-".join(filter(None, [Path(folder).name, *rest])))
        while pool in taken:
            pool += "_"
        taken.add(pool)
        pools |= dict.fromkeys(names, pool)
    return pools


def part_pilots(turns: Sequence[Turn]) -> list[Turn]:
    """For an unsorted pool: a voice that is heard with two controllers becomes two pilots.

    A turn's controller is the one who says most in its file. In a file without one, it is the one
    with whom the turn's voice is mostly heard.
    """
    in_file: dict[str, Counter[str]] = defaultdict(Counter)
    for turn in turns:
        if turn.role == CONTROLLER:
            in_file[turn.recording][turn.speaker] += round(1000 * (turn.end - turn.start))
    controller = {name: counts.most_common(1)[0][0] for name, counts in in_file.items()}
    with_voice: dict[str, Counter[str]] = defaultdict(Counter)
    for turn in turns:
        with_voice[turn.speaker][controller.get(turn.recording, "")] += turn.recording in controller
    numbers: dict[tuple[str, str], int] = {}

    def parted(turn: Turn) -> Turn:
        own = controller.get(turn.recording) or with_voice[turn.speaker].most_common(1)[0][0]
        number = numbers.setdefault((turn.speaker, own), len(numbers) + 1)
        return turn._replace(speaker=f"{PILOT}{number}")

    return [parted(turn) if turn.role == PILOT else turn for turn in turns]


def _undated_folder(file: Path) -> str:
    """Recorders make a folder for each year, month or day."""
    return str(next((p for p in file.parents if not re.fullmatch(r"[-\d_]+", p.name)), ""))
