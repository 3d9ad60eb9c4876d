"""Fitting the speaker model by a contrastive loss. Flights are guessed anew as it learns."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from learning import Matrices, Muon, affine_gradient, backpropagate, random_matrix, random_network
from speaker_model.batches import Batch, Feed, Takes, feed_batch, reader_batch
from spkseg.diarization.block import WIDE_MFCC
from spkseg.diarization.speaker_model import (
    DILATIONS,
    STACKED,
    SpeakerModel,
    levelled,
    pooled,
)
from spkseg.models.network import affine
from spkseg.progress import progress

# Cosines times this are log odds.
SHARPNESS = 12.0
READER_SHARE = 0.45
LEARNING_RATE, WEIGHT_DECAY = 0.008, 0.02
# The shares of the updates after which flights are guessed again.
GUESSES = (0.05, 0.15, 0.3, 0.5, 0.7)


def contrast(embeddings: np.ndarray, batch: Batch) -> tuple[float, np.ndarray]:
    """The loss and its gradient. Each pair of one voice competes with all pairs of two."""
    centred = embeddings - batch.is_centred * embeddings.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    z = centred / lengths
    scores = SHARPNESS * z @ z.T
    rivals = (batch.different + 1e-9) * np.exp(scores)
    total, weight = rivals.sum(axis=1, keepdims=True), batch.same.sum(axis=1, keepdims=True)
    same = batch.same / weight.clip(1) / weight.clip(max=1).sum()
    lost = same * total / (total + np.exp(scores))
    slope = lost.sum(axis=1, keepdims=True) * rivals / total - lost
    back = SHARPNESS * (slope + slope.T) @ z
    back = (back - z * np.sum(back * z, axis=1, keepdims=True)) / lengths
    loss = np.sum(same * np.log1p(total * np.exp(-scores)))
    return float(loss), (back - batch.is_centred * back.mean(axis=0)).astype(embeddings.dtype)


def gradients(model: SpeakerModel, batch: Batch) -> tuple[float, Matrices]:
    inputs = model.inputs(batch.cepstra)
    hidden = list(model.network.layers(inputs))
    outputs = affine(hidden[-1], model.network.exit)
    roots = pooled(outputs)
    loss, error = contrast(affine(roots, model.projection), batch)
    back = (outputs > 0) * (error @ model.projection[:-1].T / (2 * len(outputs) * roots))
    slopes = backpropagate(model.network, inputs, hidden, back)
    return loss, slopes | {"projection": affine_gradient(roots, error)}


def random_matrices(width: int, rng: Generator) -> Matrices:
    pooled_width = width * 8 // 3
    network = random_network(STACKED * WIDE_MFCC.num_ceps, width, pooled_width, DILATIONS, rng)
    return network.matrices | {"projection": random_matrix((pooled_width + 1, width), rng)}


def fit(
    feeds: Sequence[Feed], readers: Sequence[Takes], width: int, updates: int, rng: Generator
) -> Matrices:
    matrices = random_matrices(width, rng)
    frames = [levelled(takes[0][0]) for takes in readers]
    frames += [levelled(x) for feed in feeds for x in feed.takes[0][::10]]
    mean, deviation = (f(np.vstack(frames), axis=0, keepdims=True) for f in (np.mean, np.std))
    standard = {"mean": mean, "scale": 1 / deviation}
    model = SpeakerModel.of(standard | matrices)
    optimiser = Muon(matrices, LEARNING_RATE, WEIGHT_DECAY, updates)
    for update in progress(range(updates), "updates", updates):
        if update in (int(share * updates) for share in (0, *GUESSES)):
            for feed in feeds:
                feed.guess_flights(model if update else None)
        if rng.random() < READER_SHARE:
            batch = reader_batch(readers, rng)
        else:
            batch = feed_batch(feeds[rng.choice(len(feeds))], rng)
        optimiser.step(gradients(model, batch)[1])
    return standard | matrices
