"""A prior on roles from other recordings: ridge regression on one segment's statistics.

The targets are +1 for a controller and -1 for a pilot. Logistic regression and a small network
both did worse at airports that were left out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spkseg.diarization.block import cepstra_of, places_among
from spkseg.diarization.transmissions import Transmission
from spkseg.diarization.transmitter import transmitter_features

# The penalty for each example, chosen with each airport left out in turn. It does not fall with
# more examples, since receivers, not turns, are what is scarce.
RIDGE = 0.12
# In deviations: one odd statistic must not decide a role.
LARGEST_FEATURE = 4.0
# A statistic that never varied in training counts for nothing.
LEAST_DEVIATION = 1e-3


class RoleModel(NamedTuple):
    mean: np.ndarray
    deviation: np.ndarray
    weights: np.ndarray
    bias: np.ndarray

    def standardised(self, features: np.ndarray) -> np.ndarray:
        return ((features - self.mean) / self.deviation).clip(-LARGEST_FEATURE, LARGEST_FEATURE)


class Ratings(NamedTuple):
    """Each segment's score, and the mean square of its standardised features: 1 in training."""

    scores: np.ndarray
    novelty: np.ndarray


def fit_role_model(features: np.ndarray, is_controller: np.ndarray) -> RoleModel:
    """The two roles weigh alike."""
    mean, deviation = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    model = RoleModel(mean, deviation.clip(LEAST_DEVIATION), 0 * mean, np.zeros(()))
    x = np.c_[model.standardised(features), np.ones(len(features))]
    weighted = x.T / (2 * np.bincount(is_controller)[is_controller.astype(int)])
    penalty = np.diag([RIDGE] * len(mean) + [0])
    solution = np.linalg.solve(weighted @ x + penalty, weighted @ (2 * is_controller - 1))
    return model._replace(weights=solution[:-1], bias=solution[-1])


def rate(
    model: RoleModel | None,
    segments: Sequence[Transmission],
    earlier: tuple[Sequence[Transmission], Ratings] | None = None,
) -> Ratings:
    """Segments that are among the `earlier` ones keep their ratings."""
    ratings, places = np.zeros((2, len(segments))), np.full(len(segments), -1)
    if earlier:
        places = places_among(earlier[0], segments)
        ratings = np.array(earlier[1])[:, places] * (places >= 0)
    if model and (new := np.flatnonzero(places < 0).tolist()):
        x = model.standardised(transmitter_features(cepstra_of([segments[i] for i in new])))
        ratings[:, new] = x @ model.weights + model.bias, np.square(x).mean(axis=1)
    return Ratings(*ratings)
