"""Which speech trains the background, and which is held out to make trials for the fusion."""

import logging
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spkseg.options import option
from spkseg.segmentation.hmm_speech import FRAME_SECONDS
from spkseg.verification.side import Side, first_seconds, grouped, piece_of, seconds_of

log = logging.getLogger(__name__)

# With fewer held out, some split of the fusion has no trials to train on.
LEAST_HELD_OUT = 4
LEAST_KEPT = 2  # a background of one speaker is a speaker model
# With this many held out, trials of one gender are enough.
SAME_GENDER_SPEAKERS = 12
MODELS_PER_SESSION, TESTS_PER_SESSION = 2, 6  # more would repeat the same trial
MOST_SESSIONS = 4  # so that no speaker dominates the calibration


@dataclass(frozen=True)
class SelectionConfig:
    hours: float = option(16.0, "most speech that trains the background", "HOURS", low=0.001)
    session_seconds: float = option(150.0, "most speech taken from one session", "SECONDS", low=1)


@dataclass(frozen=True)
class HeldOutConfig:
    share: float = option(
        0.2, "largest share of the speakers that is held out", "SHARE", low=0, high=0.9
    )
    speakers: int = option(60, "most speakers held out", low=LEAST_HELD_OUT, high=500)
    enroll_seconds: float = option(30.0, "speech in a held-out model", "SECONDS", low=1)
    test_seconds: float = option(7.0, "speech in a held-out test", "SECONDS", low=0.5)


class HeldOutTrials(NamedTuple):
    models: list[list[Side]]
    tests: list[Side]
    pairs: np.ndarray

    @property
    def speakers(self) -> np.ndarray:
        """Two rows: a number for the speaker of each trial's model, and for that of its test."""
        names = [side.speaker for side in (*(model[0] for model in self.models), *self.tests)]
        numbers = np.unique(names, return_inverse=True)[1].astype(np.int32)
        return numbers[self.pairs + np.array([0, len(self.models)])].T


def balance(sides: Sequence[Side], config: SelectionConfig) -> list[Side]:
    """As much speech for each gender and channel, spread evenly over its sessions.

    A group with under half the mean gives all it has, but does not pull the others down with it.
    """
    groups = [
        list(grouped(group, "speaker", "session").values())
        for group in grouped(sides, "gender", "channel").values()
    ]
    lengths = [np.minimum([*map(seconds_of, group)], config.session_seconds) for group in groups]
    totals = np.array([part.sum() for part in lengths])
    share = min(totals[totals >= totals.mean() / 2].min(), 3600 * config.hours / len(groups))
    kept = [
        side
        for group, part in zip(groups, lengths, strict=True)
        for limit in [_water_level(part, share)]
        for session in group
        for side in first_seconds(session, max(limit, FRAME_SECONDS))
    ]
    log.info(
        "%.2f h of speech from %d speakers, balanced over %d groups of gender and channel",
        seconds_of(kept) / 3600,
        len({side.speaker for side in kept}),
        len(groups),
    )
    return kept


def _water_level(lengths: np.ndarray, total: float) -> float:
    """The limit on each length that leaves `total` in all."""
    levels = np.append(0, np.sort(lengths))
    filled = np.append(0, np.cumsum(np.diff(levels) * np.arange(len(lengths), 0, -1)))
    return float(np.interp(total, filled, levels))


def speakers_to_hold_out(sides: Sequence[Side], config: HeldOutConfig) -> set[str]:
    """Speakers with several sessions; failing that, with several utterances; failing that, none."""
    everyone = {side.speaker for side in sides}
    room = min(max(int(config.share * len(everyone)), LEAST_HELD_OUT), config.speakers)
    room = min(room, len(everyone) - LEAST_KEPT)
    for unit in "session", "name":
        counts = Counter(speaker for speaker, _ in grouped(sides, "speaker", unit))
        able = [speaker for speaker, count in counts.items() if count > 1]
        if min(room, len(able)) >= LEAST_HELD_OUT:
            if unit == "name":
                log.warning(
                    "too few speakers have several sessions (see utt2session): calibration "
                    "uses targets within a session, and will be optimistic"
                )
            return set(sorted(able, key=lambda name: zlib.crc32(name.encode()))[:room])
    log.warning(
        "scores will not be calibrated: that needs %d speakers, %d with several utterances",
        LEAST_HELD_OUT + LEAST_KEPT,
        LEAST_HELD_OUT,
    )
    return set()


def held_out_trials(sides: Sequence[Side], config: HeldOutConfig) -> HeldOutTrials:
    """Models and tests from each session, each model against the tests of all other sessions."""
    sessions = []
    for own in grouped(sides, "speaker").values():
        parts = list(grouped(own, "session").values())
        sessions += parts[:MOST_SESSIONS] if len(parts) > 1 else [own[::2], own[1::2]]
    models, tests = [], []
    for number, session in enumerate(sessions):
        models += [(number, model) for model in _models_from(session, config.enroll_seconds)]
        tests += [(number, test) for test in _tests_from(session, config.test_seconds)]
    by_gender = len({side.speaker for side in sides}) >= SAME_GENDER_SPEAKERS
    pairs = [
        (i, j)
        for i, (enrolled, model) in enumerate(models)
        for j, (tested, test) in enumerate(tests)
        if enrolled != tested and (model[0].gender == test.gender or not by_gender)
    ]
    return HeldOutTrials([m for _, m in models], [t for _, t in tests], np.array(pairs))


def _models_from(session: Sequence[Side], seconds: float) -> list[list[Side]]:
    count = int(np.clip(seconds_of(session) // seconds, 1, min(MODELS_PER_SESSION, len(session))))
    return [first_seconds(session[k * len(session) // count :], seconds) for k in range(count)]


def _tests_from(session: Sequence[Side], seconds: float) -> list[Side]:
    pieces = []
    for side in session:
        count = max(1, round(side.seconds / seconds))
        edges = [side.frames * k // count for k in range(count + 1)]
        pieces += [(side, edges[k], edges[k + 1]) for k in range(count)]
    count = min(TESTS_PER_SESSION, len(pieces))
    return [piece_of(*pieces[k * len(pieces) // count]) for k in range(count)]
