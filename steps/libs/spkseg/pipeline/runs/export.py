"""A run's turns, or corrected labels, as a corpus, clips, labels or subtitles."""

import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple, Unpack

from spkseg.errors import SpksegError
from spkseg.io.audio.fingerprint import files_behind
from spkseg.io.audio.source import AudioSource
from spkseg.io.audio.wav import MAX_WAV_SAMPLES, copy_as_wav, is_plain_wav, native_rate
from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.kaldi.rules import Utterance, data_of_utterances, duration_of, write_for_kaldi
from spkseg.io.labels.reading import TEXT_TRACK, file_stem
from spkseg.io.labels.subtitles import write_srt, write_vtt
from spkseg.io.labels.table import write_audacity
from spkseg.io.labels.textgrid import write_textgrid
from spkseg.io.store.conf import PathLike
from spkseg.io.store.owned import owned_directory
from spkseg.jobs.batch import attempt_each, report_failures
from spkseg.keywords import ExportOptions
from spkseg.options import configure, group, option, refuse_unused, settings_from
from spkseg.pipeline.runs.clip_sets import (
    Corpus,
    write_audio_folder,
    write_clips,
    write_joined,
    write_lhotse,
)
from spkseg.pipeline.runs.folder import (
    TRANSCRIPT,
    TURNS,
    note_export,
    read_results,
    require_same_audio,
)
from spkseg.pipeline.runs.selection import ALL, Chosen, SelectionConfig, labelled_turns, selected
from spkseg.turns import Span, role_of

CLIP_SETS: dict[str, Callable[[Corpus], None]] = {
    "clips": write_clips,
    "hf": write_audio_folder,
    "lhotse": write_lhotse,
    "joined": write_joined,
}
SUBTITLES = {"srt": write_srt, "vtt": write_vtt}
LABEL_FORMATS = ("audacity", "textgrid", *SUBTITLES)
FORMATS = ("kaldi", *CLIP_SETS, *LABEL_FORMATS)
DECODER = "spkseg.cli.decode"


@dataclass(frozen=True)
class ExportConfig:
    selection: SelectionConfig = group(SelectionConfig())
    sample_rate: int = option(0, "of the audio; 0 is the highest there", "HZ", low=0, high=192000)
    copy_audio: bool = option(False, "kaldi: copy whole recordings as WAV, in place of decoding")

    def __post_init__(self) -> None:
        if 0 < self.sample_rate < 1000:
            raise SpksegError(f"sample-rate is in Hz: {self.sample_rate} is too low")


class Export(NamedTuple):
    """`failed` gives the cause for each recording that was left out as unreadable."""

    folder: Path
    spans: list[Span]
    failed: dict[str, str]


def export(
    run: PathLike,
    format: Literal[
        "kaldi", "clips", "hf", "lhotse", "joined", "audacity", "textgrid", "srt", "vtt"
    ],
    out: PathLike | None = None,
    labels: PathLike | None = None,
    **options: Unpack[ExportOptions],
) -> Export:
    """Export the diarization in the folder `run`, by default to `run/export/<format>[_<role>]`.

    `labels` take the place of all the run's turns. `options` are those of `spkseg export`.
    """
    config = configure(ExportConfig(), settings := settings_from(options, "export()"))
    if format not in FORMATS:
        raise SpksegError(f"the format must be {' or '.join(FORMATS)}, not '{format}'")
    unused = [(format in LABEL_FORMATS, ["sample_rate"]), (format != "kaldi", ["copy_audio"])]
    refuse_unused(settings, ExportConfig(), [(*row, f"with --format {format}") for row in unused])
    run, role, given = Path(run), config.selection.role, Path(labels) if labels else None
    (data, said), has_words = read_results(run), (run / TRANSCRIPT).exists()
    if format in SUBTITLES and not has_words:
        raise SpksegError(f"{run}: subtitles need text; run spkseg transcribe first")
    turns, source = labelled_turns(data, said, run / TURNS, given), given or run / TURNS
    if role != ALL and turns and not any(role_of(turn.span.label) for turn in turns):
        raise SpksegError(f"{source}: no turn has a role, so none can be chosen as {role}")
    turns = list(selected(turns, data, config.selection))
    if not turns and format in ("hf", "lhotse", "joined"):
        raise SpksegError(f"{source}: no turn is left to export")
    out = Path(out or run / "export" / (format if role == ALL else f"{format}_{role}"))
    grouped = {name: list(own) for name, own in groupby(turns, lambda turn: turn.span.recording)}
    audio = [file for own in data.recordings.values() for file in files_behind(own)]
    failed: dict[str, str] = {}
    with owned_directory(out, run, source, *audio) as folder:
        if format in LABEL_FORMATS:
            _write_label_files(folder, data, grouped, has_words, format)
        else:
            require_same_audio(run, data)
            sources = data.recordings
            rates = dict(attempt_each(lambda r: native_rate(sources[r]), grouped, failed, "rates"))
            rate = config.sample_rate or max(rates.values(), default=0)
            readable = {name: grouped[name] for name in rates}
            write = CLIP_SETS.get(format, partial(_write_kaldi, copies=config.copy_audio))
            write(Corpus(folder, out.resolve(), data, readable, has_words, rate, failed))
        report_failures(failed, len(grouped))
    if not labels:
        note_export(run, out)
    return Export(out, [turn.span for turn in turns if turn.span.recording not in failed], failed)


def _write_label_files(
    folder: Path,
    data: DataDir,
    grouped: Mapping[str, Sequence[Chosen]],
    has_words: bool,
    format: str,
) -> None:
    """Also for recordings with no turn, so that missed speech can be added."""
    for name in data.tables.get("reco2dur", data.recordings):
        stem, turns = file_stem(name), grouped.get(name, [])
        spans, texts = (
            [t.span for t in turns],
            [t.span._replace(label=t.text) for t in turns if t.text],
        )
        if format in SUBTITLES:
            cues = ((s._replace(label=f"{s.label} {c}".strip()), t) for s, _, c, t in turns if t)
            SUBTITLES[format](folder / f"{stem}.{format}", cues)
        elif format == "textgrid":
            write_textgrid(folder / f"{stem}.TextGrid", spans, duration_of(data, name), texts)
        else:
            write_audacity(folder / f"{stem}.txt", spans)
            if has_words:
                write_audacity(folder / f"{stem}{TEXT_TRACK}", texts)


def _write_kaldi(corpus: Corpus, copies: bool) -> None:
    data, rate = corpus.data, corpus.rate

    def readable_by_kaldi(name: str) -> AudioSource:
        source, copy = data.recordings[name], Path("wav", f"{file_stem(name)}.wav")
        if is_plain_wav(source, rate):
            return AudioSource(source.location)
        fits = source.location.isprintable() and duration_of(data, name) * rate < MAX_WAV_SAMPLES
        if fits and not (copies or source.is_command):
            words = sys.executable, "-P", "-m", DECODER, rate, source.channel, source.location
            return AudioSource(shlex.join(map(str, words)), is_command=True)
        copy_as_wav(source, corpus.folder / copy, rate)
        return AudioSource(str(corpus.place / copy))

    sources = dict(attempt_each(readable_by_kaldi, corpus.turns, corpus.failed, "recordings"))
    if corpus.failed and not sources:
        return
    utterances = [
        Utterance(t.span, corpus.speaker(t), t.text if corpus.has_words else None, t.confidence)
        for name in sources
        for t in corpus.turns[name]
    ]
    exported = data_of_utterances(sources, utterances)
    kept = {name: data.tables[name] for name in ("reco2dur", "reco2pool") if name in data.tables}
    write_for_kaldi(corpus.folder, replace(exported, tables=dict(exported.tables) | kept))
