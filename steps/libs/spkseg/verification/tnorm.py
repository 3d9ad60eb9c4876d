"""Scoring trials with one recogniser, and T-norm (Auckenthaler et al., 2000)."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spkseg.kernels.threads import parallel_map
from spkseg.options import option
from spkseg.progress import progress
from spkseg.verification.recogniser import Recogniser
from spkseg.verification.side import Side, evened, first_seconds, grouped, seconds_of

log = logging.getLogger(__name__)

RULES = ("gender", "pooled", "short", "none")
# Fewer scores than this give no usable standard deviation.
LEAST_MODELS = 5
BATCH_SECONDS = 200  # of tests scored at once, which bounds memory


@dataclass(frozen=True)
class CohortConfig:
    models: int = option(120, "T-norm models of each gender", low=0, high=2000)
    short_seconds: float = option(
        30.0, "speech in each T-norm model of the rule 'short'", "SECONDS", low=1
    )


class Cohort(NamedTuple):
    """`short` replaces the first of `models` under the rule of that name; the rest are as short."""

    models: Sequence[np.ndarray]
    short: Sequence[np.ndarray]
    genders: Sequence[str]

    def members(self, gender: str) -> np.ndarray:
        """Those of a gender, or all if it is unknown or has too few."""
        own = np.flatnonzero([bool(gender) and gender == other for other in self.genders])
        return own if len(own) >= LEAST_MODELS else np.arange(len(self.models))


def choose_cohort(sides: Sequence[Side], config: CohortConfig) -> list[list[Side]]:
    """The longest session of each speaker, longest first, up to the limit for each gender."""
    sessions = sorted(grouped(sides, "speaker", "session").values(), key=seconds_of)
    longest = {session[0].speaker: session for session in sessions}.values()
    room = {"f": config.models, "m": config.models, "": 2 * config.models}
    chosen: list[list[Side]] = []
    for session in sorted(longest, key=seconds_of, reverse=True):
        room[session[0].gender] -= 1
        if room[session[0].gender] >= 0 and len(chosen) < 2 * config.models:
            chosen.append(session)
    if len(chosen) < min(LEAST_MODELS, 2 * config.models):
        log.info("no T-norm: it needs %d speakers, and has %d", LEAST_MODELS, len(chosen))
    elif len(chosen) < 2 * config.models:
        log.info("T-norm cohort lowered from %d to %d models", 2 * config.models, len(chosen))
    return evened(chosen)


def train_cohort(
    recogniser: Recogniser[Any], sessions: Sequence[Sequence[Side]], config: CohortConfig
) -> Cohort:
    """`sessions` come longest first, so those that have a short form are the first."""
    sessions = sessions[: recogniser.cohort_limit]
    long = [session for session in sessions if seconds_of(session) > config.short_seconds]
    short = (first_seconds(session, config.short_seconds) for session in long)
    by_gender = recogniser.cohort_limit is None
    return Cohort(
        list(parallel_map(recogniser.enrol, sessions)),
        list(parallel_map(recogniser.enrol, short)),
        [session[0].gender if by_gender else "" for session in sessions],
    )


def score_trials(
    recogniser: Recogniser[Any],
    cohort: Cohort,
    speakers: Sequence[Sequence[Side]],
    tests: Sequence[Side],
    pairs: np.ndarray,
    rule: str,
) -> np.ndarray:
    """One score for each row of `pairs`, which holds indices of a speaker and of a test."""
    others = list(cohort.models) if rule != "none" and len(cohort.models) >= LEAST_MODELS else []
    if others and rule == "short":
        others[: len(cohort.short)] = cohort.short
    genders = np.full(len(speakers), "")
    if others and rule == "gender" and any(cohort.genders):
        genders[:] = list(parallel_map(recogniser.common.gender_of, speakers))
    scorer = recogniser.scorer([*parallel_map(recogniser.enrol, speakers), *others])
    members = {gender: len(speakers) + cohort.members(gender) for gender in set(genders)}

    def score(trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        models, (batch, rows) = pairs[trials, 0], np.unique(pairs[trials, 1], return_inverse=True)
        cohorts = {gender: members[gender] for gender in set(genders[models]) if others}
        wanted = np.unique(np.concatenate([models, *cohorts.values()]))
        raw = scorer([tests[index] for index in batch], wanted)
        scores = raw[rows, np.searchsorted(wanted, models)]
        for gender, indices in cohorts.items():
            mean, deviation = _moments(raw[:, np.searchsorted(wanted, indices)])
            own = genders[models] == gender
            scores[own] = (scores[own] - mean[rows[own]]) / deviation[rows[own]]
        return trials, scores

    batches = list(_batches(pairs, tests, genders))
    scores = np.empty(len(pairs))
    for trials, values in progress(parallel_map(score, batches), "scoring", len(batches)):
        scores[trials] = values
    return scores


def _moments(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the known scores in each row; NaN where they do not vary."""
    known = np.ma.masked_invalid(scores)
    deviation = np.ma.masked_less(known.std(axis=1), 1e-9)
    return known.mean(axis=1).filled(np.nan), deviation.filled(np.nan)


def _batches(pairs: np.ndarray, tests: Sequence[Side], genders: np.ndarray) -> Iterator[np.ndarray]:
    """The trials of a few tests at a time. Tests that need the same models come together."""
    order = np.argsort(pairs[:, 1], kind="stable")
    by_test = np.split(order, np.flatnonzero(np.diff(pairs[order, 1])) + 1)
    by_test.sort(key=lambda trials: (genders[pairs[trials[0], 0]], pairs[trials, 0].min()))
    seconds = np.cumsum([tests[pairs[trials[0], 1]].seconds for trials in by_test])
    edges = np.flatnonzero(np.diff(seconds // BATCH_SECONDS)) + 1
    for first, stop in zip([0, *edges], [*edges, len(by_test)], strict=True):
        yield np.concatenate(by_test[first:stop])
