"""A two-state HMM of roles, whose transitions depend on the gap between two segments.

With roles s = +1 for a controller and -1 for a pilot, neighbours a and b add
`coupling a b + lean (a - b)` to the log probability of a labelling.
"""

import math
from typing import NamedTuple

import numpy as np

from spkseg.kernels.jit import kernel

# Under half a frame: the two segments touch.
NO_GAP = 0.005
# A read-back starts within a second; after 2.5 s a new exchange is likelier.
GAP_EDGES = NO_GAP, 1.0, 2.5
QUICK_REPLY, UNKNOWN_GAP = 1, 4
# Rows: no gap, a quick reply, a slow one, a pause, and a gap that is not known.
# Columns: the shares of pilot-pilot, pilot-controller, controller-pilot, controller-controller.
EXPECTED = np.array(
    [
        [0.15, 0.30, 0.40, 0.15],
        [0.03, 0.33, 0.61, 0.03],
        [0.18, 0.40, 0.35, 0.07],
        [0.20, 0.55, 0.10, 0.15],
        [0.22, 0.28, 0.28, 0.22],
    ]
)
# The Dirichlet prior's weight in gaps, which ten minutes of traffic outweigh.
EXPECTED_WEIGHT = 30


class Transitions(NamedTuple):
    """The pairwise terms: one value of each for every gap, or for every kind of gap."""

    coupling: np.ndarray
    lean: np.ndarray

    @classmethod
    def of(cls, shares: np.ndarray) -> "Transitions":
        """From rows like those of `EXPECTED`."""
        pp, pc, cp, cc = np.log(shares).T
        return cls((pp + cc - pc - cp) / 4, (cp - pc) / 4)

    def at(self, kinds: np.ndarray) -> "Transitions":
        """From kinds of gap to gaps."""
        return Transitions(self.coupling[kinds], self.lean[kinds])

    def unary(self) -> np.ndarray:
        """What the gaps around each segment add to its log odds of being a controller's."""
        return 2 * np.diff(self.lean, prepend=0, append=0)


def gap_kinds(gaps: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(gaps), UNKNOWN_GAP, np.searchsorted(GAP_EDGES, gaps))


def sigmoid(log_odds: np.ndarray | float) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2)) / 2


def expected_shares(regularity: float) -> np.ndarray:
    """`EXPECTED` for a regularity of 1, and roles that ignore each other for 0.

    Below 0 the roles change places: the pilots call, and the controller answers.
    """
    return abs(regularity) * EXPECTED[:, :: -1 if regularity < 0 else 1] + (1 - abs(regularity)) / 4


def fit_transitions(kinds: np.ndarray, regularity: float, roles: np.ndarray) -> Transitions:
    """The MAP estimate for each kind of gap, from the roles so far; True is a controller."""
    counts = EXPECTED_WEIGHT * expected_shares(regularity)
    np.add.at(counts, (kinds, 2 * roles[:-1] + roles[1:]), 1)
    return Transitions.of(counts)


def forward_backward(log_odds: np.ndarray, gaps: Transitions) -> np.ndarray:
    """Each segment's posterior log odds of being a controller's."""
    own, strength = log_odds + gaps.unary(), np.tanh(gaps.coupling)
    return own + _messages(own, strength) + _messages(own[::-1].copy(), strength[::-1].copy())[::-1]


@kernel
def _messages(own: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """What the segments before each one add to its log odds."""
    passed = np.zeros(len(own))
    for i in range(len(strength)):
        passed[i + 1] = 2 * math.atanh(strength[i] * math.tanh((own[i] + passed[i]) / 2))
    return passed
