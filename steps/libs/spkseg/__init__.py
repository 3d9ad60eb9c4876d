"""Who spoke when on a radio channel, and speaker verification."""

import importlib
from typing import TYPE_CHECKING

# Each public name and its module, imported on first use so that start-up stays short.
_PUBLIC = {
    "SpksegError": "errors",
    "Turn": "turns",
    "diarize": "api",
    "export": "pipeline.runs.export",
    "glr_matrix": "models.glr",
    "link_voices": "pipeline.runs.voices",
    "listen": "listening",
    "name_voices": "pipeline.runs.voices",
    "report": "reporting",
    "stats": "reporting",
    "score": "pipeline.runs.score",
    "train_background": "pipeline.verify.training",
    "train_roles": "pipeline.diarize.train_roles",
    "transcribe": "transcribing",
    "verify": "pipeline.verify.trials",
}

if TYPE_CHECKING:
    from spkseg.api import diarize as diarize
    from spkseg.errors import SpksegError as SpksegError
    from spkseg.listening import listen as listen
    from spkseg.models.glr import glr_matrix as glr_matrix
    from spkseg.pipeline.diarize.train_roles import train_roles as train_roles
    from spkseg.pipeline.runs.export import export as export
    from spkseg.pipeline.runs.score import score as score
    from spkseg.pipeline.runs.voices import link_voices as link_voices
    from spkseg.pipeline.runs.voices import name_voices as name_voices
    from spkseg.pipeline.verify.training import train_background as train_background
    from spkseg.pipeline.verify.trials import verify as verify
    from spkseg.reporting import report as report
    from spkseg.reporting import stats as stats
    from spkseg.transcribing import transcribe as transcribe
    from spkseg.turns import Turn as Turn
else:
    __all__ = sorted(_PUBLIC)

    def __getattr__(name: str) -> object:
        if name not in _PUBLIC:
            raise AttributeError(f"module 'spkseg' has no attribute '{name}'")
        return getattr(importlib.import_module(f"spkseg.{_PUBLIC[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
