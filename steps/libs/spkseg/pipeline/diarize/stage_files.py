"""Reading back what the stages leave in an experiment folder."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from spkseg.diarization.transmissions import Transmission
from spkseg.errors import SpksegError
from spkseg.io.kaldi.archives import ScpReader, read_archive
from spkseg.io.kaldi.datadir import DataDir, read_segments
from spkseg.io.labels.turn_table import read_turns
from spkseg.io.store.text import read_table
from spkseg.pipeline.diarize.experiment import Experiment
from spkseg.pipeline.diarize.front_end import StoredFeatures, within
from spkseg.pipeline.diarize.in_memory import Diarization
from spkseg.pipeline.diarize.labelling import distance_names, split_blocks
from spkseg.pipeline.diarize.planning import pools_to_label
from spkseg.pipeline.diarize.stages import CLUSTER, MFCC, SEGMENT, STAGES, XVECTORS, Stage
from spkseg.pipeline.runs.folder import TURNS
from spkseg.turns import TurnDistances


def joined_tables(folders: Iterable[Path], name: str) -> dict[str, str]:
    paths = [folder / name for folder in folders]
    return {key: line.text for path in paths for key, line in read_table(path).items()}


def failed_up_to(experiment: Experiment, last: Stage) -> dict[str, str]:
    """The cause for each recording that failed. Version 1 has no list in the later stages."""
    folders = (experiment.folder(stage) for stage in STAGES if stage.number <= last.number)
    return joined_tables((folder for folder in folders if (folder / "failed").exists()), "failed")


def read_durations(experiment: Experiment) -> dict[str, float]:
    table = read_table(experiment.folder(SEGMENT) / "durations")
    return {name: line.seconds_from(line.text, "duration") for name, line in table.items()}


def read_segmented(experiment: Experiment, data: DataDir) -> DataDir:
    """The file may have been edited, so its times are held to the recordings again."""
    durations = read_durations(experiment)
    found = read_segments(experiment.folder(SEGMENT) / "segments", durations)
    segments = {name: within(name, s, durations[s.recording]) for name, s in found.items()}
    return DataDir(data.recordings, segments)


class StoredTransmissions:
    """The segments with their features, for the recordings that have not failed before `stage`."""

    def __init__(self, experiment: Experiment, data: DataDir, stage: Stage) -> None:
        self.feats = experiment.folder(MFCC) / "feats.scp"
        self.segmented = read_segmented(experiment, data)
        self.failed = failed_up_to(experiment, stage.previous)
        self.pools = pools_to_label(data)
        vad = ScpReader(self.feats.with_name("vad.scp"))
        self.features = StoredFeatures(ScpReader(self.feats), vad, experiment.config)
        self.xvectors = experiment.folder(XVECTORS) / "xvector.scp"
        is_embedded = stage == CLUSTER and XVECTORS.is_wanted(experiment.config)
        self.embeddings = ScpReader(self.xvectors) if is_embedded else None

    def readable(self, pool: str) -> list[str]:
        return [name for name in self.pools[pool] if name not in self.failed]

    def blocks(self, pool: str) -> dict[str, Sequence[str]]:
        """The segments of each block, under the pool's name, numbered if there are several."""
        names = [s for name in self.readable(pool) for s in self.segmented.by_recording[name]]
        blocks = split_blocks(names, self.features.config)
        if len(blocks) == 1:
            return {pool: blocks[0]}
        return {f"{pool}/{number:05d}": block for number, block in enumerate(blocks, 1)}

    def read(self, names: Iterable[str]) -> list[Transmission]:
        segments = {name: self.segmented.utterances[name] for name in names}
        if missing := [name for name in segments if name not in self.features.feats]:
            raise SpksegError(f"{self.feats}: no features for segment '{missing[0]}'")
        return [t._replace(embedding=self._embedding(n)) for n, t in self.features.read(segments)]

    def _embedding(self, name: str) -> np.ndarray | None:
        if self.embeddings is None:
            return None
        vector = self.embeddings.get(name)
        if vector is None or vector.ndim != 1 or not np.isfinite(vector).all():
            raise SpksegError(f"{self.xvectors}: segment '{name}' needs a finite vector")
        return vector


def read_diarization(experiment: Experiment) -> Diarization:
    """Rows of the stored distance matrices follow the rows of the stored turns."""
    folder = experiment.folder(CLUSTER)
    turns = read_turns(folder / TURNS, in_file_order=True)
    distances, first = [], 0
    for _, matrix in read_archive(folder / "distances.ark"):
        block, first = turns[first : first + len(matrix)], first + len(matrix)
        distances.append(TurnDistances(block, matrix, *distance_names(experiment.config)))
    if first != len(turns):
        raise SpksegError(f"{folder / TURNS} has gained or lost rows; remove it, {CLUSTER.remedy}")
    return Diarization.of(distances, read_durations(experiment), failed_up_to(experiment, CLUSTER))
