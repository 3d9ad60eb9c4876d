"""Recognisers that make one vector of an utterance and compare vectors by their cosine."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from spkseg.errors import SpksegError
from spkseg.kernels.threads import parallel_map
from spkseg.models.vectors import unit
from spkseg.options import Config, option
from spkseg.verification.common import CommonModels, Fit
from spkseg.verification.recogniser import Recogniser, Scorer
from spkseg.verification.side import Side, evened, grouped
from spkseg.verification.tnorm import LEAST_MODELS

COHORT_SESSIONS = 500  # bounds the model's size
# Scores are normalised against this many of the background's nearest sessions.
NEAREST = 100
# In mean variances. A few hundred sessions show only the strongest axes of the embeddings.
WHITENING_FLOOR = 3.0


def spread_sessions(sides: Sequence[Side], most: int) -> list[list[Side]]:
    """Up to `most` sessions, taken evenly from all."""
    sessions = list(grouped(sides, "speaker", "session").values())
    count = min(most, len(sessions))
    return [sessions[k * len(sessions) // count] for k in range(count)]


class VectorSystem(Recogniser[Config]):
    """Cosine scoring with adaptive S-norm (Matejka et al., 2017), in place of T-norm."""

    cohort_limit = 0

    @abstractmethod
    def vectors(self, groups: Sequence[Sequence[Side]]) -> np.ndarray:
        """A row for each group of sides."""

    def with_cohort(self, sides: Sequence[Side]) -> Self:
        sessions = evened(spread_sessions(sides, COHORT_SESSIONS))
        cohort = np.concatenate(list(parallel_map(lambda s: self.vectors([s]), sessions)))
        return type(self)(self.config, self.common, {**self.arrays, "cohort": cohort})

    @cached_property
    def _centre(self) -> np.ndarray:
        cohort = self.arrays["cohort"]
        return cohort.mean(axis=0) * (len(cohort) >= LEAST_MODELS)

    @cached_property
    def _cohort(self) -> np.ndarray:
        return unit(self.arrays["cohort"] - self._centre)

    def enrol(self, sides: Sequence[Side]) -> np.ndarray:
        return self.vectors([sides])[0]

    def scorer(self, models: Sequence[np.ndarray]) -> Scorer:
        enrolled, model_means, model_deviations = self._with_moments(np.stack(models))

        def score(tests: Sequence[Side], which: np.ndarray) -> np.ndarray:
            tested, means, deviations = self._with_moments(self.vectors([[test] for test in tests]))
            cosines = tested @ enrolled[which].T
            by_model = (cosines - model_means[which]) / model_deviations[which]
            return (by_model + (cosines - means[:, None]) / deviations[:, None]) / 2

        return score

    def _with_moments(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Unit vectors, and the mean and deviation of their cosines with the nearest sessions."""
        vectors = unit(vectors - self._centre)
        if len(self._cohort) < LEAST_MODELS:
            return vectors, np.zeros(len(vectors)), np.ones(len(vectors))
        nearest = np.sort(vectors @ self._cohort.T, axis=1)[:, -NEAREST:]
        return vectors, nearest.mean(axis=1), np.maximum(nearest.std(axis=1), 1e-6)


@dataclass(frozen=True)
class XvectorConfig:
    """The extractor has the settings."""


class XvectorSystem(VectorSystem[XvectorConfig]):
    """Embeddings from any outside extractor, in the `xvector.scp` of each data directory."""

    @classmethod
    def train(
        cls, config: XvectorConfig, common: CommonModels, sides: Sequence[Side], fit: Fit
    ) -> Self:
        shape = np.array(sides[0].streams["xvector"].size)
        return cls(config, common, {"dimension": shape}).with_cohort(sides)

    def vectors(self, groups: Sequence[Sequence[Side]]) -> np.ndarray:
        return np.stack([np.mean([*map(self._vector_of, sides)], axis=0) for sides in groups])

    def _vector_of(self, side: Side) -> np.ndarray:
        vector, size = side.streams["xvector"], int(self.arrays["dimension"])
        if vector.shape != (size,) or not np.isfinite(vector).all():
            raise SpksegError(
                f"xvector.scp: {side.name}: expected a vector of {size} finite numbers, "
                f"found an array of shape {vector.shape}"
            )
        return unit(vector)


@dataclass(frozen=True)
class EmbeddingConfig:
    model: str = option("", "a pretrained speaker model, as one more system", "FILE.onnx|HUB_ID")


class EmbeddingSystem(VectorSystem[EmbeddingConfig]):
    """A pretrained model's embeddings of even pieces, weighted by their speech, and whitened."""

    @classmethod
    def train(
        cls, config: EmbeddingConfig, common: CommonModels, sides: Sequence[Side], fit: Fit
    ) -> Self:
        cohort = cls(config, common, {}).with_cohort(sides).arrays["cohort"]
        centred = cohort - cohort.mean(axis=0)
        variances, axes = np.linalg.eigh(centred.T @ centred)
        whitening = axes / np.sqrt(variances + WHITENING_FLOOR * variances.mean() + 1e-9)
        return cls(config, common, {"cohort": cohort @ whitening, "whitening": whitening})

    def vectors(self, groups: Sequence[Sequence[Side]]) -> np.ndarray:
        def total(side: Side) -> np.ndarray:
            pieces = unit(side.streams["embedding"])
            return [part.sum() for part in np.array_split(side.speech, len(pieces))] @ pieces

        means = unit(np.stack([np.sum([*map(total, sides)], axis=0) for sides in groups]))
        return means @ self.arrays["whitening"] if self.arrays else means
