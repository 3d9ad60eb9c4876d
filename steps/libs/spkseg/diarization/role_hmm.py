"""The role of each segment: a two-state HMM on its voice, score, duration and gaps."""

from typing import NamedTuple

import numpy as np

from spkseg.diarization.enrolment import Query, Speakers
from spkseg.diarization.turn_taking import Transitions, forward_backward, sigmoid

# The concentration of each role's Chinese restaurant process: new pilots are commoner.
NOVELTY = np.array([3.0, 0.5])
# Keeps exp() finite.
LARGEST_LLR = 200


class Emissions(NamedTuple):
    """Weights in a segment's log odds. A role model's score counts from `even_score`."""

    duration_weight: float
    voice_weight: float
    score_weight: float
    even_score: float


class RoleHmm(NamedTuple):
    """The HMM of one clustering.

    `offsets` are log odds from the clusters' roles. With probability `doubt` those roles are
    wrong, and `otherwise` holds. Each has a value for every fitted segment, then one for any other.
    """

    speakers: Speakers
    transitions: Transitions
    emissions: Emissions
    offsets: np.ndarray
    doubt: np.ndarray
    otherwise: np.ndarray

    def log_odds(self, query: Query) -> np.ndarray:
        """That each segment is a controller's, if the clusters' roles are right."""
        roles, weights = self.speakers.is_controller, self.emissions
        turns = np.bincount(roles[self.speakers.of_segment], minlength=2)
        odds = self.offsets[query.fitted] + weights.duration_weight * query.log_durations
        odds += weights.score_weight * (query.scores - weights.even_score)
        if weights.voice_weight:
            llr, nearby = self.speakers.score(query)
            odds += voice_odds(weights.voice_weight * llr, nearby, roles, turns)
        return forward_backward(odds, self.transitions.at(query.gap_kinds))

    def posterior(self, query: Query) -> np.ndarray:
        doubt, otherwise = self.doubt[query.fitted], self.otherwise[query.fitted]
        return (1 - doubt) * sigmoid(self.log_odds(query)) + doubt * otherwise


def voice_odds(
    llr: np.ndarray, weights: np.ndarray, is_controller: np.ndarray, turns: np.ndarray
) -> np.ndarray:
    """Each segment's log odds of being a controller's, by its voice.

    Each role is a mixture of its speakers and a new one, as in a distance-dependent Chinese
    restaurant process (Blei and Frazier, 2011). `llr` and `weights` are segments by speakers;
    `turns` counts those of pilots and of controllers.
    """
    # Outliers are commoner than Gaussians allow, so the ratio falls off only as a power.
    ratios = np.exp(llr.clip(0, LARGEST_LLR)) / (1 - llr.clip(max=0) / 2) ** 2
    in_role = np.eye(2)[is_controller.astype(int)]
    likelihood = ((weights * ratios) @ in_role + NOVELTY) / (weights @ in_role + NOVELTY)
    pilot, controller = np.log(likelihood * (turns + 1)).T
    return controller - pilot
