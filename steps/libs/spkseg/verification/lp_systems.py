"""The two systems built on linear prediction: FMBWF0 and closed-phase LPCC."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from spkseg.features.formants import compute_fmbwf0
from spkseg.features.lpcc import DEFAULT_LPCC, LpccConfig, compute_lpcc
from spkseg.features.pitch import DEFAULT_PITCH, PitchConfig
from spkseg.kernels.threads import parallel_map
from spkseg.models.feature_map import FeatureMap
from spkseg.verification.common import CommonModels, Fit, finish, train_feature_map
from spkseg.verification.gmm_ubm import GmmUbm, GmmUbmConfig
from spkseg.verification.side import RATE, FrontEnd, Side

# Roughly the middle of each feature. Likelihoods are summed from x and x^2 in float32, which
# loses narrow Gaussians that lie far from zero; the shift changes no ratio.
FMBWF0_ORIGIN = np.array([0.4, 1.2, 2.0, 0.1, 0.2, 0.2, 5.0], np.float32)


@dataclass(frozen=True)
class FormantsAndPitch:
    pitch: PitchConfig = DEFAULT_PITCH

    def compute(self, samples: np.ndarray) -> np.ndarray:
        return compute_fmbwf0(samples, self.pitch)


@dataclass(frozen=True)
class ClosedPhaseCepstra:
    lpcc: LpccConfig = DEFAULT_LPCC

    def compute(self, samples: np.ndarray) -> np.ndarray:
        return compute_lpcc(samples, RATE, self.lpcc)


class Fmbwf0System(GmmUbm):
    @staticmethod
    def front_ends(config: GmmUbmConfig) -> dict[str, FrontEnd]:
        return {"fmbwf0": FormantsAndPitch()}

    def features(self, side: Side) -> np.ndarray:
        frames = side.streams["fmbwf0"][side.speech]
        return frames[np.isfinite(frames).all(axis=1)] - FMBWF0_ORIGIN


class LpccSystem(GmmUbm):
    """It has channel models of its own, but the MFCCs say which one a side takes."""

    @staticmethod
    def front_ends(config: GmmUbmConfig) -> dict[str, FrontEnd]:
        return {"lpcc": ClosedPhaseCepstra()}

    @classmethod
    def train(
        cls, config: GmmUbmConfig, common: CommonModels, sides: Sequence[Side], fit: Fit
    ) -> Self:
        arrays, unmapped = {}, cls(config, common, {}).unmapped
        if common.feature_map:
            root = fit("root", parallel_map(unmapped, sides), common.config.root_mixtures)
            arrays["map"] = train_feature_map(root, sides, unmapped).pack()
        return cls(config, common, arrays).with_background(sides, fit)

    @cached_property
    def feature_map(self) -> FeatureMap | None:
        return FeatureMap.unpack(self.arrays["map"]) if "map" in self.arrays else None

    def unmapped(self, side: Side) -> np.ndarray:
        return self.common.dynamic(side.streams["lpcc"])[side.speech]

    def features(self, side: Side) -> np.ndarray:
        return finish(self.unmapped(side), self.feature_map, side.mapping)
