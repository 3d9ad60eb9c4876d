"""Training a mixture on more frames than memory holds: jobs read shares of one file of frames."""

import logging
from collections.abc import Iterable
from functools import partial, reduce
from operator import add
from pathlib import Path

import numpy as np

from spkseg.errors import SpksegError
from spkseg.io.store.atomic import scratch_directory
from spkseg.jobs.tasks import Jobs, Share
from spkseg.kernels.threads import parallel_map
from spkseg.models.gmm import Gmm, Statistics, maximise
from spkseg.models.gmm_training import (
    GROWTH_FRAMES_PER_COMPONENT,
    supported_size,
    train_gmm,
    variance_floor,
)

log = logging.getLogger(__name__)

CHUNK_FRAMES = 1 << 14  # a few MB for each thread
LEAST_SAMPLE_FRAMES = 50_000  # so that a small mixture still sees many speakers


def fit_gmm(
    jobs: Jobs, iterations: int, system: str, name: str, parts: Iterable[np.ndarray], most: int
) -> Gmm:
    """Grow it on a sample of the frames, then make `iterations` passes over all of them."""
    name = f"{system} {name}"
    with scratch_directory(jobs.folder.absolute()) as folder:
        frames = dimension = 0
        with (folder / "frames").open("wb") as file:
            for part in filter(len, parts):
                file.write(np.ascontiguousarray(part, np.float32).data)
                frames, dimension = frames + len(part), part.shape[1]
        if not frames:
            raise SpksegError(f"{name}: no frames to train on")
        size = supported_size(most, frames)
        if size < most:
            log.info("%s: lowered from %d to %d Gaussians, for %d frames", name, most, size, frames)
        stride = max(1, frames // max(size * GROWTH_FRAMES_PER_COMPONENT, LEAST_SAMPLE_FRAMES))
        chunks = -(-frames // CHUNK_FRAMES)
        sample = np.concatenate(
            [_chunk(folder, dimension, k)[::stride].copy() for k in range(chunks)]
        )
        gmm, floor = train_gmm(sample, size, 0), variance_floor(sample)
        task = {"path": str(folder), "chunks": chunks}
        for _ in range(iterations):
            np.save(folder / "gmm.npy", gmm.pack())
            with jobs.run("accumulate", accumulate, chunks, **task) as shares:
                statistics = reduce(add, (_read_statistics(share, dimension) for share in shares))
            gmm = maximise(gmm, statistics, floor)
        if iterations:
            mean = statistics.log_likelihood / frames
            log.info("%s: %d Gaussians, log likelihood %.3f a frame", name, size, mean)
    return gmm


def accumulate(share: Share, path: str, chunks: int) -> None:
    folder = Path(path)
    gmm = Gmm.unpack(np.load(folder / "gmm.npy"))
    frames = map(partial(_chunk, folder, gmm.dimension), share.of(range(chunks)))
    total = reduce(add, parallel_map(gmm.statistics, frames))
    np.savez(share.out / "statistics.npz", sums=total.sums, total=total.log_likelihood)


def _chunk(folder: Path, dimension: int, number: int) -> np.ndarray:
    count = CHUNK_FRAMES * dimension
    values = np.fromfile(folder / "frames", np.float32, count, offset=4 * count * number)
    return values.reshape(-1, dimension)


def _read_statistics(folder: Path, dimension: int) -> Statistics:
    with np.load(folder / "statistics.npz") as stored:
        return Statistics(stored["sums"], dimension, float(stored["total"]))
