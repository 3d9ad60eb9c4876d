"""`spkseg.listen`: each transmission of a live source, labelled as it ends."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import Unpack

from spkseg.io.store.conf import PathLike, call_settings
from spkseg.kernels.threads import one_blas_thread
from spkseg.keywords import ListenOptions
from spkseg.options import Setting, configure, group, option, options_of, refuse_unused
from spkseg.pipeline.diarize.settings import DEFAULT
from spkseg.pipeline.live.keeping import kept_run
from spkseg.pipeline.live.loop import Listener, LiveTurn
from spkseg.pipeline.live.sources import Source, SourceConfig, open_source
from spkseg.pipeline.runs.folder import TURNS
from spkseg.pipeline.runs.recognition import AsrConfig
from spkseg.pipeline.runs.transcript import CallsignConfig
from spkseg.reporting import rewrite_page
from spkseg.turns import ROLES, Said

ALL = "all"
PATIENCE = 0.1


@dataclass(frozen=True)
class ListenConfig:
    source: SourceConfig = group(SourceConfig(), title="input")
    only: str = option(ALL, "whose turns to give", choices=(ALL, *ROLES))
    role_model: str = option("", "one from train-roles, in place of our own", "FILE|none")
    report: bool = option(True, "write report.html in --out at the end")
    transcribe: bool = option(False, "add words and callsigns")
    asr: AsrConfig = group(AsrConfig(), title="with --transcribe")
    flights: CallsignConfig = group(CallsignConfig(), title="with --transcribe")


def listen(
    source: Source,
    out: PathLike | None = None,
    *,
    config: PathLike | None = None,
    **options: Unpack[ListenOptions],
) -> Iterator[LiveTurn]:
    """The turns of `-`, an http, https or udp address, a folder, or arrays of samples at `rate`.

    `options` are those of `spkseg listen`, with underscores, and win over the file `config`.
    With `transcribe`, each turn comes a second time, with its `text`.
    """
    settings = call_settings(config, options, "listen()")
    return listen_until(Event(), source, Path(out) if out else None, settings)


def listen_until(
    stop: Event, source: Source, out: Path | None, settings: Sequence[Setting]
) -> Iterator[LiveTurn]:
    """Bad options raise at once. Setting `stop` ends the source as if it had run out."""
    config = configure(ListenConfig(), settings)
    of_words = {*options_of(config.asr), *options_of(config.flights)}
    unused = [(not config.transcribe, of_words, "without --transcribe")]
    refuse_unused(settings, ListenConfig(), unused)
    streams = open_source(source, config.source, stop)
    models = replace(DEFAULT, cluster=replace(DEFAULT.cluster, role_model=config.role_model))
    role_model, speaker_model = models.role_model, models.speaker_model
    assert speaker_model

    def turns() -> Iterator[LiveTurn]:
        with ExitStack() as stack:
            stack.enter_context(one_blas_thread())
            words = None
            if config.transcribe:
                from spkseg.pipeline.live.words import LiveWords

                words = stack.enter_context(closing(LiveWords(config.asr, config.flights)))
            kept = stack.enter_context(kept_run(out)) if out else None

            def with_words(patience: float = 0) -> Iterator[LiveTurn]:
                for turn in words.done(patience) if words is not None else ():
                    if kept:
                        said = Said(*turn.row, turn.callsign or "", turn.text or "")
                        kept.add_words(said, turn.time)
                    yield turn

            heard = Listener(role_model, speaker_model, kept).turns(streams(kept))
            for turn in stack.enter_context(closing(heard)):
                if turn:
                    if words is not None:
                        words.add(turn)
                    yield turn
                yield from with_words()
            while words and not stop.is_set():
                yield from with_words(PATIENCE)
        if out and config.report and (out / TURNS).exists():
            rewrite_page(out)

    return (turn for turn in turns() if config.only in (ALL, turn.role))
