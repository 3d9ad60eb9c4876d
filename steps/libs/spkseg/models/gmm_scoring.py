"""Top-N scoring of many models adapted from one background mixture.

Over the N components that the background likes best for a frame x,
p(x | model) / p(x | background) = sum_n P(c_n | x) exp(offset[c_n] . [1, x, x^2]),
where a model's offsets are its natural parameters less the background's.
"""

from collections.abc import Sequence

import numpy as np

from spkseg.models.gmm import Gmm

CHUNK_VALUES = 1 << 22  # 16 MB of ratios at a time
VECTOR_LANES = 32  # models are padded to whole vectors


def offsets_from(background: Gmm, model: Gmm) -> np.ndarray:
    """A model in the form that is scored. Unadapted variances need no columns."""
    offsets = model.natural - background.natural
    same_variances = model.variances is background.variances
    return offsets[:, : 1 + background.dimension].copy() if same_variances else offsets


def score_models(
    background: Gmm,
    offsets: np.ndarray,
    tests: Sequence[np.ndarray],
    top: int,
    models: np.ndarray | None = None,
) -> np.ndarray:
    """Tests by models: the mean log likelihood ratio of a frame; NaN for a test with no frames.

    `offsets` is a stack of `offsets_from`, and `models` picks some of it.
    """
    from spkseg.models.gmm_kernels import add_likelihood_ratios  # imports numba

    models = np.arange(len(offsets)) if models is None else models
    lengths = np.array([len(test) for test in tests])
    frames = np.concatenate(tests, dtype=np.float32)
    owners = np.repeat(np.arange(len(tests)), lengths)
    lanes = -(-len(models) // VECTOR_LANES) * VECTOR_LANES
    size = max(1, min(len(frames), CHUNK_VALUES // lanes))
    buffer = np.empty((size, lanes), np.float32)
    totals = np.zeros((len(tests), len(models)))
    for first in range(0, len(frames), size):
        chunk, owner = frames[first : first + size], owners[first : first + size]
        ratios = buffer[: len(chunk)]
        ratios.fill(0)
        components, posteriors = background.top_components(chunk, top)
        add_likelihood_ratios(chunk, components, posteriors, offsets, models, ratios)
        np.log(ratios, out=ratios)
        present, starts = np.unique(owner, return_index=True)
        for test, part in zip(present, np.split(ratios, starts[1:]), strict=True):
            totals[test] += part.sum(axis=0)[: len(models)]
    return totals / np.where(lengths, lengths, np.nan)[:, None]
