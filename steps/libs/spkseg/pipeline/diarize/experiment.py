"""An experiment folder: where each stage's files are, and whether they can be trusted."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from spkseg.errors import SpksegError
from spkseg.io.audio.source import AudioSource
from spkseg.io.kaldi.datadir import DataDir, read_data_dir, write_data_dir
from spkseg.io.store.atomic import atomic_directory, locked
from spkseg.io.store.stamp import (
    STAMP_NAME,
    digest,
    file_digest,
    files_fingerprint,
    read_stamp,
    remove_stamp,
    require_stamp,
    write_stamp,
)
from spkseg.options import values_of
from spkseg.pipeline.diarize.settings import DiarizeConfig

# The folder that each of stages 1 to 5 writes, and the tables in it that later stages read.
STAGES = {
    1: ("data", ()),
    2: ("segmented", ("segments",)),
    3: ("mfcc", ("feats.scp", "vad.scp")),
    4: ("distances", ("blocks", "cov.scp", "mean.scp", "full.scp")),
    5: ("clusters", ()),
}
RESULTS = ("turns.tsv", "roles.rttm", "speakers.rttm", "failed", "report.html", "report_audio")
OUR_NAMES = (*(name for name, _ in STAGES.values()), *RESULTS, "scoring", "jobs")


@dataclass(frozen=True)
class Experiment:
    path: Path
    config: DiarizeConfig

    def folder(self, stage: int) -> Path:
        return self.path / STAGES[stage][0]

    @property
    def scoring(self) -> Path:
        return self.path / "scoring"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the folder, unless we would overwrite what is not from a run of ours."""
        if self.path.exists() and not self.path.is_dir():
            raise SpksegError(f"{self.path}: the output must be a folder, and this is a file")
        with locked(self.path):
            made_from = read_stamp(self.path)
            if made_from != {"task": "diarize"}:
                for name in (*OUR_NAMES, STAMP_NAME):
                    if (self.path / name).exists():
                        raise SpksegError(
                            f"{self.path / name} is not from a diarization run and would be "
                            "overwritten; choose another output folder"
                        )
                write_stamp(self.path, {"task": "diarize"})
            for folder in (self.path, self.folder(1)):
                for leftover in folder.glob(".*.partial"):
                    _remove(leftover)
            yield

    def protect(self, data: DataDir, *others: Path | None) -> None:
        """Refuse inputs that lie among what a new run removes."""
        if not self.path.exists():
            return
        ours = tuple(f"{self.path.resolve() / name}/" for name in OUR_NAMES)
        for path in (*filter(None, others), *_audio_files(data), *_feature_files(data)):
            if f"{os.path.realpath(path)}/".startswith(ours):
                raise SpksegError(
                    f"{path}: this input would be replaced by this run; "
                    "copy it elsewhere or choose another output folder"
                )

    def write_input(self, data: DataDir) -> None:
        """Stage 1. All that earlier runs made goes."""
        self.clear_from(2)
        with atomic_directory(self.folder(1)) as folder:
            write_data_dir(folder, data)
            write_stamp(folder, self.input_stamp(data))

    def read_input(self) -> DataDir:
        require_stamp(self.folder(1), {}, "run from --stage 1")
        data = read_data_dir(self.folder(1))
        return replace(data, utt2spk={})

    def require_input(self, data: DataDir) -> None:
        require_stamp(self.folder(1), self.input_stamp(data), "run from --stage 1")

    def require(self, last: int, data: DataDir) -> None:
        """Refuse to build on stages up to `last` unless these options and inputs made them."""
        self.require_input(data)
        if os.environ.get("SPKSEG_INPUT", "") not in ("", digest(read_stamp(self.folder(1)))):
            raise SpksegError(f"{self.path}: another run has put its own input in this folder")
        for stage in range(2, last + 1):
            remedy = f"give the same options again, or run from --stage {stage}"
            require_stamp(self.folder(stage), self.stamp(stage), remedy)

    def stamp(self, stage: int) -> dict[str, Any]:
        """The options of one of stages 2 to 5, and a digest of what it reads."""
        config, before = self.config, self.folder(stage - 1)
        options = {
            2: values_of(config.segment),
            3: values_of(config.features) | {"mfcc_config": digest(values_of(config.mfcc))},
            4: values_of(config.distances) | {"block_size": config.block_size},
            5: values_of(config.cluster) | {"llr_curves": digest(repr(config.llr_curves))},
        }[stage]
        read = [before / name for name in (STAMP_NAME, *STAGES[stage - 1][1])]
        inputs = digest([file_digest(path) for path in read])
        if stage in (3, 4):  # their scp files name the archives in full
            options["location"] = str(self.path.resolve())
        return {"method": config.method, **options, f"files in {before.name}": inputs}

    def clear_from(self, stage: int) -> None:
        """Remove all that follows from a stage, last things first, before it is done again."""
        self.clear_results()
        for later in range(max(STAGES), stage - 1, -1):
            remove_stamp(self.folder(later))
            _remove(self.folder(later))

    def clear_results(self) -> None:
        self.clear_scores()
        for name in RESULTS:
            _remove(self.path / name)

    def clear_scores(self) -> None:
        _remove(self.scoring)

    def input_stamp(self, data: DataDir) -> dict[str, Any]:
        tables = {name: table for name, table in data.tables.items() if name != "reco2dur"}
        listed = sorted((name, s.location, s.channel) for name, s in data.recordings.items())
        return values_of(self.config.input) | {
            "recordings or segments": digest([listed, data.segments, tables]),
            "audio": files_fingerprint(_audio_files(data)),
            "features": files_fingerprint(_feature_files(data)),
        }


def _audio_files(data: DataDir) -> list[Path]:
    return [file for _, source in sorted(data.recordings.items()) for file in _files_behind(source)]


def _feature_files(data: DataDir) -> list[Path]:
    entries = (e for name in ("feats.scp", "vad.scp") for e in data.tables.get(name, {}).values())
    return [Path(name) for name in sorted({entry.rsplit(":", 1)[0] for entry in entries})]


def _files_behind(source: AudioSource) -> list[Path]:
    """Of a command, the words that name a file."""
    if not source.is_command:
        return [Path(source.location)]
    with suppress(ValueError, OSError):
        return [Path(word) for word in shlex.split(source.location) if Path(word).is_file()]
    return []


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
