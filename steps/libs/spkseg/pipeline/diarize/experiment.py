"""An experiment folder: locking it, replacing a stage's files, and trusting earlier stages."""

from collections.abc import Container, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from spkseg.errors import SpksegError
from spkseg.io.audio.fingerprint import fingerprint
from spkseg.io.kaldi.datadir import DataDir, read_data_dir, write_data_dir
from spkseg.io.store.archive import ARCHIVE, Archive, Labelled, write_archive
from spkseg.io.store.atomic import locked, remove_leftovers
from spkseg.io.store.owned import is_edited, owned_files, remove_owned, require_replaceable
from spkseg.io.store.stamp import (
    STAMP_NAME,
    digest,
    file_digest,
    files_fingerprint,
    read_stamp,
    require_stamp,
    stamp_version,
    write_stamp,
)
from spkseg.options import values_of
from spkseg.pipeline.diarize import planning
from spkseg.pipeline.diarize.migration import adopt_version_1
from spkseg.pipeline.diarize.settings import DEFAULT, ArchiveConfig, DiarizeConfig
from spkseg.pipeline.diarize.stages import (
    CARRIED,
    CLUSTER,
    DISTANCES,
    FEATURE_TABLES,
    INPUT,
    MFCC,
    REEL_FOLDER,
    REELS,
    SEGMENT,
    STAGES,
    XVECTORS,
    Stage,
)
from spkseg.pipeline.runs.folder import FOREIGN, LISTENED, TURNS, require_same_audio

TASK = {"task": "diarize"}
LISTED = "recordings or segments"
# Defaults in 0.1 and today. A stage that 0.1 made with its defaults serves a run with today's.
CHANGED_DEFAULTS = {
    "detector": ("energy", "auto"),
    "clear_change_penalty": (550, 350),
    "switch_penalty": (140, 240),
    "clear_switch_penalty": (300, 400),
}


@dataclass(frozen=True)
class Experiment:
    """`lock_fd` is the folder's lock file as a recipe holds it open from one step to the next."""

    path: Path
    config: DiarizeConfig
    lock_fd: int | None = None

    def folder(self, stage: Stage) -> Path:
        return self.path / stage.folder

    def files_of(self, stage: Stage) -> list[Path]:
        return [file for name in stage.patterns for file in sorted(self.folder(stage).glob(name))]

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the folder, and make it an experiment folder of the present version."""
        if self.path.exists() and not self.path.is_dir():
            raise SpksegError(f"{self.path}: the output must be a folder, and this is a file")
        with locked(self.path, self.lock_fd):
            made_from = read_stamp(self.path)
            if made_from == LISTENED:
                raise SpksegError(f"{self.path} is from spkseg listen; choose another folder")
            if made_from not in (None, TASK):
                raise SpksegError(f"{self.path / STAMP_NAME} is not from a diarization run")
            if made_from is None or stamp_version(self.path) == 1:
                if made_from:
                    adopt_version_1(self.path, {stage: self.files_of(stage) for stage in STAGES})
                write_stamp(self.path, TASK)
            for stage in STAGES:
                remove_leftovers(self.folder(stage))
            yield

    def require_replaceable(self, first: Stage, inputs: Iterable[Path | None] = ()) -> None:
        """Refuse if `clear` would cost the user a file, or remove one of the `inputs`."""
        require_replaceable([*self._files_from(first), self.path / ARCHIVE], filter(None, inputs))

    def clear(self, first: Stage) -> None:
        """Remove what a stage wrote and all that follows from it, before it is done again."""
        carried = {file for pattern in CARRIED for file in self.path.glob(pattern)}
        require_replaceable(carried)
        files = [file for file in self._files_from(first) if file not in carried]
        remove_owned(files)
        for folder in {file.parent for file in files} - {self.path}:
            with suppress(OSError):  # the user has files there too
                folder.rmdir()

    @contextmanager
    def writing(self, stage: Stage, stamp: dict[str, object]) -> Iterator[Path]:
        with owned_files(self.folder(stage)) as staging:
            yield staging
            write_stamp(staging, stamp)

    def planned(self, data: DataDir, archive: Archive) -> tuple[DataDir, dict[str, Any]]:
        """The input with what can be kept, and its stamp, taken before a recorder writes more."""
        stamp = self.input_stamp(data)
        return planning.planned(data, self.config, stamp["audio"], archive), stamp

    def write_input(self, data: DataDir, stamp: dict[str, object], archive: Archive) -> None:
        self.clear(INPUT)
        write_archive(self.path, archive)
        with self.writing(INPUT, stamp) as staging:
            write_data_dir(staging, data)

    def read_input(self) -> DataDir:
        require_stamp(self.folder(INPUT), {}, INPUT.remedy)
        return replace(read_data_dir(self.folder(INPUT), skip=FOREIGN), utt2spk={})

    def input_stamp(self, data: DataDir) -> dict[str, Any]:
        audio = {name: fingerprint(source) for name, source in data.recordings.items()}
        once = values_of(self.config.archive)
        return self._options(INPUT) | once | _input_digests(data) | {"audio": audio}

    def is_clustered(self, stamp: dict[str, Any]) -> bool:
        """Whether the stages before the results have all run on the input with this stamp."""
        with suppress(SpksegError, OSError):
            self.require(CLUSTER, self.read_input())
            made_from = read_stamp(self.folder(INPUT)) or {}
            return all(made_from.get(name) == stamp[name] for name in (LISTED, "audio"))
        return False

    def audio_fingerprints(self) -> dict[str, str]:
        """As the first stage found them. Version 1 has none for each recording."""
        audio = (read_stamp(self.folder(INPUT)) or {}).get("audio")
        return audio if isinstance(audio, dict) else {}

    def earlier_results(self, data: DataDir, archive: Archive) -> dict[str, Labelled]:
        """The last results for the same audio. Those that `data` keeps must suit the options."""
        audio = self.audio_fingerprints()
        earlier = {n: own for n, own in archive.labelled.items() if own.audio == audio.get(n)}
        if kept := data.tables.get(planning.TABLE):
            keys = planning.result_keys(data, self.config, audio)
            if any(name not in earlier or earlier[name].key != keys[name] for name in kept):
                raise SpksegError(
                    f"{self.path}: the recordings of earlier runs were labelled with other "
                    f"options; {INPUT.remedy}"
                )
        return earlier

    def require_input(self, data: DataDir, may_be_edited: bool = False) -> None:
        """Refuse unless the first stage was run on `data`, with these options."""
        expected = self._options(INPUT) | _input_digests(data)
        # Only the first stage needs these, but they must not be given in vain to another.
        expected |= dict(
            values_of(self.config.archive).items() - values_of(ArchiveConfig()).items()
        )
        if may_be_edited:
            del expected[LISTED]
        require_stamp(self.folder(INPUT), expected, INPUT.remedy)
        require_same_audio(self.path, data, INPUT.remedy)

    def require(self, last: Stage, data: DataDir) -> None:
        """Refuse to build on the stages up to `last` unless these options and inputs made them."""
        self.require_input(data, may_be_edited=True)
        stages = [s for s in STAGES[1:] if s.number <= last.number and s.is_wanted(self.config)]
        if stages and (self.path / TURNS).exists() and not read_stamp(self.folder(SEGMENT)):
            raise SpksegError(
                f"{self.path} was written by spkseg diarize, which keeps no files between the "
                f"stages; {SEGMENT.remedy}, or run spkseg diarize again"
            )
        for stage in stages:
            remedy = f"give the same options again, or {stage.remedy}"
            folder, expected = self.folder(stage), self.stamp(stage, data)
            if (made_from := read_stamp(folder)) and stamp_version(folder) == 1:
                for name, (then, now) in CHANGED_DEFAULTS.items():
                    if (made_from.get(name), expected.get(name)) == (then, now):
                        del expected[name]
            require_stamp(folder, expected, remedy)
        if MFCC in stages and is_edited(copy := self.folder(MFCC) / "segments"):
            raise SpksegError(
                f"{copy} was edited, but no stage reads it; move it to {SEGMENT.folder}/segments "
                f"and {MFCC.remedy}"
            )

    def stamp(self, stage: Stage, data: DataDir) -> dict[str, object]:
        """A stage's options, and a digest of what it reads."""
        before = self.folder(stage.previous)
        read = [file_digest(before / name) for name in (STAMP_NAME, *stage.reads)]
        if stage.previous == INPUT:  # `data` differs from the stamp's where it was edited
            read += {_input_digests(data)[LISTED]} - {(read_stamp(before) or {}).get(LISTED)}
        stamp = self._options(stage) | {f"files in {before.name}": digest(read)}
        if stage in (MFCC, XVECTORS, DISTANCES):  # their scp files name the archives in full
            stamp["location"] = str(self.path.resolve())
        return stamp

    def _options(self, stage: Stage) -> dict[str, object]:
        return stage.options(self.config) if stage.options else {}

    def _files_from(self, first: Stage) -> list[Path]:
        return [
            file for stage in STAGES[STAGES.index(first) :][::-1] for file in self.files_of(stage)
        ]


def holding(run: Path, lock_fd: int | None = None) -> AbstractContextManager[None]:
    """Lock a finished run, to add to it."""
    if read_stamp(run) == LISTENED:
        return locked(run, lock_fd)
    return Experiment(run, DEFAULT, lock_fd).claimed()


def remove_reels(run: Path, but: Container[Path] = ()) -> None:
    remove_owned(file for file in run.glob(REELS) if file not in but)
    with suppress(OSError):  # it is in use, or the user has files there
        (run / REEL_FOLDER).rmdir()


def files_read(data: DataDir, data_dir: Path | None, *others: Path | None) -> list[Path]:
    """The inputs that could be files of an earlier run."""
    return [*filter(None, [data_dir and data_dir / "wav.scp", *others]), *_feature_files(data)]


def _feature_files(data: DataDir) -> list[Path]:
    entries = (entry for name in FEATURE_TABLES for entry in data.tables.get(name, {}).values())
    return [Path(name) for name in sorted({entry.rsplit(":", 1)[0] for entry in entries})]


def _input_digests(data: DataDir) -> dict[str, str]:
    tables = {
        name: table for name, table in data.tables.items() if name not in ("reco2dur", "reco2kept")
    }
    listed = sorted((name, s.location, s.channel) for name, s in data.recordings.items())
    return {
        LISTED: digest([listed, data.segments, tables]),
        "features": files_fingerprint(_feature_files(data)),
    }
