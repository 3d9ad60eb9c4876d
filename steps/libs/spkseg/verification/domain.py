"""Whether audio is like the background's. In audio that is not, all voices score as one.

Each side's long-term spectrum and its spread are compared with a Gaussian of the background's.
"""

from collections.abc import Sequence

import numpy as np

from spkseg.verification.side import Side

# Weight of the diagonal in the covariance, in sides.
DIAGONAL_PRIOR = 40
# The `novelty` of other readers is near 1, and that of radio to a model of readers 2 to 5.
UNLIKE = 2.0
MOST_SIDES = 500


def describe(sides: Sequence[Side]) -> np.ndarray:
    """For some of the sides: the mean and log deviation of their cepstra, whatever the gain."""
    speech = (side.streams["mfcc"][side.speech] for side in sides[:: 1 + len(sides) // MOST_SIDES])
    return np.array(
        [[*x[:, 1:].mean(axis=0), *np.log(x.std(axis=0) + 1e-3)] for x in speech], float
    )


def fit_domain(sides: Sequence[Side]) -> np.ndarray:
    """A whitening matrix, with the mean as its last row."""
    x = describe(sides)
    mean = x.mean(axis=0)
    scatter = (x - mean).T @ (x - mean)
    covariance = scatter + DIAGONAL_PRIOR * np.diag(np.diag(scatter) / len(x) + 1e-6)
    root = np.linalg.cholesky(covariance / (len(x) + DIAGONAL_PRIOR))
    return np.vstack([np.linalg.inv(root).T, mean])


def novelty(domain: np.ndarray, sides: Sequence[Side]) -> float:
    """The mean square of a typical side's whitened description."""
    white = (describe(sides) - domain[-1]) @ domain[:-1]
    return float(np.median(np.square(white).mean(axis=1)))
