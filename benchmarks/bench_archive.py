"""What an archive costs: its report, one more recording, and many short files in place of one.

SPKSEG_BENCH_FEEDS names a folder of MP3 feeds; by default the synthetic demo stands in.
"""

import os
import shutil
from collections.abc import Iterator
from functools import lru_cache
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from harness import ROOT, Cost, Row, time_command

from spkseg.io.audio.reading import read_audio, write_wav
from spkseg.io.labels.turn_table import read_turns
from spkseg.io.store.text import read_table

RATE = 8000


def compare(scratch: Path, quick: bool) -> Iterator[Row]:
    folder = os.environ.get("SPKSEG_BENCH_FEEDS")
    feeds = sorted(Path(folder).glob("*.mp3")) if folder else [ROOT / "local/demo/demo.opus"]
    archive, out = scratch / "archive", scratch / "out"
    archive.mkdir()

    def grow_to(count: int) -> None:
        for number, feed in enumerate(islice(cycle(feeds), count)):
            if not (file := archive / f"{number}{feed.suffix}").exists():
                shutil.copy(feed, file)

    def diarize(audio: Path, *options: str, anew: bool = True) -> Cost:
        words = ["spkseg", "diarize", audio, "--out", out, *options]
        return time_command(words, out=out if anew else None)

    grow_to(8)
    bare, whole = (min(diarize(archive, f"--report={x}") for _ in range(3)) for x in (False, True))
    yield Row("8 recordings without the report", bare, "with it", whole)

    count = 10 if quick else 100
    alone = diarize(feeds[count % len(feeds)])
    grow_to(count)
    diarize(archive)
    grow_to(count + 1)
    yield Row("One recording alone", alone, f"added to {count}", diarize(archive, anew=False))

    count = 100 if quick else 10_000
    _write_clips(archive, out, count, scratch)
    joined, apart = diarize(scratch / "joined.wav"), diarize(scratch / "clips")
    read = len(read_table(out / "reco2dur"))
    yield Row(f"{count:,} turns in one file", joined, f"a file for each; {read:,} read", apart)


def _write_clips(archive: Path, run: Path, count: int, scratch: Path) -> None:
    """Each gets a speed of its own, since copies would be left out of the pool."""
    files = {file.stem: file for file in archive.iterdir()}
    read = lru_cache(1)(lambda name: read_audio(files[name], RATE))
    turns = [turn for turn in read_turns(run / "turns.tsv") if turn.recording in files]
    random, clips = np.random.default_rng(0), []
    for number, turn in enumerate(islice(cycle(turns), count)):
        samples = read(turn.recording)[round(turn.start * RATE) : round(turn.end * RATE)]
        places = np.arange(0, len(samples), random.uniform(0.85, 1.15))
        clips.append(np.pad(np.interp(places, np.arange(len(samples)), samples), RATE // 4))
        write_wav(scratch / f"clips/{number:05d}.wav", clips[-1], RATE)
    write_wav(scratch / "joined.wav", np.concatenate(clips), RATE)
