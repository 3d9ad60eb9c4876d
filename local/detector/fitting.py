"""Fitting the network to scenes: weighted cross-entropy."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from detector.scenes import SCENE, Scene
from learning import Matrices, Muon, backpropagate, random_network
from spkseg.models.network import Network, affine
from spkseg.progress import progress
from spkseg.segmentation.cues import DIMENSION, RATE, STEP, CueStream
from spkseg.segmentation.transmissions import DILATIONS, OUTPUTS

# A start is marked this many steps to either side: in noise it cannot be placed more exactly.
START_REACH = 3
START_WEIGHT = 4.0
# Longer bursts often hold two talkers, so nothing is learnt of starts within them.
ONE_TALKER_SAMPLES = 8 * RATE
BATCH_SCENES, BATCH_STEPS = 12, 400
LEARNING_RATE, WEIGHT_DECAY = 0.03, 0.01


def examples(scenes: Iterable[Scene], count: int) -> tuple[np.ndarray, np.ndarray]:
    """The cues and the targets, as scenes by steps by values."""
    cues = np.empty((count, SCENE // STEP - 1, DIMENSION), np.float16)
    truth = np.empty((*cues.shape[:2], OUTPUTS), np.int8)
    for n, scene in enumerate(scenes):
        cues[n], truth[n] = CueStream().push(scene.samples)[0], targets(scene)[:-1]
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


def gradients(network: Network, cues: np.ndarray, truth: np.ndarray) -> tuple[float, Matrices]:
    """The mean loss of a batch of steps by scenes, and its gradient."""
    hidden = list(network.layers(cues))
    log_odds = affine(hidden[-1], network.exit)
    weight = (truth >= 0) * np.array([0.5, 0.5, START_WEIGHT], cues.dtype) / truth[..., 0].size
    loss = np.sum(weight * (np.logaddexp(0, log_odds) - truth * log_odds))
    error = weight * (expit(log_odds) - truth)
    return float(loss), backpropagate(network, cues, hidden, error)


def fit(cues: np.ndarray, truth: np.ndarray, width: int, updates: int, rng: Generator) -> Network:
    """`cues` and `truth` are scenes by steps by values."""
    network = random_network(DIMENSION, width, OUTPUTS, DILATIONS, rng)
    optimiser = Muon(network.matrices, LEARNING_RATE, WEIGHT_DECAY, updates)
    for _ in progress(range(updates), "updates", updates):
        scenes = rng.integers(len(cues), size=BATCH_SCENES)
        # Clipping makes the first and last steps of a scene as likely as the others.
        firsts = rng.integers(-BATCH_STEPS // 4, cues.shape[1] - BATCH_STEPS * 3 // 4, BATCH_SCENES)
        steps = firsts.clip(0, cues.shape[1] - BATCH_STEPS) + np.arange(BATCH_STEPS)[:, None]
        _, slopes = gradients(network, cues[scenes, steps].astype(np.float32), truth[scenes, steps])
        optimiser.step(slopes)
    return network
