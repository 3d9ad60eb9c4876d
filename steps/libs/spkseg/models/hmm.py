"""Decoding hidden Markov models."""

import numpy as np

from spkseg.kernels.jit import kernel


@kernel
def viterbi(emissions: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """The likeliest state of each step, from log likelihoods.

    `emissions` is steps by states, `transitions[i, j]` leads from i to j, and the path may start
    and end anywhere.
    """
    steps, states = emissions.shape
    came_from, path = np.zeros((steps, states), np.int16), np.zeros(steps, np.int16)
    best, previous = np.zeros(states), np.zeros(states)
    for t in range(steps):
        best, previous = previous, best
        for j in range(states):
            source = 0
            for i in range(1, states):
                if previous[i] + transitions[i, j] > previous[source] + transitions[source, j]:
                    source = i
            came_from[t, j] = source
            best[j] = emissions[t, j] + (previous[source] + transitions[source, j] if t else 0.0)
    state = np.argmax(best)
    for t in range(steps - 1, -1, -1):
        path[t] = state
        state = came_from[t, state]
    return path
