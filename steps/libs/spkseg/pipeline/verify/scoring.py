"""Scoring pairs of enrolled speakers and tests."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, product

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.kaldi.trials import Pair
from spkseg.kernels.threads import parallel_map
from spkseg.metrics.detection import NIST_COST
from spkseg.options import (
    group,
    option,
)
from spkseg.pipeline.verify.model_files import MOVED_MODEL
from spkseg.verification.background import Background
from spkseg.verification.common import CommonModels
from spkseg.verification.identity import MOST_COMPANIONS, rescaled
from spkseg.verification.side import Side
from spkseg.verification.summed import SummedConfig, find_target, split_call
from spkseg.verification.tnorm import LEAST_MODELS, RULES

log = logging.getLogger(__name__)

# A model that accepts this share of the pairs among so many enrolled speakers does not suit them.
CONFUSED, CHECKED_SPEAKERS = 0.25, 6

Splitter = Callable[[CommonModels, Side], list[Side]]


@dataclass(frozen=True)
class VerifyConfig:
    systems: str = option("", "use only these of the model's recognisers", "NAME,...")
    embedding_model: str = option("", MOVED_MODEL, "FILE.onnx|HUB_ID")
    tnorm: str = option(
        "gender", "T-norm models: of the speaker's gender, all, or all cut short", choices=RULES
    )
    switch: bool = option(False, "make models of the tests, and test the enrolment speech")
    summed: str = option(
        "none", "which audio holds both sides of a call", choices=("none", "enroll", "test", "both")
    )
    calls: SummedConfig = group(SummedConfig(), title="summed calls")

    def __post_init__(self) -> None:
        if self.switch and self.is_summed("test"):
            raise SpksegError("--switch would enrol on the two speakers of a summed test")

    def is_summed(self, part: str) -> bool:
        return self.summed in (part, "both")


def score_pairs(
    model: Background,
    speakers: Mapping[str, Sequence[Side]],
    tests: Mapping[str, Side],
    pairs: Sequence[Pair],
    config: VerifyConfig,
    splitter: Splitter | None = None,
) -> tuple[np.ndarray, dict[str, int]]:
    """Trials by columns: the fused score, then each system's."""
    split = partial(splitter or partial(split_call, config=config.calls), model.common)
    mixed_calls = {}
    if config.is_summed("enroll"):
        recogniser = model.recognisers.get("mfcc") or next(iter(model.recognisers.values()))
        find = partial(find_target, recogniser, split=split, config=config.calls)
        found = dict(zip(speakers, parallel_map(find, speakers.values()), strict=True))
        speakers = {name: enrolment.sides for name, enrolment in found.items()}
        mixed_calls = {name: enrolment.mixed_calls for name, enrolment in found.items()}
    parts = parallel_map(split if config.is_summed("test") else lambda x: [x], tests.values())
    groups: list[Mapping[str, Sequence[Side]]] = [speakers, dict(zip(tests, parts, strict=True))]
    if config.switch:
        groups, pairs = groups[::-1], [(test, speaker) for speaker, test in pairs]
    columns, seconds, starts = _score_parts(model, groups[0], groups[1], pairs, config.tnorm)
    if config.is_summed("test"):
        return np.fmax.reduceat(columns, starts), mixed_calls
    weights = seconds[:, None] * np.isfinite(columns)
    sums, totals = (np.add.reduceat(x, starts) for x in (np.nan_to_num(columns) * weights, weights))
    return sums / np.where(totals, totals, np.nan), mixed_calls


def allowing_for_mismatch(
    model: Background,
    speakers: Mapping[str, Sequence[Side]],
    tests: Mapping[str, Side],
    pairs: Sequence[Pair],
    scores: np.ndarray,
    config: VerifyConfig,
    splitter: Splitter | None,
) -> np.ndarray:
    """In audio unlike the background's all voices score as one, so lower the scores there.

    The other speakers are a trial's T-norm cohort. With too few of them, no trial is accepted.
    """
    cohort = dict(islice(speakers.items(), MOST_COMPANIONS))

    def all_pairs(models: Mapping[str, Sequence[Side]], sides: Mapping[str, Side]) -> np.ndarray:
        columns, _ = score_pairs(model, models, sides, [*product(models, sides)], config, splitter)
        return columns[:, 0].reshape(len(models), len(sides))

    firsts = {name: own[0] for name, own in speakers.items()}
    cause = "the audio is unlike the model's"
    if not (model.is_unlike([*firsts.values()]) and model.is_unlike([*tests.values()])):
        few = list(speakers)[:: -(-len(speakers) // CHECKED_SPEAKERS)]
        if len(few) < 2 or config.summed != "none":
            return scores
        mutual = all_pairs({name: speakers[name] for name in few}, {n: firsts[n] for n in few})
        if np.mean(mutual[~np.eye(len(few), dtype=bool)] > NIST_COST.bayes_threshold) < CONFUSED:
            return scores
        cause += ", or several names were enrolled for one person"
    if len(cohort) < LEAST_MODELS:
        remedy = f"train on audio like yours, or enrol {LEAST_MODELS} speakers"
        log.warning("%s, so no trial is accepted; %s", cause, remedy)
        return scores.clip(max=0)
    log.warning("%s, so scores are normalised against the other speakers", cause)
    of_test = dict(zip(tests, all_pairs(cohort, tests).T, strict=True))
    is_other = {name: np.array(list(cohort)) != name for name in speakers}
    companions = [of_test[test][is_other[speaker]] for speaker, test in pairs]
    return rescaled(scores[None], companions, model.nontargets)[0]


def _score_parts(
    model: Background,
    speakers: Mapping[str, Sequence[Side]],
    tests: Mapping[str, Sequence[Side]],
    pairs: Sequence[Pair],
    rule: str,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scores and seconds for each part of each trial's test, and each trial's first row."""
    numbers, rows = {name: k for k, name in enumerate(speakers)}, {}
    sides: list[Side] = []
    for name, parts in tests.items():
        rows[name] = range(len(sides), len(sides) + len(parts))
        sides += parts
    indices = np.array([(numbers[speaker], row) for speaker, test in pairs for row in rows[test]])
    scores = model.system_scores(list(speakers.values()), sides, indices, rule)
    seconds = np.array([side.seconds for side in sides])[indices[:, 1]]
    starts = np.cumsum([0, *(len(rows[test]) for _, test in pairs[:-1])])
    return np.column_stack([model.fuse(scores), scores]), seconds, starts
