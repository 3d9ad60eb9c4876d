"""The same cepstra from torchaudio, on the CPU or a CUDA device."""

from dataclasses import asdict

import numpy as np

from spkseg.errors import SpksegError
from spkseg.features.mfcc import MfccConfig


def require_torchaudio(device: str) -> None:
    try:
        import torch
        import torchaudio  # noqa: F401
    except ImportError:
        raise SpksegError(
            "--backend torchaudio needs torchaudio: pip install '.[torchaudio]' in the checkout"
        ) from None
    if device == "cuda" and not torch.cuda.is_available():
        raise SpksegError("--device cuda: PyTorch finds no CUDA device")


def compute_mfcc_torchaudio(samples: np.ndarray, config: MfccConfig, device: str) -> np.ndarray:
    import torch
    from torchaudio.compliance import kaldi

    if len(samples) < config.window_samples:
        return np.zeros((0, config.num_ceps), np.float32)
    waveform = torch.tensor(samples, dtype=torch.float32, device=device)[None]
    return kaldi.mfcc(waveform, **asdict(config)).cpu().numpy()
