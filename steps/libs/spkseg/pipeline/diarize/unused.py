"""Which settings of diarization have no effect beside which others."""

from collections.abc import Container, Sequence

from spkseg.io.kaldi.datadir import DataDir
from spkseg.options import Setting, options_of, refuse_unused
from spkseg.pipeline.diarize.settings import METHODS, DiarizeConfig

OPEN_CHANNEL = ("speech_margin", "speech_range")
CHANGE_PENALTIES = ("change_penalty", "clear_change_penalty")
ROLE_SETTINGS = (
    *("cluster_threshold", "flights", "vote", "turn_taking"),
    *("duration_weight", "reestimations", "voice_weight"),
)


def refuse_unused_settings(
    settings: Sequence[Setting],
    config: DiarizeConfig,
    data: DataDir,
    scored: bool = True,
    writes_vad: bool = True,
) -> None:
    """`scored` is False without a reference, and `writes_vad` in one process."""
    segment, system, distances = config.segment, config.cluster.system, config.distances
    boundaries = [*options_of(config.cluster.boundaries)]
    radio_only = {*options_of(system)} - {"roles", "merge_threshold"}
    is_other_detector, cepstra = segment.chosen_detector != "energy", config.mfcc.num_ceps
    lacks_cepstra = distances.last_cepstrum >= cepstra and not config.input.given_feats
    unused: list[tuple[bool, Container[str], str]] = [
        (config.method != "default", radio_only, f"with --method {config.method}"),
        (config.method == "paper", boundaries, "with --method paper"),
        (config.method != "dialog", options_of(config.cluster.dialog), "without --method dialog"),
        (not system.roles, ROLE_SETTINGS, "with --roles false"),
        (not system.space_rounds, ["neighbours"], "with --space-rounds 0"),
        (not system.reestimations, ["voice_weight"], "with --reestimations 0"),
        (data.segments is not None, [*options_of(segment), *boundaries], "on given segments"),
        (is_other_detector, ["squelch", *OPEN_CHANNEL], f"with --detector {segment.detector}"),
        (segment.energy.squelch == "true", OPEN_CHANNEL, "with --squelch true"),
        (not segment.change.detect_changes, CHANGE_PENALTIES, "with --detect-changes false"),
        (not config.cluster.boundaries.resegment, boundaries, "with --resegment false"),
        (not (distances.screen_frames or writes_vad), ["keep_fraction"], "without --screen-frames"),
        ("vad.scp" in data.tables, ["keep_fraction"], "with a given vad.scp"),
        (lacks_cepstra, ["last_cepstrum"], f"past c{cepstra - 1}, the last that is computed"),
        (not scored, options_of(config.scoring), "without --reference"),
    ]
    refuse_unused(settings, METHODS[config.method], unused)
