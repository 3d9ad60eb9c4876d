"""The code that rebuilds the transmission detector."""

import numpy as np
import pytest
from scipy.ndimage import correlate1d

from detector.fitting import gradients, targets
from detector.scenes import Material, draw_scene, squelched_feed
from learning import random_network
from spkseg.io.audio.reading import read_audio
from spkseg.io.store.networks import read_network, write_network
from spkseg.models.network import Network
from spkseg.pipeline.pretrained import shipped_network
from spkseg.segmentation.cues import DIMENSION, RATE
from spkseg.segmentation.transmissions import DILATIONS, OUTPUTS, weigh_frames
from support import DEMO, run


@pytest.fixture(scope="module")
def feed():
    return squelched_feed(read_audio(DEMO / "demo.opus", RATE))


def random_detector(width, random):
    return random_network(DIMENSION, width, OUTPUTS, DILATIONS, random)


def test_the_network_equals_its_convolutions_in_scipy():
    random = np.random.default_rng(0)
    network, cues = random_detector(3, random), random.normal(size=(70, DIMENSION))
    hidden = np.maximum(cues @ network.entry[:-1] + network.entry[-1], 0)
    for weights, dilation in zip(network.convolutions, DILATIONS, strict=True):
        taps = np.zeros((2 * dilation + 1, 3, 3))
        taps[[0, -1, dilation]] = weights[:-1].reshape(3, 3, 3)
        total = np.tile(weights[-1].astype(float), (70, 1))
        for i, o in np.ndindex(3, 3):
            total[:, o] += correlate1d(hidden[:, i], taps[:, i, o], mode="constant")
        hidden += np.maximum(total, 0)
    assert network.outputs(cues) == pytest.approx(hidden @ network.exit[:-1] + network.exit[-1])


def test_gradients_equal_finite_differences():
    random = np.random.default_rng(0)
    network = random_detector(5, random)
    network = network._replace(**{k: m.astype(float) for k, m in network.matrices.items()})
    batch = random.normal(size=(60, 2, DIMENSION)), random.integers(-1, 2, (60, 2, OUTPUTS))
    loss, slopes = gradients(network, *batch)
    for name, weights in network.matrices.items():
        step = 1e-8 * random.normal(size=weights.shape)
        moved, _ = gradients(network._replace(**{name: weights + step}), *batch)
        assert moved - loss == pytest.approx(np.sum(step * slopes[name]), rel=1e-3)


def test_stored_coefficients_keep_six_bits(tmp_path):
    matrices = random_detector(8, np.random.default_rng(0)).matrices
    write_network(tmp_path / "d.npz", matrices)
    for name, matrix in read_network(tmp_path / "d.npz").items():
        assert matrix == pytest.approx(matrices.pop(name), abs=float(np.abs(matrix).max()) / 60)
    assert not matrices


def agreement(network, feed):
    """The share of frames in random scenes on which the network and the targets agree."""
    right = []
    for random in map(np.random.default_rng, range(20)):
        scene = draw_scene(Material([feed], []), random)
        active = weigh_frames(network, [scene.samples]).active
        truth = targets(scene)[:, :2].ravel()[: len(active)]
        right.append(((active > 0) == truth)[truth >= 0])
    return np.concatenate(right).mean()


def test_the_shipped_detector_fits_the_scenes_that_the_code_makes(feed):
    assert agreement(shipped_network(), feed) > 0.96


def test_training_learns_to_find_transmissions(feed, tmp_path):
    options = "--scenes", 60, "--updates", 150, "--width", 8
    run("local/train_detector.py", *options, DEMO / "demo.opus", tmp_path / "d.npz")
    assert agreement(Network(**read_network(tmp_path / "d.npz"), dilations=DILATIONS), feed) > 0.88
