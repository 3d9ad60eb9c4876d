"""Finding the same words in two turns, with no recogniser: local alignment of their cepstra.

A controller starts each call to a flight with its callsign, and the pilot ends with it. One voice
says it through one transmitter each time, so the cepstra match closely.
"""

from collections.abc import Sequence

import numpy as np

from spkseg.kernels.jit import kernel

# The cepstra that tell phones apart, averaged over steps of 40 ms.
CEPSTRA, STEP_FRAMES = 13, 4
# The cosine at which two steps neither add nor take away, and the cost of a step in one turn only.
EVEN_COSINE, WARP_COST = 0.2, 0.2
# Relative to the mean variance; it keeps the whitening of very few steps finite.
RIDGE = 1e-3


def phrase_steps(segments: Sequence[np.ndarray], steps: int, at_end: bool) -> np.ndarray:
    """Segments by steps by whitened unit vectors: the first or last steps, padded with zeros."""
    found = np.zeros((len(segments), steps, 2 * CEPSTRA), np.float32)
    for row, cepstra in zip(found, segments, strict=True):
        frames = cepstra[:: -1 if at_end else 1, :CEPSTRA]
        count = min(len(frames) // STEP_FRAMES, steps)
        if count > 1:
            x = frames[: count * STEP_FRAMES].reshape(count, STEP_FRAMES, -1).mean(axis=1)
            row[:count, :CEPSTRA] = x - frames.mean(axis=0)
            row[1 : count - 1, CEPSTRA:] = x[2:] - x[:-2]
    flat = found.reshape(-1, 2 * CEPSTRA)
    variances, axes = np.linalg.eigh((flat.T @ flat).astype(float))
    found @= (axes / np.sqrt(variances + RIDGE * variances.mean() + 1e-9)).astype(np.float32)
    return found / (np.linalg.norm(found, axis=2, keepdims=True) + 1e-12)


def phrase_matches(steps: np.ndarray, is_near: np.ndarray) -> np.ndarray:
    """For pairs of `phrase_steps`: how far the best alignment scores above those of either.

    Only pairs that are near are aligned, which must be neighbours in order; the others get 0.
    """
    scores, columns = np.zeros(is_near.shape), np.ascontiguousarray(steps.transpose(1, 2, 0))
    for later, first in enumerate(is_near.argmax(axis=1)):
        scores[later, first:later] = _best_alignments(steps[later] @ columns[:, :, first:later])
    scores += scores.T
    usual = scores.sum(axis=1) / np.maximum(is_near.sum(axis=1) - 1, 1)
    return is_near * (scores - (usual + usual[:, None]) / 2)


@kernel
def _best_alignments(cosines: np.ndarray) -> np.ndarray:
    """Smith and Waterman's score (1981) for each pair, from steps by steps by pairs."""
    rows, columns, pairs = cosines.shape
    best = np.zeros(pairs, np.float32)
    totals = np.zeros((2, columns + 1, pairs), np.float32)
    half, even, warp = np.float32(0.5), np.float32(EVEN_COSINE), np.float32(WARP_COST)
    for i in range(rows):
        above, here = totals[i % 2], totals[1 - i % 2]
        for j in range(columns):
            # Rows of their own, and a loop for each output, let the pairs run side by side.
            cosine, diagonal, up, left, out = (
                cosines[i, j],
                above[j],
                above[j + 1],
                here[j],
                here[j + 1],
            )
            for k in range(pairs):
                gain = cosine[k] - even
                warped = max(up[k], left[k]) + half * gain - warp
                out[k] = max(diagonal[k] + gain, warped, np.float32(0))
            for k in range(pairs):
                best[k] = max(best[k], out[k])
    return best
