"""Growing a mixture from one Gaussian by splitting and EM."""

import numpy as np

from spkseg.models.gmm import Gmm, maximise

# A component needs this many frames; with less data the mixture is made smaller.
FRAMES_PER_COMPONENT = 100
# While a mixture grows, EM sees about this many frames for each component.
GROWTH_FRAMES_PER_COMPONENT = 200
GROWTH_ITERATIONS = 4  # enough to part the halves of a split
VARIANCE_FLOOR = 0.01  # of the data's variance, so that no component shrinks onto a few frames
SPLIT_DEVIATIONS = 0.5  # both halves stay within the component's frames


def supported_size(wanted: int, frames: int) -> int:
    """`wanted`, halved until the frames can support it."""
    while wanted > 1 and wanted * FRAMES_PER_COMPONENT > frames:
        wanted //= 2
    return wanted


def variance_floor(frames: np.ndarray) -> np.ndarray:
    return np.maximum(VARIANCE_FLOOR * frames.var(axis=0, dtype=np.float64), 1e-8)


def train_gmm(frames: np.ndarray, components: int, iterations: int = 4) -> Gmm:
    """A mixture of up to `components`, finished by `iterations` of EM on all the frames."""
    components = supported_size(components, len(frames))
    floor = variance_floor(frames)
    mean = frames.mean(axis=0, dtype=np.float64)
    gmm = Gmm(np.ones(1), mean[None], floor[None] / VARIANCE_FLOOR)
    random = np.random.default_rng(0)
    while len(gmm) < components:
        gmm = _split(gmm, min(len(gmm), components - len(gmm)), random)
        stride = max(1, len(frames) // (max(len(gmm), 32) * GROWTH_FRAMES_PER_COMPONENT))
        for iteration in range(GROWTH_ITERATIONS):
            gmm = maximise(gmm, gmm.statistics(frames[iteration % stride :: stride]), floor)
    for _ in range(iterations):
        gmm = maximise(gmm, gmm.statistics(frames), floor)
    return gmm


def _split(gmm: Gmm, count: int, random: np.random.Generator) -> Gmm:
    """Split the heaviest component `count` times, moving the halves apart at random."""
    weights = np.pad(gmm.weights, (0, count))
    means, variances = (np.pad(part, ((0, count), (0, 0))) for part in (gmm.means, gmm.variances))
    for new in range(len(gmm), len(weights)):
        old = weights.argmax()
        direction = random.standard_normal(gmm.dimension)
        step = SPLIT_DEVIATIONS * np.sqrt(variances[old]) * direction / np.linalg.norm(direction)
        weights[old] = weights[new] = weights[old] / 2
        means[new], variances[new] = means[old] + step, variances[old]
        means[old] -= step
    return Gmm(weights, means, variances)
