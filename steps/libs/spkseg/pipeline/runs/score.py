"""Scoring a system's labels against a reference."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.labels.reading import id_finder, read_labels
from spkseg.io.labels.rttm import read_rttm, read_uem
from spkseg.io.labels.times import (
    refuse_regions_in_milliseconds,
    require_same_scale,
    require_within,
)
from spkseg.io.store.conf import PathLike
from spkseg.keywords import ScoreOptions
from spkseg.metrics.der import DerConfig, DerTimes, diarization_error, widen_noises
from spkseg.metrics.roles import Verdict, judge_roles, stray_seconds
from spkseg.options import configure, settings_from
from spkseg.turns import (
    CONTROLLER,
    PILOT,
    ROLES,
    UNSCORED,
    Span,
    Turn,
    TurnDistances,
    by_recording,
    role_of,
    spans_of,
)

log = logging.getLogger(__name__)


class Reference(NamedTuple):
    path: Path
    spans: list[Span]
    regions: dict[str, list[tuple[float, float]]] | None
    excluded: list[Span]
    noises: list[Span]

    def require_within(self, durations: Mapping[str, float]) -> None:
        require_within(self.path, self.spans, durations)


@dataclass(frozen=True)
class Scores:
    """By recording: seconds of speaker time, and seconds labelled where nobody speaks."""

    config: DerConfig
    used_uem: bool
    times: dict[str, DerTimes]
    stray: dict[str, float]
    reference_seconds: dict[str, float]
    verdicts: list[Verdict]
    best_cut_errors: dict[str, int] = field(default_factory=dict)

    @property
    def total(self) -> DerTimes:
        return DerTimes(*np.reshape(list(self.times.values()), (-1, 4)).sum(axis=0).tolist())

    @property
    def der(self) -> float:
        """Missed, false-alarm and confused time as a share of the scored speaker time."""
        return sum(self.total[1:]) / self.total.scored if self.total.scored else float("nan")

    @property
    def role_errors(self) -> int:
        return sum(not verdict.correct for verdict in self.verdicts)


def score(
    reference: PathLike,
    system: PathLike,
    uem: PathLike | None = None,
    **options: Unpack[ScoreOptions],
) -> Scores:
    """Score an RTTM file, or other labels. The options are `collar` and `skip_overlap`."""
    config = configure(DerConfig(), settings_from(options, "score()"))
    return score_files(Path(reference), Path(system), Path(uem) if uem else None, config)


def score_files(reference: Path, system: Path, uem: Path | None, config: DerConfig) -> Scores:
    answers = read_rttm(system) if system.suffix.lower() == ".rttm" else read_labels(system)
    labelled = {span.recording for span in answers}
    truth = read_reference(reference, uem, labelled, whole=True)
    if labelled and labelled.isdisjoint(span.recording for span in truth.spans):
        raise SpksegError(
            f"{reference} and {system} have no recording in common: their ids are such as "
            f"'{truth.spans[0].recording}' and '{min(labelled)}'"
        )
    covered = 2 * len(_in_regions(truth.spans, truth.regions or {})) > len(truth.spans)
    require_same_scale(reference, truth.spans, answers, covered)
    return score_spans(truth, answers, answers, config)


def read_reference(
    path: Path, uem: Path | None, recordings: Collection[str], whole: bool = False
) -> Reference:
    """With `whole`, labels of other recordings stay, to be counted as missed."""
    spans = read_labels(path, recordings, "keep" if whole else "drop")
    if all(span.label in UNSCORED for span in spans):
        raise SpksegError(f"{path}: the reference has no turns with a role or a speaker")
    ids = {*recordings, *(span.recording for span in spans)}
    regions = read_uem(uem, id_finder(ids)) if uem else None
    if uem and regions is not None:
        refuse_regions_in_milliseconds(uem, regions, spans)
        if not _in_regions(spans, regions):
            raise SpksegError(
                f"{uem}: no turn of {path} lies in its regions; "
                "the recordings must be the same, and the times in seconds"
            )
        if outside := {span.recording for span in spans} - regions.keys():
            if unknown := regions.keys() - ids:
                raise SpksegError(
                    f"{uem}: unknown recording '{min(unknown)}'; '{min(outside)}' has no region"
                )
            log.info("%s leaves out %d recordings, such as %s", uem, len(outside), min(outside))
        spans = [span for span in spans if span.recording in regions]
    excluded, noises = [span for span in spans if span.label in UNSCORED], []
    if path.suffix.lower() == ".rttm" and path.is_file() and _has_unscored_records(path):
        find = id_finder(ids)

        def records(kind: str) -> list[Span]:
            return [span._replace(recording=find(span.recording)) for span in read_rttm(path, kind)]

        excluded += records("NOSCORE")
        if marked := by_recording(records("NON-LEX")):
            words, turns = by_recording(records("LEXEME")), by_recording(spans)
            noises = [n for k in marked for n in widen_noises(marked[k], words[k], turns[k])]
    return Reference(path, spans, regions, excluded, noises)


def _has_unscored_records(rttm: Path) -> bool:
    """Few files have any, and looking is quicker than parsing."""
    content = rttm.read_bytes().upper()
    return b"NOSCORE" in content or b"NON-LEX" in content


def score_run(
    truth: Reference,
    turns: Sequence[Turn],
    durations: Mapping[str, float],
    config: DerConfig,
    dendrograms: Sequence[TurnDistances] = (),
) -> Scores:
    """A reference of bare roles is compared with our roles, and any other with our speakers.

    `dendrograms` are the distances of the paper's method, whose best cut is then scored too.
    """
    truth.require_within(durations)
    roles = spans_of(turns, "role")
    only_roles = all(span.label in (*ROLES, *UNSCORED) for span in truth.spans)
    speakers = roles if only_roles else spans_of(turns, "speaker")
    scores = score_spans(truth, roles, speakers, config)
    judged = by_recording(verdict.span for verdict in scores.verdicts)
    if judged and dendrograms:
        scores.best_cut_errors.update(_best_cut_errors(judged, dendrograms))
    return scores


def score_spans(
    truth: Reference, roles: Sequence[Span], speakers: Sequence[Span], config: DerConfig
) -> Scores:
    reference, system = by_recording(truth.spans), by_recording(speakers)
    excluded, noises = by_recording(truth.excluded), by_recording(truth.noises)
    if unlabelled := sorted(set(system) - set(reference) - set(truth.regions or ())):
        log.info("%d recordings are not scored, such as %s", len(unlabelled), unlabelled[0])
    times, stray, seconds, transmissions = {}, {}, {}, []
    # A recording in the UEM with no reference turn is silent: all that is said of it is false.
    for name in sorted(set(reference) | (set(system) & set(truth.regions or ()))):
        regions = np.array(truth.regions[name]) if truth.regions else None
        known = [span for span in reference[name] if span.label not in UNSCORED]
        times[name] = diarization_error(
            known, system[name], config, regions, excluded[name], noises[name]
        )
        inside = _centred_in(reference[name], regions)
        stray[name] = stray_seconds(reference[name], _centred_in(system[name], regions))
        seconds[name] = sum(span.end - span.start for span in inside)
        transmissions += inside
    has_roles = not roles or any(role_of(span.label) for span in roles)
    verdicts = judge_roles(transmissions, roles) if has_roles else []
    return Scores(config, truth.regions is not None, times, stray, seconds, verdicts)


def _in_regions(spans: list[Span], regions: Mapping[str, list[tuple[float, float]]]) -> list[Span]:
    return [
        span
        for span in spans
        if any(start < span.end and span.start < end for start, end in regions.get(span[0], ()))
    ]


def _centred_in(spans: list[Span], regions: np.ndarray | None) -> list[Span]:
    if regions is None:
        return spans
    starts, ends = regions.T
    return [
        s for s in spans if ((2 * starts <= s.start + s.end) & (s.start + s.end <= 2 * ends)).any()
    ]


def _best_cut_errors(
    reference: dict[str, list[Span]], blocks: Sequence[TurnDistances]
) -> dict[str, int]:
    """Role errors if each dendrogram were cut where the reference says it is best."""
    from spkseg.diarization.paper import best_cut

    answers = []
    for turns, matrix, *_ in blocks:
        spans = spans_of(turns, "role")
        truth = [s for name in {span.recording for span in spans} for s in reference.get(name, ())]
        # Whether calling a turn the controller is right (+1) or wrong (-1), by the reference.
        said = {verdict.span: verdict.said for verdict in judge_roles(spans, truth)}
        gain = np.array([(said[span] == CONTROLLER) - (said[span] == PILOT) for span in spans])
        best = best_cut(matrix, gain)
        answers += [
            s._replace(label=CONTROLLER if c else PILOT) for s, c in zip(spans, best, strict=True)
        ]
    errors = dict.fromkeys(reference, 0)
    for verdict in judge_roles([span for spans in reference.values() for span in spans], answers):
        errors[verdict.span.recording] += not verdict.correct
    return errors
