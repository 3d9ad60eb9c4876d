"""Every option of a diarization run, and the three methods as sets of defaults."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from spkseg.diarization.block import WIDE_MFCC
from spkseg.diarization.config import SystemConfig
from spkseg.diarization.dialog import DialogConfig
from spkseg.diarization.distances import DistanceConfig
from spkseg.diarization.duration_llr import LlrCurves
from spkseg.diarization.paper import PAPER_MFCC
from spkseg.diarization.resegment import ResegmentConfig
from spkseg.diarization.role_model import RoleModel
from spkseg.diarization.speaker_model import SpeakerModel
from spkseg.errors import SpksegError
from spkseg.features.mfcc import MfccConfig
from spkseg.io.store.conf import read_conf
from spkseg.io.store.llr_curves import read_llr_curves
from spkseg.io.store.networks import SPEAKER_MODEL, read_network
from spkseg.io.store.role_model import SHIPPED, read_role_model
from spkseg.metrics.der import DerConfig
from spkseg.options import Setting, canonical, configure, group, option
from spkseg.pipeline.pretrained import EmbeddingModel
from spkseg.segmentation.bursts import BurstConfig
from spkseg.segmentation.change import ChangeConfig
from spkseg.segmentation.energy import EnergyConfig

SEGMENTATION_RATE = 8000


@dataclass(frozen=True)
class InputConfig:
    channel: int = option(0, "channel to read, from 1; 0 reads each distinct signal", low=0)
    pool: str = option(
        "auto",
        "label the files together; auto does so for short ones",
        choices=("auto", "true", "false"),
    )
    given_feats: bool = option(False, "take the data directory's feats.scp as the features")


@dataclass(frozen=True)
class ArchiveConfig:
    corrections: str = option("", "labels to hold fixed, in this run and later ones", "FILE|none")
    start_time: str = option("", "where a file's name gives none", "[RECORDING=]TIME,...")
    reuse: bool = option(True, "keep the turns of recordings that have not changed")

    @property
    def file(self) -> Path | None:
        return None if self.corrections.lower() in ("", "none") else Path(self.corrections)


@dataclass(frozen=True)
class SegmentConfig:
    detector: str = option(
        "auto",
        "auto is network, or energy if one of its options is set",
        choices=("auto", "network", "energy", "hmm", "voicing"),
    )
    bursts: BurstConfig = group(BurstConfig())
    energy: EnergyConfig = group(EnergyConfig())
    change: ChangeConfig = group(ChangeConfig())

    @property
    def chosen_detector(self) -> str:
        if self.detector != "auto":
            return self.detector
        return "network" if self.energy == EnergyConfig() else "energy"


@dataclass(frozen=True)
class FeatureConfig:
    mfcc_config: str = option(
        "", "file of Kaldi MFCC options, in place of the method's own", "FILE"
    )
    backend: str = option("numba", "what computes the cepstra", choices=("numba", "torchaudio"))
    device: str = option("cpu", "where torchaudio runs", choices=("cpu", "cuda"))
    keep_fraction: float = option(
        0.6, "share of frames that vad.scp keeps", "SHARE", low=0.01, high=1
    )


@dataclass(frozen=True)
class ClusterConfig:
    num_speakers: int = option(0, "exact number of speakers; 0 finds it", low=0)
    min_speakers: int = option(1, "fewest speakers", low=1)
    max_speakers: int = option(0, "most speakers; 0 for no limit", low=0)
    controller_at: str = option("", "times when a controller speaks", "[RECORDING:]SECONDS,...")
    llr_curves: str = option(
        "", "paper method: file of likelihood ratio curves to cluster on", "FILE"
    )
    role_model: str = option("", "one from train-roles, in place of our own", "FILE|none")
    boundaries: ResegmentConfig = group(ResegmentConfig(), title="resegmentation")
    system: SystemConfig = group(SystemConfig(), title="speakers and roles")
    dialog: DialogConfig = group(DialogConfig(), title="dialog")

    def __post_init__(self) -> None:
        wanted = self.num_speakers or self.min_speakers
        if not self.min_speakers <= wanted <= (self.max_speakers or wanted):
            raise SpksegError("num-speakers, min-speakers and max-speakers contradict each other")


@dataclass(frozen=True)
class _Method:
    method: str = option(
        "default",
        "paper is the 1991 method, and dialog has no roles",
        choices=("default", "paper", "dialog"),
    )


@dataclass(frozen=True)
class DiarizeConfig(_Method):
    embedding_model: str = option(
        "", "a pretrained speaker model, to tell speakers apart", "FILE.onnx|HUB_ID"
    )
    input: InputConfig = group(InputConfig(), title="input")
    archive: ArchiveConfig = group(ArchiveConfig(), title="input")
    segment: SegmentConfig = group(SegmentConfig(), title="segmentation")
    features: FeatureConfig = group(FeatureConfig(), title="cepstra")
    block_size: int = option(1500, "most segments clustered at once", low=50, high=10_000)
    distances: DistanceConfig = group(DistanceConfig(), title="GLR distances")
    cluster: ClusterConfig = group(ClusterConfig(), title="what you know")
    report: bool = option(True, "write report.html")
    scoring: DerConfig = group(DerConfig(), title="scoring")

    def __post_init__(self) -> None:
        """Requests that cannot be met. `unused.py` has the settings that would merely be idle."""
        is_paper, is_torch = self.method == "paper", self.features.backend == "torchaudio"
        pointed, roles = self.cluster.controller_at, self.cluster.system.roles
        is_dialog, has_flights = self.method == "dialog", roles and self.cluster.system.flights
        conflicts = [
            (is_dialog and roles, "--method dialog gives no roles; drop --roles true"),
            (self.embedding_model and is_paper, "the paper's method uses no embedding-model"),
            (
                self.embedding_model and not (is_dialog or has_flights),
                "embedding-model needs --method dialog, or roles and flights",
            ),
            (is_paper and pointed, "controller-at does not apply to the paper's method"),
            (is_paper and not roles, "the paper's method always gives roles; drop --roles false"),
            (pointed and not roles, "controller-at needs roles; drop --roles false"),
            (self._names_role_model and is_paper, "the paper's method uses no role-model"),
            (self._names_role_model and not roles, "role-model needs roles; drop --roles false"),
            (self.cluster.llr_curves and not is_paper, "llr-curves needs the paper's method"),
            (self.features.device != "cpu" and not is_torch, "--device needs --backend torchaudio"),
            (self.input.given_feats and is_torch, "--given-feats leaves --backend nothing to do"),
        ]
        for message in (message for holds, message in conflicts if holds):
            raise SpksegError(message)

    @cached_property
    def mfcc(self) -> MfccConfig:
        if not self.features.mfcc_config:
            return PAPER_MFCC if self.method == "paper" else WIDE_MFCC
        return configure(MfccConfig(), read_conf(Path(self.features.mfcc_config)))

    @property
    def may_fork(self) -> bool:
        """PyTorch and onnxruntime have threads and GPUs that a forked process would lack."""
        return not self.embedding_model and self.features.backend != "torchaudio"

    @property
    def _names_role_model(self) -> bool:
        return self.cluster.role_model.lower() not in ("", "none")

    def _has_default_cepstra(self, needed_by: str) -> bool:
        """The role model and the speaker model know no others."""
        fits = self.mfcc == WIDE_MFCC and not self.input.given_feats
        if needed_by and not fits:
            raise SpksegError(
                f"{needed_by} needs the default cepstra; drop --mfcc-config or --given-feats"
            )
        return fits

    @cached_property
    def speaker_model(self) -> SpeakerModel | None:
        is_dialog, system = self.method == "dialog", self.cluster.system
        needed_by = "--method dialog" if is_dialog else self.embedding_model and "embedding-model"
        has_flights = self.method == "default" and system.roles and system.flights
        if self._has_default_cepstra(needed_by) and (is_dialog or has_flights):
            return SpeakerModel.of(read_network(SPEAKER_MODEL))
        return None

    @cached_property
    def pretrained(self) -> EmbeddingModel | None:
        return EmbeddingModel.find(self.embedding_model) if self.embedding_model else None

    @cached_property
    def role_model(self) -> RoleModel | None:
        fits = self._has_default_cepstra("role-model" * self._names_role_model)
        is_wanted = self.method != "paper" and self.cluster.system.roles
        if not (fits and is_wanted) or self.cluster.role_model.lower() == "none":
            return None
        return RoleModel(**read_role_model(Path(self.cluster.role_model or SHIPPED)))

    @cached_property
    def llr_curves(self) -> LlrCurves | None:
        if not (path := self.cluster.llr_curves):
            return None
        curves = LlrCurves.from_rows(*read_llr_curves(Path(path)))
        if curves.kind != self.distances.distance:
            raise SpksegError(f"{path}: these curves are for --distance {curves.kind}")
        return curves


DEFAULT = DiarizeConfig()
PAPER = replace(
    DEFAULT,
    method="paper",
    segment=SegmentConfig("energy", change=ChangeConfig(detect_changes=False)),
    distances=DistanceConfig("cov", first_cepstrum=1, screen_frames=True, prior_frames=0.0),
)
DIALOG = replace(
    DEFAULT,
    method="dialog",
    segment=SegmentConfig(
        "voicing",
        BurstConfig(max_duration=3.0, max_pause=0.2),
        change=ChangeConfig(change_penalty=150.0, shortest_turn=0.8),
    ),
    cluster=ClusterConfig(
        boundaries=ResegmentConfig(switch_penalty=40.0, clear_switch_penalty=40.0, head_start=2.0),
        system=SystemConfig(roles=False),
    ),
)
METHODS = {config.method: config for config in (DEFAULT, PAPER, DIALOG)}


def build_config(settings: Sequence[Setting]) -> DiarizeConfig:
    """The defaults of the method that the settings name, with the settings on top."""
    named = configure(_Method(), [s for s in settings if canonical(s.name) == "method"])
    return configure(METHODS[named.method], settings)
