"""A trained background: everything that enrolling speakers and scoring trials needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spkseg.errors import SpksegError
from spkseg.options import group, option
from spkseg.verification.common import FRONT_ENDS, CommonConfig, CommonModels
from spkseg.verification.domain import UNLIKE, novelty
from spkseg.verification.fusion import DEFAULT_FUSION, Fusion, FusionConfig, train_fusion
from spkseg.verification.recogniser import Recogniser
from spkseg.verification.selection import HeldOutConfig, SelectionConfig
from spkseg.verification.side import FrontEnd, Side
from spkseg.verification.systems import SYSTEMS, SystemsConfig, system_names
from spkseg.verification.tnorm import Cohort, CohortConfig, score_trials


@dataclass(frozen=True)
class BackgroundConfig:
    systems: str = option(
        "nap,lpcc", f"recognisers to train and fuse, from {', '.join(SYSTEMS)}", "NAME,..."
    )
    fusion: bool = option(True, "hold out speakers to fit fusion weights and calibration")
    iterations: int = option(4, "passes of EM over all the data for each mixture", low=0, high=100)
    selection: SelectionConfig = group(SelectionConfig(), title="training data")
    held_out: HeldOutConfig = group(HeldOutConfig(), "held_out_", title="held-out trials")
    cohort: CohortConfig = group(CohortConfig(), "tnorm_", title="T-norm")
    perceptron: FusionConfig = group(DEFAULT_FUSION, title="fusion")
    common: CommonConfig = group(CommonConfig(), title="speech detection and channels")
    each: SystemsConfig = group(SystemsConfig(), title="the recognisers")

    def __post_init__(self) -> None:
        if "embedding" in system_names(self.systems) and not self.each.embedding.model:
            raise SpksegError("the embedding system needs --embedding-model")

    def front_ends(self, summed: bool = True) -> dict[str, FrontEnd]:
        """Only summed calls need the second speech detector's stream."""
        found = dict(FRONT_ENDS) if summed else {"mfcc": FRONT_ENDS["mfcc"]}
        for name in system_names(self.systems):
            found |= SYSTEMS[name].front_ends(getattr(self.each, name))
        return found


@dataclass(frozen=True, eq=False)
class Background:
    """`held_out` has the `scores`, `is_target` and `speakers` that `fusion` was fitted on."""

    config: BackgroundConfig
    common: CommonModels
    recognisers: Mapping[str, Recogniser[Any]]
    cohorts: Mapping[str, Cohort]
    held_out: Mapping[str, np.ndarray]
    fusion: Fusion | None = None

    @property
    def threshold(self) -> float | None:
        """The fused score of minimum DCF on the held-out speakers."""
        return self.fusion.threshold if self.fusion else None

    @property
    def nontargets(self) -> np.ndarray:
        """The fused scores of the held-out trials between two speakers."""
        return self.fuse(self.held_out["scores"][~self.held_out["is_target"]])

    def is_unlike(self, sides: Sequence[Side]) -> bool:
        """Whether this audio is unlike the training data. Models before version 3 cannot say."""
        domain = self.common.arrays.get("domain")
        return domain is not None and novelty(domain, sides) > UNLIKE

    def calibrated(self, held_out: Mapping[str, np.ndarray]) -> "Background":
        scores, is_target, speakers = (held_out[k] for k in ("scores", "is_target", "speakers"))
        fusion = train_fusion(scores, is_target, speakers[0], speakers[1], self.config.perceptron)
        return replace(self, held_out=held_out, fusion=fusion)

    def only(self, systems: str) -> "Background":
        """With some of the recognisers, and a fusion of just those."""
        names, trained = system_names(systems), list(self.recognisers)
        if missing := [name for name in names if name not in trained]:
            raise SpksegError(f"the model has no {missing[0]} system; it has {','.join(trained)}")
        if set(names) == set(trained):
            return self
        part = replace(
            self,
            config=replace(self.config, systems=systems),
            recognisers={name: self.recognisers[name] for name in names},
        )
        if not self.fusion:
            return part
        scores = self.held_out["scores"][:, [trained.index(name) for name in names]]
        return part.calibrated({**self.held_out, "scores": scores})

    def system_scores(
        self,
        speakers: Sequence[Sequence[Side]],
        tests: Sequence[Side],
        pairs: np.ndarray,
        rule: str = "gender",
    ) -> np.ndarray:
        """Trials by systems. Each row of `pairs` holds the indices of a speaker and a test."""
        return np.column_stack(
            [
                score_trials(recogniser, self.cohorts[name], speakers, tests, pairs, rule)
                for name, recogniser in self.recognisers.items()
            ]
        )

    def fuse(self, scores: np.ndarray) -> np.ndarray:
        """Log likelihood ratios or, with no fusion, the mean of the systems that can say."""
        if self.fusion:
            return self.fusion.perceptron(scores)
        return np.ma.masked_invalid(scores).mean(axis=1).filled(0)

    def compare(self, speakers: Sequence[Sequence[Side]], tests: Sequence[Side]) -> np.ndarray:
        """Fused scores of speakers by tests."""
        shape = len(speakers), len(tests)
        if not all(shape):
            return np.zeros(shape)
        pairs = np.indices(shape).reshape(2, -1).T
        return self.fuse(self.system_scores(speakers, tests, pairs)).reshape(shape)
