#!/usr/bin/env python3
"""Turn labelled feeds into twelve harder conditions; print and save OUT/conditions.csv."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import spkseg
from feeds.conditions import Feed, conditions, scanner
from feeds.confidence import SURE, sure_verdicts
from feeds.turns import airport
from spkseg.cli.program import Parser, run
from spkseg.features.degradation import RATE
from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.audio.recordings import find_recordings
from spkseg.io.labels.reading import read_labels
from spkseg.io.labels.rttm import write_rttm
from spkseg.pipeline.diarize.in_memory import Diarization
from spkseg.pipeline.diarize.train_roles import gather_examples, save_role_model
from spkseg.progress import progress
from spkseg.reports.tables import Table, format_tables, save_tables
from spkseg.turns import Span, by_recording

CAPTION = f"From audio alone. sure: turns with a confidence of {SURE} or more.\n"
HEARD = "The shipped role model, which may have heard these airports."
UNHEARD = "Each role model was trained without the airports that it is tested on."


def read_feeds(audio: Path, labels: Path) -> dict[str, Feed]:
    sources, feeds = find_recordings([audio]), {}
    for name, spans in by_recording(read_labels(labels, sources, "drop")).items():
        samples = np.rint(RATE * np.array([span[1:3] for span in spans])).astype(int)
        feeds[name] = Feed(read_audio(sources[name], RATE), samples, [s.label for s in spans])
    return feeds


def role_models(unlabelled: Path, out: Path) -> Callable[[frozenset[str]], Path]:
    """A function from airports to a model that has not heard them."""
    examples, _ = gather_examples([unlabelled])

    @cache
    def without(airports: frozenset[str]) -> Path:
        path = out / f"without_{'_'.join(sorted(airports))}.json"
        others = [own for name, own in examples.items() if airport(name) not in airports]
        save_role_model(path, others, "")
        return path

    return without


def folders(feeds: Mapping[str, Feed]) -> Iterator[tuple[str, frozenset[str], dict[str, Feed]]]:
    """The condition, the airports and the recordings of each run."""
    random = np.random.default_rng(0)
    for name, feed in feeds.items():
        for condition, recordings in conditions(name, feed, random):
            yield condition, frozenset([airport(name)]), recordings
            if condition == "clips":
                yield "clips, each alone", frozenset([airport(name)]), recordings
    yield "scanner", frozenset(map(airport, feeds)), scanner(list(feeds.values()))


def diarize(recordings: Mapping[str, Feed], role_model: Path | str, alone: bool) -> Diarization:
    with TemporaryDirectory() as scratch:
        audio, reference, spans = Path(scratch, "audio"), Path(scratch, "ref.rttm"), []
        for name, feed in recordings.items():
            write_wav(audio / f"{name}.wav", feed.samples, RATE)
            rows = zip((feed.spans / RATE).tolist(), feed.labels, strict=True)
            spans += [Span(name, start, end, label) for (start, end), label in rows]
        write_rttm(reference, spans)
        if alone:
            return spkseg.diarize(audio, reference=reference, role_model=role_model, pool=False)
        return spkseg.diarize(audio, reference=reference, role_model=role_model)


def counts(result: Diarization) -> list[float]:
    scores = result.scores
    assert scores is not None
    sure, _ = sure_verdicts(result.turns, scores.verdicts)
    return [
        *(scores.role_errors, len(scores.verdicts)),
        *(sum(scores.stray.values()), sum(scores.reference_seconds.values())),
        *(sum(turn.confidence >= SURE for turn in result.turns), len(result.turns)),
        *(sure.count(False), len(sure)),
    ]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("audio", type=Path, metavar="AUDIO", help="a folder of AIRPORT_* feeds")
    parser.add_argument("labels", type=Path, metavar="LABELS", help="their labels")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--unlabelled", type=Path, metavar="DIR", help="feeds to train roles on")
    args = parser.parse_args()
    feeds, totals = read_feeds(args.audio, args.labels), defaultdict(list)
    without = args.unlabelled and role_models(args.unlabelled, args.out / "role_models")
    for condition, airports, recordings in progress(folders(feeds), "conditions"):
        model = without(airports) if without else ""
        totals[condition].append(counts(diarize(recordings, model, condition.endswith("alone"))))
    rows, columns = [], ("role_errors_%", "false_alarm_%", "sure_%", "sure_but_wrong_%")
    for condition, found in totals.items():
        parts, wholes = np.sum(found, axis=0).reshape(-1, 2).T
        shares = dict(zip(columns, (100 * parts / wholes.clip(1)).tolist(), strict=True))
        rows.append({"condition": condition, "transmissions": int(wholes[0]), **shares})
    tables = [Table("conditions", CAPTION + (UNHEARD if without else HEARD), rows)]
    save_tables(args.out, tables)
    print(format_tables(tables))


if __name__ == "__main__":
    run(main)
