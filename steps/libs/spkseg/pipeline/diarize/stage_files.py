"""Reading back what stages 2 to 5 leave in an experiment folder."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from spkseg.diarization.transmissions import Transmission
from spkseg.errors import SpksegError
from spkseg.io.kaldi.archives import ScpReader, read_archive
from spkseg.io.kaldi.datadir import DataDir, read_segments
from spkseg.io.labels.turn_table import read_turns
from spkseg.io.store.text import read_table
from spkseg.pipeline.diarize.experiment import Experiment
from spkseg.pipeline.diarize.front_end import StoredFeatures
from spkseg.pipeline.diarize.in_memory import Diarization
from spkseg.pipeline.diarize.labelling import distance_names, split_blocks
from spkseg.turns import TurnDistances


def joined_tables(folders: Iterable[Path], name: str) -> dict[str, str]:
    paths = [folder / name for folder in folders]
    return {key: line.text for path in paths for key, line in read_table(path).items()}


def read_segmented(experiment: Experiment, data: DataDir) -> DataDir:
    segments = read_segments(experiment.folder(2) / "segments", data.recordings)
    return DataDir(data.recordings, segments)


class StoredTransmissions:
    """The segments of stage 2 with the features of stage 3, for the recordings that have both."""

    def __init__(self, experiment: Experiment, data: DataDir) -> None:
        self.feats = experiment.folder(3) / "feats.scp"
        self.segmented = read_segmented(experiment, data)
        self.failed = joined_tables(map(experiment.folder, (2, 3)), "failed")
        vad = ScpReader(self.feats.with_name("vad.scp"))
        self.features = StoredFeatures(ScpReader(self.feats), vad, experiment.config)

    def blocks(self, pool: str, recordings: Iterable[str]) -> dict[str, Sequence[str]]:
        """The segments of each block, under the pool's name, numbered if there are several."""
        readable = (name for name in recordings if name not in self.failed)
        names = [segment for name in readable for segment in self.segmented.by_recording[name]]
        blocks = split_blocks(names, self.features.config)
        if len(blocks) == 1:
            return {pool: blocks[0]}
        return {f"{pool}/{number:05d}": block for number, block in enumerate(blocks, 1)}

    def read(self, names: Iterable[str]) -> list[Transmission]:
        segments = {name: self.segmented.utterances[name] for name in names}
        if missing := [name for name in segments if name not in self.features.feats]:
            raise SpksegError(f"{self.feats}: no features for segment '{missing[0]}'")
        return [transmission for _, transmission in self.features.read(segments)]


def read_diarization(experiment: Experiment) -> Diarization:
    """Rows of the stored distance matrices follow the rows of the stored turns."""
    folder = experiment.folder(5)
    turns = read_turns(folder / "turns.tsv", in_file_order=True)
    distances, first = [], 0
    for _, matrix in read_archive(folder / "distances.ark"):
        block, first = turns[first : first + len(matrix)], first + len(matrix)
        distances.append(TurnDistances(block, matrix, *distance_names(experiment.config)))
    if first != len(turns):
        raise SpksegError(f"{folder / 'turns.tsv'} has gained or lost rows; run from --stage 5")
    failed = dict(sorted(joined_tables(map(experiment.folder, (2, 3)), "failed").items()))
    durations = joined_tables([experiment.folder(2)], "durations")
    seconds = {name: float(value) for name, value in durations.items() if name not in failed}
    return Diarization(sorted(turns), seconds, failed, distances)
