"""Fitting the network to scenes: weighted cross-entropy, by backpropagation and Muon."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from detector.scenes import SCENE, Scene
from spkseg.progress import progress
from spkseg.segmentation.cues import DIMENSION, RATE, STEP, stream_cues
from spkseg.segmentation.network import DILATIONS, OUTPUTS, Network, affine, product

# A start is marked this many steps to either side: in noise it cannot be placed more exactly.
START_REACH = 3
START_WEIGHT = 4.0
# Longer bursts often hold two talkers, so nothing is learnt of starts within them.
ONE_TALKER_SAMPLES = 8 * RATE
BATCH_SCENES, BATCH_STEPS = 12, 400
LEARNING_RATE, MOMENTUM, WEIGHT_DECAY = 0.03, 0.9, 0.01


def examples(scenes: Iterable[Scene], count: int) -> tuple[np.ndarray, np.ndarray]:
    """The cues and the targets, as scenes by steps by values."""
    cues = np.empty((count, SCENE // STEP - 1, DIMENSION), np.float16)
    truth = np.empty((*cues.shape[:2], OUTPUTS), np.int8)
    for n, scene in enumerate(scenes):
        cues[n], truth[n] = next(stream_cues([scene.samples]))[0], targets(scene)[:-1]
    return cues, truth


def targets(scene: Scene) -> np.ndarray:
    """Steps by OUTPUTS: 1, 0, or -1 where the truth is in doubt."""
    steps = len(scene.samples) // STEP
    active, start = np.zeros(2 * steps, np.int8), np.zeros(steps, np.int8)
    for (first, stop), is_speech in zip(scene.spans, scene.is_speech, strict=True):
        a, b = (max(round(2 * edge / STEP), 0) for edge in (first, stop))
        active[a:b] = 1 if is_speech else -1
        if stop - first > ONE_TALKER_SAMPLES:
            start[a // 2 : b // 2] = -1
        if (at := first // STEP) >= 0:
            start[max(at - START_REACH - 2, 0) : at + START_REACH + 3] = -1
            start[max(at - START_REACH, 0) : at + START_REACH + 1] = 1 if is_speech else -1
    return np.column_stack([active.reshape(-1, 2), start])


def gradients(network: Network, cues: np.ndarray, truth: np.ndarray) -> tuple[float, Network]:
    """The mean loss of a batch of steps by scenes, and its gradient."""
    hidden = list(network.layers(cues))
    log_odds = affine(hidden[-1], network.exit)
    weight = (truth >= 0) * np.array([0.5, 0.5, START_WEIGHT], cues.dtype) / truth[..., 0].size
    loss = np.sum(weight * (np.logaddexp(0, log_odds) - truth * log_odds))
    error = weight * (expit(log_odds) - truth)
    exit_gradient, back = _affine_gradient(hidden[-1], error), product(error, network.exit[:-1].T)
    convolutions = np.empty_like(network.convolutions)
    for layer, d in reversed(list(enumerate(DILATIONS))):
        x, error = hidden[layer], back * (hidden[layer + 1] > hidden[layer])
        taps = _outer(x[:-d], error[d:]), _outer(x[d:], error[:-d]), _affine_gradient(x, error)
        convolutions[layer] = np.vstack(taps)
        before, after, now = (w.T.copy() for w in np.split(network.convolutions[layer, :-1], 3))
        back += product(error, now)
        back[:-d] += product(error[d:], before)
        back[d:] += product(error[:-d], after)
    entry = _affine_gradient(cues, back * (hidden[0] > 0))
    return float(loss), Network(entry, convolutions, exit_gradient)


def random_network(width: int, rng: Generator) -> Network:
    shapes = (DIMENSION + 1, width), (len(DILATIONS), 3 * width + 1, width), (width + 1, OUTPUTS)
    return Network(*(rng.standard_normal(s, np.float32) * 0.5 / s[-2] ** 0.5 for s in shapes))


def fit(cues: np.ndarray, truth: np.ndarray, width: int, updates: int, rng: Generator) -> Network:
    """`cues` and `truth` are scenes by steps by values."""
    network = random_network(width, rng)
    velocities = [np.zeros_like(weights) for weights in network]
    for update in progress(range(updates), "updates", updates):
        scenes = rng.integers(len(cues), size=BATCH_SCENES)
        # Clipping makes the first and last steps of a scene as likely as the others.
        firsts = rng.integers(-BATCH_STEPS // 4, cues.shape[1] - BATCH_STEPS * 3 // 4, BATCH_SCENES)
        steps = firsts.clip(0, cues.shape[1] - BATCH_STEPS) + np.arange(BATCH_STEPS)[:, None]
        _, slopes = gradients(network, cues[scenes, steps].astype(np.float32), truth[scenes, steps])
        rate = LEARNING_RATE * min((update + 1) / 50, 1 - update / updates)
        for weights, velocity, slope in zip(network, velocities, slopes, strict=True):
            velocity += (1 - MOMENTUM) * (slope - velocity)
            direction = _orthogonalised(MOMENTUM * velocity + (1 - MOMENTUM) * slope)
            weights -= rate * (direction + WEIGHT_DECAY * weights)
    return network


def _orthogonalised(matrices: np.ndarray) -> np.ndarray:
    """All singular values set to one, as in Muon (Jordan and others, 2024)."""
    values, axes = np.linalg.eigh(matrices.mT @ matrices)
    singular = np.sqrt(values.clip(0) + 1e-5 * values[..., -1:] + 1e-20)
    return matrices @ (axes / singular[..., None, :] @ axes.mT)


def _outer(x: np.ndarray, error: np.ndarray) -> np.ndarray:
    return x.reshape(-1, x.shape[-1]).T @ error.reshape(-1, error.shape[-1])


def _affine_gradient(x: np.ndarray, error: np.ndarray) -> np.ndarray:
    return np.vstack([_outer(x, error), _outer(np.ones_like(error[..., :1]), error)])
