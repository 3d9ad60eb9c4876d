"""A run's turns, or corrected labels, as a Kaldi data directory, clips, labels or subtitles."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple, Unpack

from spkseg.errors import SpksegError
from spkseg.io.audio.fingerprint import files_behind
from spkseg.io.audio.reading import cut_spans, stream_audio, write_wav
from spkseg.io.audio.source import AudioError, AudioSource
from spkseg.io.audio.wav import copy_as_wav, is_plain_wav, native_rate
from spkseg.io.kaldi.datadir import MAX_OVERSHOOT, DataDir
from spkseg.io.kaldi.rules import Utterance, data_of_utterances, duration_of, write_for_kaldi
from spkseg.io.labels.reading import TEXT_TRACK, file_stem, read_labels
from spkseg.io.labels.subtitles import write_srt, write_vtt
from spkseg.io.labels.table import write_audacity
from spkseg.io.labels.textgrid import write_textgrid
from spkseg.io.labels.times import require_within
from spkseg.io.labels.turn_table import as_cell, read_transcript
from spkseg.io.store.conf import PathLike
from spkseg.io.store.owned import is_edited, owned_directory
from spkseg.io.store.text import write_lines
from spkseg.jobs.batch import attempt_each, report_failures
from spkseg.keywords import ExportOptions
from spkseg.options import configure, option, settings_from
from spkseg.pipeline.runs.folder import TRANSCRIPT, TURNS, note_export, read_run, require_same_audio
from spkseg.turns import ROLES, Said, Span, role_of

log = logging.getLogger(__name__)

SUBTITLES = {"srt": write_srt, "vtt": write_vtt}
LABEL_FORMATS = ("audacity", "textgrid", *SUBTITLES)
FORMATS = ("kaldi", "clips", *LABEL_FORMATS)
ALL = "all"

# The rows of a transcript, by recording, start and end.
Words = Mapping[tuple[str, float, float], Said]


@dataclass(frozen=True)
class ExportConfig:
    role: str = option(ALL, "whose turns to export", choices=(ALL, *ROLES))
    sample_rate: int = option(
        0,
        "of exported audio, in Hz; 0 is the highest among the recordings",
        "HZ",
        low=0,
        high=192000,
    )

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
    format: Literal["kaldi", "clips", "audacity", "textgrid", "srt", "vtt"],
    out: PathLike | None = None,
    labels: PathLike | None = None,
    **options: Unpack[ExportOptions],
) -> Export:
    """Export the diarization in the folder `run`, by default to `run/export/<format>[_<role>]`.

    `labels` take the place of all the run's turns. `options` are `role` and `sample_rate`.
    """
    config = configure(ExportConfig(), settings_from(options, "export()"))
    if config.sample_rate and format in LABEL_FORMATS:
        raise SpksegError(f"--sample-rate has no effect with --format {format}")
    if format not in FORMATS:
        raise SpksegError(f"the format must be {' or '.join(FORMATS)}, not '{format}'")
    run = Path(run)
    data = read_run(run)
    said = (
        {t[:3]: t for t in read_transcript(run / TRANSCRIPT)} if (run / TRANSCRIPT).exists() else {}
    )
    if format in SUBTITLES and not said:
        raise SpksegError(f"{run}: subtitles need text; run spkseg transcribe first")
    # Whoever edits turns.tsv has the last word on roles and speakers.
    source = Path(labels or run / (TRANSCRIPT if said and not is_edited(run / TURNS) else TURNS))
    spans = _chosen_spans(source, data, config.role, is_foreign=bool(labels))
    name = format if config.role == ALL else f"{format}_{config.role}"
    out = Path(out or run / "export" / name)
    grouped = {name: list(own) for name, own in groupby(spans, lambda span: span.recording)}
    failed: dict[str, str] = {}
    with owned_directory(out, run, source, *_audio_files(data)) as folder:
        if format in LABEL_FORMATS:
            _write_label_files(folder, data, grouped, said, format)
        else:
            require_same_audio(run, data)
            sources = data.recordings
            rates = dict(attempt_each(lambda r: native_rate(sources[r]), grouped, failed, "rates"))
            rate = config.sample_rate or max(rates.values(), default=0)
            readable = {name: grouped[name] for name in rates}
            write = _write_clips if format == "clips" else partial(_write_kaldi, out.resolve())
            write(folder, data, readable, said, rate, failed)
        report_failures(failed, len(grouped))
    if not labels:
        note_export(run, out)
    return Export(out, [span for span in spans if span.recording not in failed], failed)


def _chosen_spans(source: Path, data: DataDir, role: str, is_foreign: bool) -> list[Span]:
    spans = []
    labelled = read_labels(source, data.recordings, others="refuse")
    if absent := data.recordings.keys() - {span.recording for span in labelled}:
        log.info("%s has no turn for %d recordings, such as '%s'", source, len(absent), min(absent))
    durations = {name: duration_of(data, name) for name in {span.recording for span in labelled}}
    if is_foreign:
        require_within(source, labelled, durations)
    for span in labelled:
        duration = durations[span.recording]
        if span.end > duration + MAX_OVERSHOOT:
            raise SpksegError(
                f"{source}: the turn at {span.start:g} s ends at {span.end:g} s, "
                f"but {span.recording} lasts {duration:g} s"
            )
        if span.start < duration:
            spans.append(span._replace(end=min(span.end, duration)))
    if role == ALL:
        return spans
    if spans and not any(role_of(span.label) for span in spans):
        raise SpksegError(f"{source}: no turn has a role, so none can be chosen as {role}")
    return [span for span in spans if role_of(span.label) == role]


def _audio_files(data: DataDir) -> list[Path]:
    return [file for source in data.recordings.values() for file in files_behind(source)]


def _write_label_files(
    folder: Path, data: DataDir, grouped: Mapping[str, Sequence[Span]], said: Words, format: str
) -> None:
    """Also for recordings with no turn, so that missed speech can be added."""
    for name in data.tables.get("reco2dur", data.recordings):
        spans = grouped.get(name, [])
        stem, words = file_stem(name), [(span, _words_of(span, said)) for span in spans]
        texts = [span._replace(label=text) for span, (_, text) in words if text]
        if format in SUBTITLES:
            cues = ((s._replace(label=f"{s.label} {c}".strip()), t) for s, (c, t) in words if t)
            SUBTITLES[format](folder / f"{stem}.{format}", cues)
        elif format == "textgrid":
            write_textgrid(folder / f"{stem}.TextGrid", spans, duration_of(data, name), texts)
        else:
            write_audacity(folder / f"{stem}.txt", spans)
            if said:
                write_audacity(folder / f"{stem}{TEXT_TRACK}", texts)


def _words_of(span: Span, said: Words) -> tuple[str, str]:
    """The callsign and the text. A turn with other boundaries has none."""
    turn = said.get((span.recording, round(span.start, 3), round(span.end, 3)))
    return (turn.callsign, turn.text) if turn else ("", "")


def _write_clips(
    folder: Path,
    data: DataDir,
    grouped: Mapping[str, Sequence[Span]],
    said: Words,
    rate: int,
    failed: dict[str, str],
) -> None:
    def cut(recording: str) -> list[str]:
        spans = grouped[recording]
        edges = [(round(span.start * rate), round(span.end * rate)) for span in spans]
        clips = cut_spans(stream_audio(data.recordings[recording], rate), edges)
        rows = {}
        try:
            for span, samples in zip(spans, clips, strict=True):
                _, start, end, label = span
                times = f"{round(1000 * start):09d}-{round(1000 * end):09d}"
                name = file_stem(f"{recording}-{times}-{label}.wav")
                write_wav(folder / name, samples, rate)
                cells = [name, recording, f"{start:.3f}", f"{end:.3f}", role_of(label) or "", label]
                cells += _words_of(span, said) if said else ()
                rows[name] = "\t".join(map(as_cell, cells))
        except AudioError:
            for name in rows:
                (folder / name).unlink()
            raise
        return list(rows.values())

    rows = [row for _, own in attempt_each(cut, grouped, failed, "clips") for row in own]
    header = "clip\trecording\tstart\tend\trole\tspeaker"
    write_lines(folder / "clips.tsv", [header + "\tcallsign\ttext" * bool(said), *rows])


def _write_kaldi(
    final_place: Path,
    folder: Path,
    data: DataDir,
    grouped: Mapping[str, Sequence[Span]],
    said: Words,
    rate: int,
    failed: dict[str, str],
) -> None:
    def readable_by_kaldi(recording: str) -> AudioSource:
        source, copy = data.recordings[recording], Path("wav", f"{file_stem(recording)}.wav")
        if is_plain_wav(source, rate):
            return AudioSource(source.location)
        copy_as_wav(source, folder / copy, rate)
        return AudioSource(str(final_place / copy))

    sources = dict(attempt_each(readable_by_kaldi, grouped, failed, "recordings"))
    if failed and not sources:
        return
    pools = data.tables.get("reco2pool", {})
    utterances = [
        Utterance(
            span,
            f"{pools.get(name, name)} {span.label}",
            _words_of(span, said)[1] if said else None,
        )
        for name in sources
        for span in grouped[name]
    ]
    exported = data_of_utterances(sources, utterances)
    kept = {name: data.tables[name] for name in ("reco2dur", "reco2pool") if name in data.tables}
    write_for_kaldi(folder, replace(exported, tables=dict(exported.tables) | kept))
