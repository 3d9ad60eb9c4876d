"""Which stretches of a reference the system got right."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spkseg.metrics.assignment import best_assignment
from spkseg.metrics.roles import judge_roles
from spkseg.metrics.timeline import times_of
from spkseg.turns import ROLES, UNSCORED, Span, Turn, by_recording, role_of


class Mark(NamedTuple):
    """`said` is what covers two thirds of the span, if any. `correct` is None if not scored."""

    span: Span
    said: str | None = None
    correct: bool | None = None


def mark_reference(reference: Sequence[Span], turns: Sequence[Turn]) -> list[Mark]:
    """By role where both sides have roles, and otherwise by speaker."""
    has_roles = any(role_of(span.label) for span in reference)
    if has_roles and all(turn.role in ROLES for turn in turns):
        verdicts = judge_roles(reference, [Span(*turn[:3], turn.role) for turn in turns])
        marks = [Mark(verdict.span, verdict.said, verdict.correct) for verdict in verdicts]
    else:
        answers = by_recording(Span(*turn[:3], turn.speaker) for turn in turns)
        scored = by_recording(span for span in reference if span.label not in UNSCORED)
        marks = [m for name, spans in scored.items() for m in _by_speaker(spans, answers[name])]
    judged = {mark.span: mark for mark in marks}
    return [judged.get(span, Mark(span)) for span in sorted(reference)]


def _by_speaker(reference: Sequence[Span], system: Sequence[Span]) -> Iterator[Mark]:
    """Speakers are paired for the most time in common, as they are for the diarization error."""
    _, truth = np.unique([span.label for span in reference], return_inverse=True)
    names, given = np.unique([span.label for span in system], return_inverse=True)
    starts, ends = times_of(system).T
    together = np.zeros((truth.max() + 1, len(names)))
    answers = []
    for span, speaker in zip(reference, truth, strict=True):
        overlap = (np.minimum(ends, span.end) - np.maximum(starts, span.start)).clip(0)
        heard = np.bincount(given, overlap, len(names))
        together[speaker] += heard
        answers.append(np.flatnonzero(3 * heard >= 2 * (span.end - span.start)).tolist())
    partner = dict(zip(*best_assignment(together), strict=True))
    for span, speaker, answer in zip(reference, truth, answers, strict=True):
        yield Mark(span, str(names[answer[0]]) if answer else None, partner.get(speaker) in answer)
