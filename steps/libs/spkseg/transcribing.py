"""`spkseg.transcribe`: words and callsigns for a finished run, in its folder and on its page."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Unpack

from spkseg.errors import SpksegError
from spkseg.io.kaldi.datadir import DataDir
from spkseg.io.labels.turn_table import read_transcript, read_turns, write_turns
from spkseg.io.store.conf import PathLike, call_settings
from spkseg.io.store.owned import owned_file, require_replaceable
from spkseg.jobs.batch import report_failures
from spkseg.jobs.tasks import Jobs
from spkseg.keywords import TranscribeOptions
from spkseg.options import Setting, configure, group, option, options_of, refuse_unused
from spkseg.pipeline.diarize.corrections import corrections_of
from spkseg.pipeline.diarize.experiment import holding
from spkseg.pipeline.runs.folder import PAGE, TRANSCRIPT, TURNS, read_run, require_same_audio
from spkseg.pipeline.runs.given_text import read_given_text
from spkseg.pipeline.runs.recognition import AsrConfig, recognise_turns
from spkseg.pipeline.runs.transcript import CallsignConfig, thread_turns
from spkseg.reporting import rewrite_page
from spkseg.transcription.callsigns import Callsign
from spkseg.turns import Said, Turn

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TranscribeConfig:
    asr: AsrConfig = group(AsrConfig())
    text: str = option("", "another recogniser's words: Kaldi text, or CTM", "FILE")
    flights: CallsignConfig = group(CallsignConfig())


class Transcript(NamedTuple):
    """The rows of `transcript.tsv`, and the cause for each recording that could not be read."""

    turns: list[Said]
    failed: dict[str, str]

    def of_flight(self, callsign: str) -> list[Said]:
        """Its turns, with those that have its number and no operator."""
        wanted = Callsign.parse("".join(filter(str.isalnum, callsign)).upper())
        found = ((turn, Callsign.parse(turn.callsign)) for turn in self.turns if turn.callsign)
        return [
            turn
            for turn, (operator, number) in found
            if number == wanted.number
            and (operator == wanted.operator or not (operator and wanted.operator))
        ]


def transcribe(
    run: PathLike, *, config: PathLike | None = None, **options: Unpack[TranscribeOptions]
) -> Transcript:
    """Write `transcript.tsv` in the folder of the diarization `run`, and add it to the report.

    `options` are those of `spkseg transcribe`, with underscores, and win over the file `config`.
    """
    return transcribe_run(
        Path(run), call_settings(config, options, "transcribe()"), Jobs(Path(run))
    )


def stored_transcript(run: Path) -> Transcript | None:
    return (
        Transcript(read_transcript(run / TRANSCRIPT), {}) if (run / TRANSCRIPT).exists() else None
    )


def transcribe_run(
    run: Path, settings: Sequence[Setting], jobs: Jobs, lock_fd: int | None = None
) -> Transcript:
    config = configure(TranscribeConfig(), settings)
    unused = [(bool(config.text), options_of(config.asr), "with --text")]
    refuse_unused(settings, TranscribeConfig(), unused)
    data, turns = read_run(run), read_turns(run / TURNS)
    if strangers := {turn.recording for turn in turns} - data.recordings.keys():
        raise SpksegError(f"{run / TURNS}: the run has no '{min(strangers)}'")
    known = config.flights.read()
    with holding(run, lock_fd):
        names = config.text, config.flights.callsigns, config.flights.telephony
        given = (Path(name) for name in names if name)
        require_replaceable([run / TRANSCRIPT], given)
        if config.text:
            texts = [[text] for text in read_given_text(Path(config.text), run, data, turns)]
            failed: dict[str, str] = {}
        else:
            require_same_audio(run, data)
            texts, failed = recognise_turns(run, turns, config.asr, jobs)
            report_failures(failed, len({turn.recording for turn in turns}))
        said = _as_corrected(thread_turns(data, turns, texts, *known), turns, data)
        with owned_file(run / TRANSCRIPT) as path:
            write_turns(path, said, Said._fields, data.start_times)
        if (run / PAGE).exists():
            try:
                rewrite_page(run)
            except SpksegError as error:
                log.warning("the report does not get the text: %s", error)
    return Transcript(said, failed)


def _as_corrected(said: Sequence[Said], turns: Sequence[Turn], data: DataDir) -> list[Said]:
    """Words do not change the labels that the user gave."""
    given = {span[:3] for name in data.recordings for span in corrections_of(data, name)}
    fixed = {turn[:3]: turn for turn in turns if turn[:3] in given}
    return [Said(*fixed[row[:3]], *row[6:]) if row[:3] in fixed else row for row in said]
