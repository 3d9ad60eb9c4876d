"""The stages of diarization, and what each reads and writes in an experiment folder."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spkseg.io.store.stamp import STAMP_NAME, digest
from spkseg.models.glr import KINDS
from spkseg.options import values_of
from spkseg.pipeline.diarize.settings import DiarizeConfig
from spkseg.pipeline.runs.folder import DATA, DURATIONS, PAGE, TRANSCRIPT, TURNS

DATA_TABLES = ("wav.scp", "reco2channel", "segments", "utt2spk", "spk2utt")
FEATURE_TABLES = ("feats.scp", "vad.scp")
REEL_FOLDER = "report_audio"
REELS = f"{REEL_FOLDER}/reel-{'[0-9a-f]' * 16}.js"
# Results that stay until the next ones take their place, since those take over parts of them.
CARRIED = (TRANSCRIPT, PAGE, REELS)


class Stage(NamedTuple):
    """`writes` are patterns in `folder`. `reads` are tables of the stage before, open to edits.

    `number` is what `run.sh --stage` calls it. A stage with `options` ends with a stamp of them,
    which later stages check.
    """

    number: int
    step: str
    folder: str
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    options: Callable[[DiarizeConfig], dict[str, object]] | None = None
    is_wanted: Callable[[DiarizeConfig], bool] = lambda config: True

    @property
    def previous(self) -> "Stage":
        return next(stage for stage in STAGES if stage.number == self.number - 1)

    @property
    def remedy(self) -> str:
        return f"run from --stage {self.number}"

    @property
    def patterns(self) -> tuple[str, ...]:
        """The stamp comes first, so that a half-removed stage does not pass for finished."""
        return (STAMP_NAME, *self.writes) if self.options else self.writes


def _input_options(config: DiarizeConfig) -> dict[str, object]:
    """Version 1 has `pool` as a switch."""
    pool = config.input.pool
    return values_of(config.input) | {"pool": pool == "true", "auto_pool": pool == "auto"}


def _embedding_options(config: DiarizeConfig) -> dict[str, object]:
    return {"embedding_model": config.pretrained.checksum if config.pretrained else "none"}


INPUT = Stage(
    number=1,
    step="prepare_data",
    folder=DATA,
    reads=(),
    writes=(
        *(*DATA_TABLES, *FEATURE_TABLES, DURATIONS),
        *("reco2num_spk", "reco2pool", "reco2time", "reco2labels", "reco2kept"),
    ),
    options=_input_options,
)
SEGMENT = Stage(
    number=2,
    step="segment",
    folder="segmented",
    reads=(),
    writes=(*DATA_TABLES, "durations", "failed"),
    options=lambda config: values_of(config.segment) | {"method": config.method},
)
MFCC = Stage(
    number=3,
    step="make_mfcc",
    folder="mfcc",
    reads=("segments",),
    writes=(*DATA_TABLES, *FEATURE_TABLES, "feats.ark", "vad.ark", "utt2num_frames", "failed"),
    options=lambda config: (
        values_of(config.features) | {"mfcc_config": digest(values_of(config.mfcc))}
    ),
)
XVECTORS = Stage(
    number=3,
    step="extract_xvectors",
    folder="xvectors",
    reads=("segments",),
    writes=(*DATA_TABLES, "xvector.scp", "xvector.ark", "failed"),
    options=_embedding_options,
    is_wanted=lambda config: bool(config.embedding_model),
)
DISTANCES = Stage(
    number=4,
    step="compute_distances",
    folder="distances",
    reads=FEATURE_TABLES,
    writes=("blocks", *(f"{kind}.{end}" for kind in KINDS for end in ("ark", "scp")), "failed"),
    options=lambda config: values_of(config.distances) | {"block_size": config.block_size},
)
CLUSTER = Stage(
    number=5,
    step="cluster",
    folder="clusters",
    reads=("blocks", *(f"{kind}.scp" for kind in KINDS)),
    writes=(TURNS, "distances.ark", "failed"),
    options=lambda config: (
        values_of(config.cluster)
        | _embedding_options(config)
        | {"llr_curves": digest(repr(config.llr_curves))}
        | {"role_model": digest([np.ravel(part).tolist() for part in config.role_model or ()])}
    ),
)
RESULTS = Stage(
    number=6,
    step="write_results",
    folder=".",
    reads=(TURNS,),
    writes=(TURNS, "roles.rttm", "speakers.rttm", DURATIONS, "failed", *CARRIED),
)
SCORING = Stage(
    number=7,
    step="score_run",
    folder="scoring",
    reads=(),
    writes=tuple(
        f"{name}.{end}" for name in ("roles", "roles_by_duration", "der") for end in ("csv", "md")
    ),
)
STAGES: tuple[Stage, ...] = (INPUT, SEGMENT, MFCC, XVECTORS, DISTANCES, CLUSTER, RESULTS, SCORING)
