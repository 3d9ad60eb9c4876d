"""Iterated conditional modes (ICM; Besag, 1986) for binary Markov random fields.

Signs s of +1 or -1 have the log probability field . s + s' pairwise s / 2, up to a constant.
"""

import math

import numpy as np

from spkseg.kernels.jit import kernel


def find_modes(
    fields: np.ndarray, pairwise: np.ndarray, restarts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each field and start: a mode, True for +1, and its log probability.

    The first start follows the field. The others flip the best mode so far, wholly or at one node
    of `restarts`. A mode that was found before gets -inf.
    """
    flips = np.ones((len(restarts) + 3, len(pairwise)))
    flips[[1, -1]] = flips[2 + np.arange(len(restarts)), restarts] = -1
    signs, energy = np.zeros((len(fields), *flips.shape)), np.zeros((len(fields), len(flips)))
    _search(fields, pairwise, flips, np.r_[-1, -1, restarts, -1], signs, energy)
    return signs > 0, energy


@kernel
def _search(
    fields: np.ndarray,
    pairwise: np.ndarray,
    flips: np.ndarray,
    held: np.ndarray,
    signs: np.ndarray,
    energy: np.ndarray,
) -> None:
    count = len(pairwise)
    for f in range(len(fields)):
        best = 0
        for start in range(len(flips)):
            for k in range(count):
                by_field = 1.0 if fields[f, k] > 0 else -1.0
                signs[f, start, k] = signs[f, best, k] * flips[start, k] if start else by_field
            energy[f, start] = _icm(fields[f], pairwise, signs[f, start], held[start])
            for earlier in range(start):
                same = 0.0
                for k in range(count):
                    same += signs[f, start, k] * signs[f, earlier, k]
                if same == count:
                    energy[f, start] = -math.inf
            if energy[f, start] > energy[f, best]:
                best = start


@kernel
def _icm(field: np.ndarray, pairwise: np.ndarray, signs: np.ndarray, held: int) -> float:
    """Flip the node that gains most until none does; `held` waits until the rest settle.

    Gives the log probability of the mode together with its neighbours, one flip away.
    """
    count, local = len(signs), np.zeros(len(signs))
    for k in range(count):
        local[k] = field[k]
        for other in range(count):
            local[k] += pairwise[k, other] * signs[other]
    for waiting in (held, -1):
        while True:
            worst, least = -1, -1e-9  # less than this is rounding
            for k in range(count):
                if k != waiting and signs[k] * local[k] < least:
                    worst, least = k, signs[k] * local[k]
            if worst < 0:
                break
            signs[worst] *= -1
            for k in range(count):
                local[k] += 2 * signs[worst] * pairwise[worst, k]
    total = 0.0
    for k in range(count):
        total += signs[k] * (field[k] + local[k]) / 2
        total += math.log1p(math.exp(-2 * signs[k] * local[k]))
    return total
