"""Finding one speaker in audio that holds both sides of a call."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from spkseg.errors import SpksegError
from spkseg.features.trajectories import add_deltas
from spkseg.models.weight_clustering import WeightClusteringConfig, cluster_segments
from spkseg.options import group, option
from spkseg.segmentation.hmm_speech import FRAME_SECONDS, widen
from spkseg.verification.common import CommonModels
from spkseg.verification.recogniser import Recogniser
from spkseg.verification.side import Side

# Clustering is quadratic in a call's length, and the search for one speaker exponential in calls.
MAX_CALL_MINUTES = 30
MAX_CALLS = 8

# Divides a call into sides that each hold, it is hoped, one speaker.
Splitter = Callable[[Side], list[Side]]


@dataclass(frozen=True)
class SummedConfig:
    segment_pause: float = option(
        0.15, "a longer pause ends a segment, in seconds", "SECONDS", low=0, high=10
    )
    gender_segmentation: bool = option(True, "enrol from mixed-gender calls where there are any")
    gender_threshold: float = option(
        0.4, "lead per frame that gives a segment the other gender", "LLR"
    )
    language_thresholds: str = option(
        "", "the same for languages of utt2lang, as eng:0.1,spa:0.2", "LANGUAGE:LLR,..."
    )
    same_gender_share: float = option(
        0.9, "with less of one gender a call is mixed", "SHARE", low=0, high=1
    )
    kept_share: float = option(
        0.9, "share of the proper gender's segments kept", "SHARE", low=0.01, high=1
    )
    clustering: WeightClusteringConfig = group(WeightClusteringConfig())

    def __post_init__(self) -> None:
        self.threshold_for("")

    def threshold_for(self, language: str) -> float:
        return self._thresholds.get(language.lower(), self.gender_threshold)

    @cached_property
    def _thresholds(self) -> dict[str, float]:
        pairs = [pair.split(":") for pair in self.language_thresholds.replace(",", " ").split()]
        try:
            thresholds = {language.lower(): float(value) for language, value in pairs}
            if all(map(math.isfinite, thresholds.values())):
                return thresholds
        except ValueError:
            pass
        raise SpksegError(
            f"language-thresholds must be like eng:0.1,spa:0.2, not '{self.language_thresholds}'"
        )


class Enrolment(NamedTuple):
    """The speech taken for the target's, and how many calls were judged mixed-gender."""

    sides: list[Side]
    mixed_calls: int


def segments_of(speech: np.ndarray, config: SummedConfig) -> list[np.ndarray]:
    """The numbers of each segment's speech frames. A syllable alone says too little of a voice."""
    frames = np.flatnonzero(speech)
    pauses = np.diff(frames) - 1 > round(config.segment_pause / FRAME_SECONDS)
    return np.split(frames, np.flatnonzero(pauses) + 1) if len(frames) else []


def keep_segments(common: CommonModels, call: Side, segments: Iterable[np.ndarray]) -> Side:
    """The call with only these frames as its speech, and their hangover where nobody speaks."""
    speech = np.zeros(len(call.speech), bool)
    for frames in segments:
        speech[frames] = True
    return common.prepare(call, speech | (widen(speech, common.config.hangover) & ~call.speech))


def split_call(common: CommonModels, call: Side, config: SummedConfig) -> list[Side]:
    """The slides' clustering: presumably a set for each speaker, and one of garbage."""
    if len(call.speech) * FRAME_SECONDS > 60 * MAX_CALL_MINUTES:
        raise SpksegError(
            f"{call.name}: longer than the limit of {MAX_CALL_MINUTES} min for a call"
        )
    cepstra = call.streams["narrow"]
    segments = segments_of(common.detector("narrow").detect(cepstra), config)
    frames = add_deltas(cepstra[:, 1:])
    sets = cluster_segments([frames[segment] for segment in segments], config.clustering)
    return [keep_segments(common, call, (segments[k] for k in own)) for own in sets] or [call]


def proper_gender_part(
    common: CommonModels, call: Side, gender: str, config: SummedConfig
) -> Side | None:
    """The surest segments of `gender` in a mixed-gender call; None for any other call."""
    segments = segments_of(call.speech, config)
    lengths = np.array([len(segment) for segment in segments])
    femaleness = np.add.reduceat(
        common.femaleness(common.unmapped(call)), lengths.cumsum() - lengths
    )
    leads = (1 if gender == "m" else -1) * femaleness / lengths
    proper = leads <= config.threshold_for(call.language)
    share = np.average(proper, weights=lengths)
    if max(share, 1 - share) >= config.same_gender_share:
        return None
    kept = math.ceil(round(config.kept_share * proper.sum(), 6))
    return keep_segments(common, call, (segments[k] for k in np.argsort(leads)[:kept]))


def common_speaker(recogniser: Recogniser[Any], calls: Sequence[Sequence[Side]]) -> list[Side]:
    """One set from each call, such that they score best against one another's models."""
    sets = [side for call in calls for side in call]
    scorer = recogniser.scorer([recogniser.enrol([side]) for side in sets])
    scores = scorer(sets, np.arange(len(sets)))
    scores = scores + scores.T
    numbers = np.split(np.arange(len(sets)), np.cumsum([len(call) for call in calls[:-1]]))
    best = max(product(*numbers), key=lambda way: sum(scores[p] for p in combinations(way, 2)))
    return [sets[number] for number in best]


def find_target(
    recogniser: Recogniser[Any], calls: Sequence[Side], split: Splitter, config: SummedConfig
) -> Enrolment:
    """The speech of the one speaker who is in all of these prepared calls."""
    common, speaker = recogniser.common, calls[0].speaker
    if config.gender_segmentation:
        if not common.gender_models:
            raise SpksegError(
                "the background has no gender models: train it with a spk2gender of both "
                "genders, or use --gender-segmentation false"
            )
        gender = common.gender_of(calls)
        parts = [proper_gender_part(common, call, gender, config) for call in calls]
        if mixed := [part for part in parts if part]:
            return Enrolment(mixed, len(mixed))
    if not 2 <= len(calls) <= MAX_CALLS:
        raise SpksegError(
            f"{speaker}: finding the common speaker takes 2 to {MAX_CALLS} calls, not {len(calls)}"
        )
    return Enrolment(common_speaker(recogniser, [split(call) for call in calls]), 0)
