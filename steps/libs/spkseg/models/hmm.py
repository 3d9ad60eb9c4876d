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


@kernel
def sticky_posteriors(emissions: np.ndarray, prior: np.ndarray, stay: float) -> np.ndarray:
    """Steps by states, by the forward-backward algorithm, from log likelihoods.

    At each step the state is kept with probability `stay`, or else drawn anew from `prior`.
    """
    steps, states = emissions.shape
    likelihoods, posteriors = np.empty((steps, states)), np.empty((steps, states))
    predicted, later = prior.copy(), np.ones(states)
    for t in range(steps):
        best, total = emissions[t].max(), 0.0
        for k in range(states):
            likelihoods[t, k] = np.exp(emissions[t, k] - best)
            total += predicted[k] * likelihoods[t, k]
        for k in range(states):
            posteriors[t, k] = predicted[k] * likelihoods[t, k] / total
            predicted[k] = stay * posteriors[t, k] + (1 - stay) * prior[k]
    for t in range(steps - 1, -1, -1):
        total = anew = 0.0
        for k in range(states):
            total += posteriors[t, k] * later[k]
            anew += prior[k] * likelihoods[t, k] * later[k]
        for k in range(states):
            posteriors[t, k] *= later[k] / total
            later[k] = stay * likelihoods[t, k] * later[k] / anew + (1 - stay)
    return posteriors
