#!/usr/bin/env python3
"""Count the errors of `spkseg name` and `spkseg link` on diarized summed calls.

DATA is from local/simulate_calls.py. Only voices from different chapters are ever compared.
"""

from itertools import combinations
from pathlib import Path

import spkseg
from spkseg.cli.program import Parser, run
from spkseg.io.kaldi.datadir import DataDir, read_data_dir, write_data_dir
from spkseg.io.store.owned import owned_directory
from spkseg.io.store.text import read_table
from spkseg.pipeline.runs.voices import UNKNOWN, Voices, link_voices, name_voices
from spkseg.reports.tables import Table, format_tables, save_tables


def reader_of(name: str) -> str:
    return name.partition("-")[0]


def diarized(calls: DataDir, folder: Path) -> Path:
    with owned_directory(folder / "calls") as staging:
        write_data_dir(staging, calls)
    spkseg.diarize(
        out=folder / "run", data=folder / "calls", roles=False, num_speakers=2, report=False
    )
    return folder / "run"


def heard_in(found: Voices) -> set[tuple[str, str]]:
    return {(match.recording, match.voice) for match in found.matches if match.voice != UNKNOWN}


def pairs_of(heard: set[tuple[str, str]]) -> set[tuple[str, str]]:
    """The pairs of calls that have a voice in common."""
    return {(a, b) for (a, one), (b, other) in combinations(sorted(heard), 2) if one == other}


def counted(
    task: str, calls: int, true: set[tuple[str, str]], said: set[tuple[str, str]]
) -> dict[str, object]:
    right, wrong = len(said & true), len(said - true)
    return {"task": task, "calls": calls, "to find": len(true), "found": right, "false": wrong}


def main() -> None:
    parser = Parser(__doc__)
    for name in "model", "data", "work", "out":
        parser.add_argument(name, type=Path, metavar=name.upper())
    args = parser.parse_args()
    calls, sides = (read_data_dir(args.data / part) for part in ("test/1conv2w", "train/3conv4w"))
    chapters = {
        call: {name.rpartition("-")[0] for name in (call, partner.text)}
        for call, partner in read_table(args.data / "partners").items()
    }

    enrolled = list({reader_of(chapter): chapter for chapter in sides.spk2utt}.values())[::2]
    samples = sides.subset(side for chapter in enrolled for side in sides.spk2utt[chapter])
    known = {side: reader_of(side) for side in samples.utterances}
    with owned_directory(args.work / "known") as staging:
        write_data_dir(staging, DataDir(samples.recordings, utt2spk=known))
    unheard = [call for call in chapters if chapters[call].isdisjoint(enrolled)]
    folder = diarized(calls.subset(unheard), args.work / "naming")
    named = heard_in(name_voices(folder, args.model, args.work / "known", folder / "names"))
    present = {(call, reader_of(chapter)) for call in chapters for chapter in chapters[call]}
    nameable = {(call, who) for call, who in present if call in unheard and who in known.values()}

    apart: list[str] = []
    for call in chapters:
        if all(chapters[call].isdisjoint(chapters[other]) for other in apart):
            apart.append(call)
    folder = diarized(calls.subset(apart), args.work / "linking")
    linked = pairs_of(heard_in(link_voices(folder, args.model, folder / "links")))
    linkable = pairs_of({(call, who) for call, who in present if call in apart})

    rows = [
        counted(f"name {len(enrolled)} known voices", len(unheard), nameable, named),
        counted("link pairs of calls", len(apart), linkable, linked),
    ]
    tables = [Table("voices", "Naming and linking the two speakers of each call.", rows)]
    save_tables(args.out, tables)
    print(format_tables(tables))


if __name__ == "__main__":
    run(main)
