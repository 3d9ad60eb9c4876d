"""A finished run, as the commands that follow it read its folder."""

import json
import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.io.audio.fingerprint import files_behind, fingerprint
from spkseg.io.audio.source import AudioSource
from spkseg.io.audio.wav import HEADER_BYTES
from spkseg.io.kaldi.datadir import SPEAKER_TABLES, UTTERANCE_TABLES, DataDir, read_data_dir
from spkseg.io.labels.reading import file_stem
from spkseg.io.labels.turn_table import read_transcript, read_turns
from spkseg.io.store.owned import is_edited
from spkseg.io.store.stamp import file_digest, files_fingerprint, read_stamp
from spkseg.io.store.text import read_table, read_text, write_lines
from spkseg.segmentation.cues import RATE
from spkseg.turns import Said

log = logging.getLogger(__name__)

DATA, TURNS, DURATIONS = "data", "turns.tsv", "reco2dur"
TRANSCRIPT, CORRECTIONS, PAGE = "transcript.tsv", "corrections.tsv", "report.html"
# The stamp of a folder that `listen` writes.
LISTENED = {"task": "listen"}
EXPORTS, EXPORTS_VERSION = ".exports.json", 1
# No run writes these in its data directory, so they are the user's own.
FOREIGN = {*UTTERANCE_TABLES, *SPEAKER_TABLES, "reco2file_and_channel"} - {"feats.scp", "vad.scp"}


def read_run(run: Path) -> DataDir:
    """The run's input, with the duration of each recording that was read."""
    if not (run / TURNS).is_file():
        raise SpksegError(f"{run}: not the folder of a finished diarization: it has no {TURNS}")
    data = read_data_dir(run / DATA, skip=FOREIGN)
    if read_stamp(run) == LISTENED:  # its audio moves with it, and may still be growing
        files = {name: kept_audio(run, name).absolute() for name in data.recordings}
        lengths = {name: f"{kept_samples(file) / RATE:.3f}" for name, file in files.items()}
        sources = {name: AudioSource(str(file)) for name, file in files.items()}
        return DataDir(sources, tables={**data.tables, "reco2dur": lengths})
    if not (run / DURATIONS).exists():  # version 1 has it in the data directory
        return data
    durations = {name: line.text for name, line in read_table(run / DURATIONS).items()}
    return replace(data, tables={**data.tables, "reco2dur": durations})


def read_results(run: Path) -> tuple[DataDir, list[Said]]:
    """`read_run`, and the turns, with the words and labels of a transcript where it has them.

    Whoever edits `turns.tsv` has the last word on roles and speakers.
    """
    # The turns come first, since a listener may be adding a recording.
    turns, path = read_turns(run / TURNS) if (run / TURNS).is_file() else [], run / TRANSCRIPT
    said = {row[:3]: row for row in read_transcript(path)} if path.exists() else {}
    if is_edited(run / TURNS):
        rows = [Said(*turn, *said.get(turn[:3], (*turn, "", ""))[6:]) for turn in turns]
    elif is_edited(path):
        rows = list(said.values())
    else:
        rows = [said.get(turn[:3]) or Said(*turn, "", "") for turn in turns]
    data = read_run(run)
    if strangers := {row.recording for row in rows} - data.recordings.keys():
        raise SpksegError(f"{run / TURNS}: the run has no '{min(strangers)}'")
    return data, rows


def kept_audio(run: Path, recording: str) -> Path:
    return run / "audio" / f"{file_stem(recording)}.wav"


def kept_samples(file: Path) -> int:
    """0 if the user has deleted it."""
    return max(file.stat().st_size - HEADER_BYTES, 0) // 2 if file.exists() else 0


def require_same_audio(run: Path, data: DataDir, remedy: str = "diarize again") -> None:
    """Refuse audio that has changed since the run. What is gone fails when it is read."""
    if read_stamp(run) == LISTENED:
        return
    then, sources = (read_stamp(run / DATA) or {}).get("audio"), sorted(data.recordings.items())
    if not isinstance(then, dict):  # version 1 has one fingerprint for all recordings
        if then != files_fingerprint(file for _, s in sources for file in files_behind(s)):
            raise SpksegError(f"{run}: audio has changed or gone since this run; {remedy}")
        return
    for name, source in sources:
        if then.get(name) != fingerprint(source) and any(map(Path.exists, files_behind(source))):
            raise SpksegError(f"{run}: the audio of {name} has changed since this run; {remedy}")


def note_export(run: Path, out: Path) -> None:
    """Remember that the folder `out` was made from the run's present turns."""
    place = out.resolve()
    name = place.relative_to(run.resolve()) if place.is_relative_to(run.resolve()) else place
    exports = _exports_of(run) | {str(name): file_digest(run / TURNS)}
    with suppress(OSError):  # a run that cannot be written to cannot be repeated either
        write_lines(run / EXPORTS, [json.dumps({"version": EXPORTS_VERSION, "exports": exports})])


def warn_of_stale_exports(run: Path) -> None:
    for name, turns in _exports_of(run).items():
        if (run / name).exists() and turns != file_digest(run / TURNS):
            log.warning("%s is stale: it was made from this folder's earlier turns", run / name)


def _exports_of(run: Path) -> dict[str, str]:
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        return dict(json.loads(read_text(run / EXPORTS))["exports"])
    return {}
