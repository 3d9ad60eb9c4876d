"""Who is a controller: whole clusters by a Markov random field, then each segment by PLDA."""

import numpy as np

from spkseg.diarization.turn_taking import Transitions

# Log odds of a controller for each e-fold of a cluster's size: a controller talks to everyone.
SIZE_WEIGHT = 3.0
# A cluster of this many times the root of the number of segments is as likely either role.
EVEN_SIZE = 0.7
# In a short recording too, a pilot may have this many turns, or this share of the busiest talker's.
PILOT_TURNS, PILOT_SHARE = 10, 1 / 3
# ICM stalls only on large clusters, so it is restarted with each of these few flipped.
RESTARTS = 8
# The concentration of each role's Chinese restaurant process: new pilots are commoner.
NOVELTY = np.array([3.0, 0.5])
# Keeps exp() finite.
LARGEST_LLR = 200


def cluster_roles(cluster: np.ndarray, log_odds: np.ndarray, gaps: Transitions) -> np.ndarray:
    """True for the segments of clusters that are large and are answered by the others.

    A binary Markov random field with a node for each cluster, optimised by iterated conditional
    modes (ICM; Besag, 1986). `log_odds` is what else is known of each segment.
    """
    sizes = np.bincount(cluster)
    even = max(EVEN_SIZE * np.sqrt(len(cluster)), min(PILOT_TURNS, sizes.max() * PILOT_SHARE))
    by_size = SIZE_WEIGHT * len(cluster) / (len(cluster) + PILOT_TURNS) * np.log(sizes / even)
    unary = (by_size + np.bincount(cluster, log_odds + gaps.unary())) / 2
    pairwise = np.zeros((len(sizes), len(sizes)))
    np.add.at(pairwise, (cluster[:-1], cluster[1:]), gaps.coupling)
    pairwise += pairwise.T
    np.fill_diagonal(pairwise, 0)

    def icm(signs: np.ndarray, flipped: int = -1) -> tuple[float, np.ndarray]:
        """The log probability and the roles, +1 or -1. `flipped` is held until the rest settle."""
        free = np.arange(len(signs)) != flipped
        signs = np.where(free, signs, -signs)
        local = unary + pairwise @ signs
        for movable in (free, True):
            while (support := signs * local * movable)[worst := support.argmin()] < -1e-9:
                signs[worst] *= -1
                local += 2 * signs[worst] * pairwise[worst]
        return float(signs @ (unary + local) / 2), signs

    start = np.where(unary > 0, 1.0, -1.0)
    best = max(icm(start), icm(-start), key=lambda found: found[0])
    for large in np.argsort(-sizes, kind="stable")[:RESTARTS]:
        best = max(best, icm(best[1], large), key=lambda found: found[0])
    return best[1][cluster] > 0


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
