"""Naming the speakers of a diarized run from samples of known voices, and linking them."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.labels.rttm import write_rttm
from spkseg.io.labels.turn_table import as_cell
from spkseg.io.store.conf import PathLike, as_paths
from spkseg.io.store.owned import owned_directory
from spkseg.io.store.text import write_lines
from spkseg.kernels.threads import one_blas_thread, parallel_map
from spkseg.keywords import VoiceOptions
from spkseg.options import configure, group, option, settings_from
from spkseg.pipeline.runs.folder import note_export
from spkseg.pipeline.runs.speakers import RunSpeakers, Speaker, read_speakers
from spkseg.pipeline.verify.front_ends import side_of
from spkseg.pipeline.verify.model_files import MOVED_MODEL, load_model
from spkseg.pipeline.verify.samples import read_samples
from spkseg.turns import Span
from spkseg.verification.background import Background
from spkseg.verification.identity import (
    MOST_COMPANIONS,
    IdentityConfig,
    link_speakers,
    name_probabilities,
    rescaled,
)
from spkseg.verification.side import RATE, Side, seconds_of

log = logging.getLogger(__name__)


UNKNOWN = "unknown"
# A run has no phones, words or embeddings for these systems.
NEED_MORE_THAN_AUDIO = ("psmfcc", "wlm", "xvector")
# Linking compares all with all.
MAX_LINKED = 2000


@dataclass(frozen=True)
class VoiceConfig:
    identity: IdentityConfig = group(IdentityConfig())
    embedding_model: str = option("", MOVED_MODEL, "FILE.onnx|HUB_ID")
    min_seconds: float = option(
        2.0, "a speaker with less speech matches nobody", "SECONDS", low=0.1
    )
    max_seconds: float = option(60.0, "most audio used of each speaker", "SECONDS", low=1, high=600)

    def __post_init__(self) -> None:
        if self.min_seconds >= self.max_seconds:
            raise SpksegError("min-seconds must be below max-seconds")


class Match(NamedTuple):
    """One row of `voices.tsv`. `closest` is empty, and `score` None, if nothing was compared."""

    recording: str
    speaker: str
    seconds: float
    voice: str
    closest: str
    score: float | None


class Voices(NamedTuple):
    """`spans` are the turns by voice. `failed` has the cause for each unreadable recording."""

    matches: list[Match]
    spans: list[Span]
    failed: dict[str, str]


@one_blas_thread()
def name_voices(
    run: PathLike,
    model: PathLike,
    enroll: PathLike,
    out: PathLike | None = None,
    **options: Unpack[VoiceOptions],
) -> Voices:
    """Give each speaker of the diarization in the folder `run` a known name, or `unknown`.

    `enroll` is a data directory, an audio file, or a folder with a file or a folder for each
    name. `options` are those of `spkseg name`. Files are written only if `out` is given.
    """
    config = configure(VoiceConfig(), settings_from(options, "name_voices()"))
    speakers, samples = read_speakers([Path(run)]), _samples_in(Path(enroll))
    with _output(out, [Path(run)], model, enroll) as folder:
        background = _audio_only(Path(model), config)
        known = _enrol(background, samples, config)
        sides, failed = _sides_of(speakers, background, config)
        ratios, names = _compare(background, [*known.values()], sides), list(known)
        sure = name_probabilities(ratios, config.identity.prior) > config.identity.min_probability
        voices, closest = dict.fromkeys(speakers.turns, UNKNOWN), {}
        for column, speaker in enumerate(sides):
            best = ratios[:, column].argmax()
            closest[speaker] = names[best], float(ratios[best, column])
            if sure[best, column]:
                voices[speaker] = names[best]
        return _as_voices(speakers, voices, closest, failed, folder)


@one_blas_thread()
def link_voices(
    runs: PathLike | Iterable[PathLike],
    model: PathLike,
    out: PathLike | None = None,
    **options: Unpack[VoiceOptions],
) -> Voices:
    """Number the voices in the recordings of one or more diarizations, the most heard first.

    `options` are those of `spkseg link`. Files are written only if `out` is given.
    """
    config = configure(VoiceConfig(), settings_from(options, "link_voices()"))
    folders = as_paths(runs)
    speakers = read_speakers(folders)
    if len({speaker.recording for speaker in speakers.turns}) < 2:
        raise SpksegError("linking needs speech in two recordings that were not pooled")
    if sum(speakers.seconds(s) >= config.min_seconds for s in speakers.turns) > MAX_LINKED:
        raise SpksegError(f"over the limit of {MAX_LINKED} speakers to link; raise --min-seconds")
    with _output(out, folders, model) as folder:
        background = _audio_only(Path(model), config)
        sides, failed = _sides_of(speakers, background, config)
        ratios = _compare(background, [[side] for side in sides.values()], sides)
        heard, recordings = list(sides), [speaker.recording for speaker in sides]
        numbers = dict(zip(heard, link_speakers(ratios, recordings, config.identity), strict=True))
        members = defaultdict(list)
        for speaker in speakers.turns:
            members[numbers.get(speaker, speaker)].append(speaker)
        ranked = sorted(members.values(), key=lambda own: -sum(map(speakers.seconds, own)))
        voices = {speaker: f"voice{n}" for n, own in enumerate(ranked, 1) for speaker in own}
        across = np.where(np.equal.outer(recordings, recordings), -np.inf, (ratios + ratios.T) / 2)
        closest = {
            speaker: (" ".join(heard[row.argmax()]), float(row.max()))
            for speaker, row in zip(heard, across, strict=True)
            if row.max() > -np.inf
        }
        return _as_voices(speakers, voices, closest, failed, folder)


@contextmanager
def _output(out: PathLike | None, runs: list[Path], *inputs: PathLike) -> Iterator[Path | None]:
    with owned_directory(Path(out), *runs, *map(Path, inputs)) if out else nullcontext() as folder:
        yield folder
    if out:
        for run in runs:
            note_export(run, Path(out))


def _audio_only(model: Path, config: VoiceConfig) -> Background:
    background = load_model(model, embedding_model=config.embedding_model)
    if not background.fusion:
        raise SpksegError(
            f"{model}: its scores are not calibrated; train it with --fusion true, on enough "
            "speakers with several utterances"
        )
    systems = [name for name in background.recognisers if name not in NEED_MORE_THAN_AUDIO]
    if not systems:
        raise SpksegError(f"{model}: none of its systems works from audio alone")
    return background.only(",".join(systems))


def _samples_in(path: Path) -> DataDir:
    """With the names as its speakers."""
    data = read_samples([path])
    if UNKNOWN in map(str.lower, data.spk2utt):
        raise SpksegError(f"{path}: '{UNKNOWN}' is the answer for strangers, and cannot be a name")
    return data


def _enrol(background: Background, data: DataDir, config: VoiceConfig) -> dict[str, list[Side]]:
    def sides_in(recording: str) -> list[Side]:
        return [
            side_of(background, *pair)
            for pair in data.utterance_audio(recording, RATE, one_signal=True)
        ]

    sides = {side.name: side for own in parallel_map(sides_in, data.recordings) for side in own}
    known = {}
    for name, utterances in data.spk2utt.items():
        known[name] = [sides[utterance] for utterance in utterances if sides[utterance].seconds]
        if (seconds := seconds_of(known[name])) < config.min_seconds:
            raise SpksegError(
                f"the samples of {name} hold {seconds:.1f} s of speech; "
                f"min-seconds is {config.min_seconds:g}"
            )
    return known


def _sides_of(
    speakers: RunSpeakers, background: Background, config: VoiceConfig
) -> tuple[dict[Speaker, Side], dict[str, str]]:
    """Only the speakers who say enough."""
    wanted = (s for s in speakers.turns if speakers.seconds(s) >= config.min_seconds)
    sides, failed = speakers.sides(wanted, background, config.max_seconds)
    return {s: side for s, side in sides.items() if side.seconds >= config.min_seconds}, failed


def _compare(
    background: Background, models: Sequence[Sequence[Side]], sides: Mapping[Speaker, Side]
) -> np.ndarray:
    """Ratios of models by speakers. Speakers of one recording differ, which checks the model."""
    ratios, companions = background.compare(models, [*sides.values()]), []
    for _, speakers in groupby(sides, lambda speaker: speaker.recording):
        own = [sides[speaker] for speaker in speakers]
        chosen = np.argsort([-side.seconds for side in own])[:MOST_COMPANIONS]
        scores = background.compare([[own[k]] for k in chosen], own)
        companions += [scores[chosen != k, k] for k in range(len(own))]
    pairs = np.concatenate([np.zeros(0), *companions])
    assert background.fusion
    if not len(pairs) or np.median(pairs) < background.fusion.threshold:
        return ratios
    log.warning(
        "the model does not suit this audio: it takes most speakers of a recording for one "
        "person. Scores are scaled down to allow for that, so expect few matches"
    )
    return rescaled(ratios, companions, background.nontargets)


def _as_voices(
    speakers: RunSpeakers,
    voices: Mapping[Speaker, str],
    closest: Mapping[Speaker, tuple[str, float]],
    failed: dict[str, str],
    folder: Path | None,
) -> Voices:
    matches, spans = [], []
    for speaker, turns in speakers.turns.items():
        seconds: dict[str, float] = defaultdict(float)
        for recording, start, end, *_ in turns:
            if recording not in failed:
                seconds[recording] += end - start
                spans.append(Span(recording, start, end, voices[speaker]))
        voice, (nearest, score) = voices[speaker], closest.get(speaker, ("", None))
        matches += [Match(r, speaker.label, seconds[r], voice, nearest, score) for r in seconds]
    result = Voices(sorted(matches), sorted(spans), failed)
    if folder:
        write_rttm(folder / "voices.rttm", result.spans)
        write_lines(folder / "voices.tsv", ["\t".join(Match._fields), *map(_row, result.matches)])
    return result


def _row(match: Match) -> str:
    recording, speaker, seconds, voice, closest, score = match
    cells = map(as_cell, (recording, speaker, f"{seconds:.1f}", voice, closest))
    return "\t".join([*cells, "" if score is None else f"{score:.2f}"])
