"""GMM-UBM recognisers (Reynolds, Quatieri and Dunn, 2000), and the slides' MFCC system."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from spkseg.kernels.threads import parallel_map
from spkseg.models.gmm import Gmm
from spkseg.models.gmm_scoring import offsets_from, score_models
from spkseg.options import option
from spkseg.verification.common import RELEVANCE, CommonModels, Fit, adapt_to
from spkseg.verification.recogniser import Recogniser, Scorer
from spkseg.verification.side import Side


@dataclass(frozen=True)
class GmmUbmConfig:
    mixtures: int = option(512, "Gaussians in the background model", low=1, high=2048)
    adapt: str = option(
        "m", "what MAP adapts: means, or weights and variances too", choices=("m", "wmv")
    )
    relevance: float = option(RELEVANCE, "MAP relevance factor", "FRAMES", low=1e-3)
    top: int = option(5, "Gaussians scored for each frame", low=1, high=2048)


class GmmUbm(Recogniser[GmmUbmConfig]):
    """Speaker models adapted from one background mixture. Subclasses choose the features."""

    @abstractmethod
    def features(self, side: Side) -> np.ndarray:
        """The frames to model, as float32. It may use arrays given to `with_background`."""

    @cached_property
    def ubm(self) -> Gmm:
        return Gmm.unpack(self.arrays["ubm"])

    @classmethod
    def train(
        cls, config: GmmUbmConfig, common: CommonModels, sides: Sequence[Side], fit: Fit
    ) -> Self:
        return cls(config, common, {}).with_background(sides, fit)

    def with_background(self, sides: Sequence[Side], fit: Fit) -> Self:
        ubm = fit("ubm", parallel_map(self.features, sides), self.config.mixtures)
        return replace(self, arrays={**self.arrays, "ubm": ubm.pack()})

    def enrol(self, sides: Sequence[Side]) -> np.ndarray:
        config = self.config
        model = adapt_to(self.ubm, sides, self.features, config.relevance, config.adapt)
        return offsets_from(self.ubm, model)

    def scorer(self, models: Sequence[np.ndarray]) -> Scorer:
        offsets = np.stack(models)

        def score(tests: Sequence[Side], which: np.ndarray) -> np.ndarray:
            frames = [self.features(test) for test in tests]
            return score_models(self.ubm, offsets, frames, self.config.top, which)

        return score


class MfccSystem(GmmUbm):
    def features(self, side: Side) -> np.ndarray:
        return self.common.features(side)
