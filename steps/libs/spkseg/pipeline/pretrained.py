"""Trained models, loaded once for each process: the detector, and a pretrained speaker model."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from threading import Lock

import numpy as np

from spkseg.errors import SpksegError
from spkseg.features.embeddings import RATE, Extractor
from spkseg.io.store.networks import DETECTOR, read_network
from spkseg.io.store.pretrained import find_onnx, import_extra
from spkseg.io.store.stamp import file_digest, files_fingerprint
from spkseg.models.network import Network
from spkseg.segmentation.transmissions import DILATIONS

_loading = Lock()


@cache
def shipped_network() -> Network:
    return Network(**read_network(DETECTOR), dilations=DILATIONS)


@dataclass(frozen=True)
class EmbeddingModel:
    """Results are stamped with `checksum`, so the file may move."""

    path: Path = field(repr=False)
    checksum: str

    @classmethod
    def find(cls, name: str) -> "EmbeddingModel":
        path = find_onnx(name)
        return cls(path, _checksum(path, files_fingerprint([path])))

    @property
    def extractor(self) -> Extractor:
        with _loading:
            return _load(self)


@cache
def _checksum(path: Path, state: str) -> str:
    return file_digest(path)


@cache
def _load(model: EmbeddingModel) -> Extractor:
    onnxruntime = import_extra("onnxruntime", "embeddings", "--embedding-model")
    options = onnxruntime.SessionOptions()
    # Our own threads share out the segments, which wastes less than onnxruntime's do.
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    wanted = ("CUDAExecutionProvider", "CPUExecutionProvider")
    providers = [name for name in wanted if name in onnxruntime.get_available_providers()]
    try:
        extractor = Extractor.of(onnxruntime.InferenceSession(model.path, options, providers))
        trial = extractor.embed(np.random.default_rng(0).normal(0, 1000, RATE))
        if trial.ndim != 1 or not np.isfinite(trial).all():
            raise SpksegError("expected one finite vector for each input")
    except Exception as error:  # onnxruntime's errors share no other base
        cause = " ".join(str(error).split())
        raise SpksegError(f"{model.path}: cannot be used as a speaker model: {cause}") from None
    return extractor
