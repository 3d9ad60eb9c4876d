"""Training a `Network`: backpropagation, and the optimiser."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from spkseg.models.network import Network, product

Matrices = dict[str, np.ndarray]

MOMENTUM, WARM_UP_UPDATES = 0.9, 50


def random_matrix(shape: tuple[int, ...], rng: Generator) -> np.ndarray:
    return rng.standard_normal(shape, np.float32) * 0.5 / shape[-2] ** 0.5


def random_network(
    inputs: int, width: int, outputs: int, dilations: tuple[int, ...], rng: Generator
) -> Network:
    return Network(
        random_matrix((inputs + 1, width), rng),
        random_matrix((len(dilations), 3 * width + 1, width), rng),
        random_matrix((width + 1, outputs), rng),
        dilations,
    )


def backpropagate(
    network: Network, inputs: np.ndarray, hidden: Sequence[np.ndarray], error: np.ndarray
) -> Matrices:
    """The gradient of each matrix, from the network's `layers` and the gradient of its outputs."""
    exit_gradient, back = affine_gradient(hidden[-1], error), product(error, network.exit[:-1].T)
    convolutions = np.empty_like(network.convolutions)
    for layer, d in reversed(list(enumerate(network.dilations))):
        x, error = hidden[layer], back * (hidden[layer + 1] > hidden[layer])
        taps = _outer(x[:-d], error[d:]), _outer(x[d:], error[:-d]), affine_gradient(x, error)
        convolutions[layer] = np.vstack(taps)
        before, after, now = (w.T.copy() for w in np.split(network.convolutions[layer, :-1], 3))
        back += product(error, now)
        back[:-d] += product(error[d:], before)
        back[d:] += product(error[:-d], after)
    entry = affine_gradient(inputs, back * (hidden[0] > 0))
    return {"entry": entry, "convolutions": convolutions, "exit": exit_gradient}


def affine_gradient(x: np.ndarray, error: np.ndarray) -> np.ndarray:
    return np.vstack([_outer(x, error), _outer(np.ones_like(error[..., :1]), error)])


class Muon:
    """Momentum with all singular values set to one (Jordan and others, 2024), in place.

    The rate falls to zero over the updates.
    """

    def __init__(self, matrices: Matrices, rate: float, decay: float, updates: int) -> None:
        self.matrices, self.decay = matrices, decay
        self.velocities = {name: np.zeros_like(matrix) for name, matrix in matrices.items()}
        self.rates = (
            rate * min((update + 1) / WARM_UP_UPDATES, 1 - update / updates)
            for update in range(updates)
        )

    def step(self, slopes: Matrices) -> None:
        rate = next(self.rates)
        for name, weights in self.matrices.items():
            velocity, slope = self.velocities[name], slopes[name]
            velocity += (1 - MOMENTUM) * (slope - velocity)
            direction = _orthogonalised(MOMENTUM * velocity + (1 - MOMENTUM) * slope)
            weights -= rate * (direction + self.decay * weights)


def _orthogonalised(matrices: np.ndarray) -> np.ndarray:
    if matrices.shape[-1] > matrices.shape[-2]:
        return _orthogonalised(matrices.mT).mT
    values, axes = np.linalg.eigh(matrices.mT @ matrices)
    singular = np.sqrt(values.clip(0) + 1e-5 * values[..., -1:] + 1e-20)
    return matrices @ (axes / singular[..., None, :] @ axes.mT)


def _outer(x: np.ndarray, error: np.ndarray) -> np.ndarray:
    return x.reshape(-1, x.shape[-1]).T @ error.reshape(-1, error.shape[-1])
