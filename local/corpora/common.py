"""What every corpus is reduced to, and the data directories written from that."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.io.audio.recordings import AUDIO_SUFFIXES, find_files, recording_ids
from spkseg.io.audio.source import AudioError, AudioSource
from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.kaldi.rules import Utterance, data_of_utterances, duration_of, write_for_kaldi
from spkseg.io.labels.names import usual_spellings
from spkseg.io.labels.rttm import write_rttm
from spkseg.io.labels.times import require_within
from spkseg.kernels.threads import parallel_map
from spkseg.progress import progress
from spkseg.turns import UNSCORED, Span

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    recordings: Mapping[str, AudioSource]
    utterances: list[Utterance]
    pools: Mapping[str, str] = field(default_factory=dict)


def own_speaker(span: Span) -> str:
    """Kaldi's convention where the speaker is not known: each utterance is one."""
    return f"{span.recording} {round(1000 * span.start):09d}"


def pair_with_audio(
    folder: Path,
    transcripts: list[Path],
    what: str,
    other_stem: Callable[[Path], str] = lambda _: "",
) -> Iterator[tuple[str, Path, AudioSource]]:
    """The id, transcript and audio of each recording. Audio is the nearest file with its stem."""
    by_stem = defaultdict(list)
    for file in find_files(folder, AUDIO_SUFFIXES):
        by_stem[file.stem.lower()].append(file)
    pairs = {}
    for path in transcripts:
        if found := by_stem.get(path.stem.lower()) or by_stem.get(other_stem(path).lower()):
            pairs[path] = max(found, key=lambda file: len(os.path.commonpath([file, path])))
        else:
            log.warning("%s: left out, as no audio file has its name", path)
    if not pairs:
        raise SpksegError(f"{folder}: no recordings: expected {what}, with audio of the same name")
    for name, (path, audio) in zip(recording_ids(list(pairs)), pairs.items(), strict=True):
        yield name, path, AudioSource(str(audio))


def write_corpus(folder: Path, corpus: Corpus, source: Path) -> DataDir:
    """`audio` holds no label. `truth` holds the turns whose label is known; it is returned."""
    audio = DataDir(corpus.recordings, tables={"reco2pool": corpus.pools})
    write_for_kaldi(folder / "audio", audio)
    durations = _durations(audio)
    require_within(source, (utterance.span for utterance in corpus.utterances), durations)
    usual = usual_spellings(utterance.span.label for utterance in corpus.utterances)
    utterances = []
    for utterance in corpus.utterances:
        span = utterance.span._replace(label=usual[utterance.span.label])
        end = min(span.end, durations.get(span.recording, span.end))
        if round(end, 3) > round(span.start, 3):
            utterances.append(utterance._replace(span=span._replace(end=end)))
    if dropped := len(corpus.utterances) - len(utterances):
        log.warning("left out %d turns that have no length or lie past their audio", dropped)
    known = [utterance for utterance in utterances if utterance.span.label not in UNSCORED]
    if not known:
        raise SpksegError("no turn of the corpus has a role or a speaker")
    write_rttm(folder / "ref.rttm", sorted(utterance.span for utterance in utterances))
    truth = data_of_utterances(corpus.recordings, known)
    write_for_kaldi(folder / "truth", replace(truth, tables={**truth.tables, **audio.tables}))
    return truth


def _durations(data: DataDir) -> dict[str, float]:
    """Of the recordings that can be read. The run itself names the others."""

    def measure(name: str) -> dict[str, float]:
        try:
            return {name: duration_of(data, name)}
        except AudioError:
            return {}

    found = progress(parallel_map(measure, data.recordings), "recordings", len(data.recordings))
    return {name: seconds for one in found for name, seconds in one.items()}
