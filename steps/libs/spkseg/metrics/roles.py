"""Controller and pilot errors, counted in transmissions."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from spkseg.metrics.timeline import depth, distinct, times_of
from spkseg.turns import ROLES, Span, by_recording, role_of

FRAMES_PER_SECOND = 100
FALSE_ALARM_MARGIN = 25  # frames


class Verdict(NamedTuple):
    """`said` is the role that alone covers two thirds of the span, or None if neither does."""

    span: Span
    role: str
    said: str | None
    correct: bool


def judge_roles(reference: Iterable[Span], system: Iterable[Span]) -> list[Verdict]:
    """A verdict on each reference span that has a role, in order of recording and time."""
    verdicts = []
    answers = by_recording(system)
    for recording, spans in by_recording(reference).items():
        rows, given = _frames(spans), _frames(answers[recording])
        edges = distinct(rows, given)
        first, stop = np.searchsorted(edges, rows).T
        roles = np.array([role_of(span.label) or "" for span in answers[recording]], str)
        said: list[str | None] = [None] * len(spans)
        for role in ROLES:
            alone = (depth(edges, given[roles == role]) > 0) & (
                depth(edges, given[roles != role]) == 0
            )
            covered = np.concatenate([[0], np.cumsum(np.diff(edges) * alone)])
            lengths = np.maximum(rows[:, 1] - rows[:, 0], 1)
            for index in np.flatnonzero(3 * (covered[stop] - covered[first]) >= 2 * lengths):
                said[index] = role
        for span, answer in zip(spans, said, strict=True):
            if truth := role_of(span.label):
                verdicts.append(Verdict(span, truth, answer, answer == truth))
    return verdicts


def stray_seconds(reference: Sequence[Span], system: Sequence[Span]) -> float:
    """In one recording, labelled time that is over 0.25 s from every reference span."""
    near = _frames(reference) + np.array([-FALSE_ALARM_MARGIN, FALSE_ALARM_MARGIN])
    given = _frames(system)
    edges = distinct(near, given)
    stray = (depth(edges, given) > 0) & (depth(edges, near) == 0)
    return float(np.diff(edges) @ stray) / FRAMES_PER_SECOND


def _frames(spans: Sequence[Span]) -> np.ndarray:
    return np.rint(FRAMES_PER_SECOND * times_of(spans)).astype(np.int64)
