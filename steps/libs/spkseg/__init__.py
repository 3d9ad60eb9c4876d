"""Who spoke when on a radio channel, and speaker verification."""

import importlib
from typing import Any

# Each public name and its module, imported on first use so that start-up stays short.
_PUBLIC = {
    "SpksegError": "errors",
    "Turn": "turns",
    "diarize": "api",
    "export": "pipeline.runs.export",
    "train_background": "pipeline.verify.training",
    "verify": "pipeline.verify.trials",
    "glr_matrix": "models.glr",
    "name_voices": "pipeline.runs.voices",
    "link_voices": "pipeline.runs.voices",
    "score": "pipeline.runs.score",
}
__all__ = sorted(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'spkseg' has no attribute '{name}'")
    return getattr(importlib.import_module(f"spkseg.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return __all__
