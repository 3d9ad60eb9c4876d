"""The keywords of the public functions, for editors and type checkers.

Their defaults and meanings are in the configs, and a test holds the two together.
"""

from os import PathLike
from typing import Literal, TypedDict


class ScoreOptions(TypedDict, total=False):
    collar: float
    skip_overlap: bool


class DiarizeOptions(ScoreOptions, total=False):
    method: Literal["default", "paper", "dialog"]
    embedding_model: str | PathLike[str]
    channel: int
    pool: Literal["auto", "true", "false"] | bool
    given_feats: bool
    corrections: str | PathLike[str]
    start_time: str
    reuse: bool
    detector: Literal["auto", "network", "energy", "hmm", "voicing"]
    min_duration: float
    max_duration: float
    max_pause: float
    squelch: Literal["auto", "true", "false"] | bool
    speech_margin: float
    speech_range: float
    detect_changes: bool
    change_penalty: float
    clear_change_penalty: float
    shortest_turn: float
    mfcc_config: str | PathLike[str]
    backend: Literal["numba", "torchaudio"]
    device: Literal["cpu", "cuda"]
    keep_fraction: float
    block_size: int
    distance: Literal["cov", "mean", "full"]
    first_cepstrum: int
    last_cepstrum: int
    screen_frames: bool
    prior_frames: float
    num_speakers: int
    min_speakers: int
    max_speakers: int
    controller_at: str
    llr_curves: str | PathLike[str]
    role_model: str | PathLike[str]
    resegment: bool
    switch_penalty: float
    clear_switch_penalty: float
    head_start: float
    roles: bool
    space_rounds: int
    neighbours: int
    cluster_threshold: float
    speaker_threshold: float
    merge_threshold: float
    flights: bool
    vote: bool
    turn_taking: bool
    duration_weight: float
    reestimations: int
    voice_weight: float
    separation: float
    turn_pause: float
    report: bool


class ExportOptions(TypedDict, total=False):
    role: Literal["all", "controller", "pilot"]
    min_confidence: float
    min_duration: float
    max_duration: float
    pad: float
    sample_rate: int
    copy_audio: bool


class VoiceOptions(TypedDict, total=False):
    prior: float
    min_probability: float
    embedding_model: str | PathLike[str]
    min_seconds: float
    max_seconds: float


class BackgroundOptions(TypedDict, total=False):
    systems: str
    fusion: bool
    iterations: int
    hours: float
    session_seconds: float
    held_out_share: float
    held_out_speakers: int
    held_out_enroll_seconds: float
    held_out_test_seconds: float
    tnorm_models: int
    tnorm_short_seconds: float
    splits: int
    weight_decay: float
    c_miss: float
    c_fa: float
    p_target: float
    speech_mixtures: int
    speech_use_level: bool
    speech_switch_penalty: float
    speech_margin: float
    speech_shortest: float
    hangover: float
    narrow_mixtures: int
    rasta: bool
    feature_mapping: bool
    root_mixtures: int
    mfcc_mixtures: int
    mfcc_adapt: Literal["m", "wmv"]
    mfcc_relevance: float
    mfcc_top: int
    fmbwf0_mixtures: int
    fmbwf0_adapt: Literal["m", "wmv"]
    fmbwf0_relevance: float
    fmbwf0_top: int
    lpcc_mixtures: int
    lpcc_adapt: Literal["m", "wmv"]
    lpcc_relevance: float
    lpcc_top: int
    psmfcc_mixtures: int
    psmfcc_adapt: Literal["m", "wmv"]
    psmfcc_relevance: float
    psmfcc_top: int
    wlm_vocabulary: int
    wlm_matching: Literal["claimant", "vocabulary"]
    nap_mixtures: int
    nap_relevance: float
    nap_mean_kept: float
    nap_rank: int
    nap_channel_spread: float
    embedding_model: str | PathLike[str]


class VerifyOptions(TypedDict, total=False):
    systems: str
    embedding_model: str | PathLike[str]
    tnorm: Literal["gender", "pooled", "short", "none"]
    switch: bool
    summed: Literal["none", "enroll", "test", "both"]
    segment_pause: float
    gender_segmentation: bool
    gender_threshold: float
    language_thresholds: str
    same_gender_share: float
    kept_share: float
    file_mixtures: int
    weight_relevance: float
    sets: int


class TranscribeOptions(TypedDict, total=False):
    asr_model: str | PathLike[str]
    language: str
    window: int
    asr_device: Literal["auto", "cpu", "cuda"]
    text: str | PathLike[str]
    callsigns: str | PathLike[str]
    telephony: str | PathLike[str]


class ListenOptions(TypedDict, total=False):
    raw: Literal["none", "s16le", "f32le"]
    rate: int
    channel: int
    start_time: str
    only: Literal["all", "controller", "pilot"]
    role_model: str | PathLike[str]
    report: bool
    transcribe: bool
    asr_model: str | PathLike[str]
    language: str
    window: int
    asr_device: Literal["auto", "cpu", "cuda"]
    callsigns: str | PathLike[str]
    telephony: str | PathLike[str]
