"""Mel cepstra with the options and the arithmetic of Kaldi's compute-mfcc-feats."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from spkseg.errors import SpksegError
from spkseg.options import option

ENERGY_FLOOR = float(np.finfo(np.float32).eps)
WINDOWS = ("povey", "hamming", "hanning", "rectangular", "blackman")


@dataclass(frozen=True)
class MfccConfig:
    """Kaldi's names and defaults, except that there is no dither unless it is asked for."""

    sample_frequency: float = option(16000.0, "audio is resampled to this rate", low=1000, high=2e5)
    frame_length: float = option(25.0, "window in ms", low=2, high=200)
    frame_shift: float = option(10.0, "shift in ms", low=1, high=200)
    dither: float = option(0.0, "standard deviation of seeded noise added to the samples", low=0)
    preemphasis_coefficient: float = option(0.97, "pre-emphasis", low=0, high=1)
    remove_dc_offset: bool = option(True, "subtract each frame's mean")
    window_type: str = option("povey", "window shape", choices=WINDOWS)
    snip_edges: bool = option(True, "keep only frames that lie wholly inside the segment")
    num_mel_bins: int = option(23, "mel filters", low=3, high=256)
    low_freq: float = option(20.0, "lower edge of the filters in Hz", low=0)
    high_freq: float = option(0.0, "upper edge in Hz; 0 or less is an offset from Nyquist")
    num_ceps: int = option(13, "cepstra, c0 included", low=2)
    use_energy: bool = option(True, "replace c0 by the frame's log energy")
    energy_floor: float = option(0.0, "floor on that energy", low=0)
    cepstral_lifter: float = option(22.0, "liftering constant; 0 for none", low=0)

    def __post_init__(self) -> None:
        if not self.low_freq < self.upper_edge <= self.sample_frequency / 2:
            raise SpksegError(
                f"low-freq {self.low_freq:g} and high-freq {self.high_freq:g} are not a band "
                f"below half of sample-frequency {self.sample_frequency:g}"
            )
        if self.num_ceps > self.num_mel_bins:
            raise SpksegError(f"num-ceps {self.num_ceps} exceeds num-mel-bins {self.num_mel_bins}")

    @property
    def rate(self) -> int:
        return round(self.sample_frequency)

    @property
    def upper_edge(self) -> float:
        return self.high_freq if self.high_freq > 0 else self.sample_frequency / 2 + self.high_freq

    @property
    def window_samples(self) -> int:
        return int(self.sample_frequency * self.frame_length / 1000)

    @property
    def shift_samples(self) -> int:
        return int(self.sample_frequency * self.frame_shift / 1000)

    @property
    def fft_size(self) -> int:
        return max(8, 1 << (self.window_samples - 1).bit_length())

    def frame_count(self, samples: int) -> int:
        if self.snip_edges:
            return max(0, 1 + (samples - self.window_samples) // self.shift_samples)
        return (samples + self.shift_samples // 2) // self.shift_samples


def compute_mfcc(samples: np.ndarray, config: MfccConfig) -> np.ndarray:
    """Frames by `num_ceps`, float32, from samples on the 16-bit scale."""
    filterbank, energy = compute_filterbank(samples, config)
    cepstra = filterbank @ cepstral_transform(config)
    if config.use_energy:
        cepstra[:, 0] = np.log(np.maximum(energy, max(ENERGY_FLOOR, config.energy_floor)))
    return cepstra


def compute_filterbank(samples: np.ndarray, config: MfccConfig) -> tuple[np.ndarray, np.ndarray]:
    """Frames by log filter energies, as from compute-fbank-feats, and each frame's raw energy."""
    from spkseg.features.spectrum import filterbank_energies  # imports numba

    frames = config.frame_count(len(samples))
    samples = np.ascontiguousarray(samples, np.float32)
    if frames == 0:
        return np.zeros((0, config.num_mel_bins), np.float32), np.zeros(0, np.float32)
    if config.dither:
        noise = np.random.default_rng(0).standard_normal(len(samples), np.float32)
        samples = samples + config.dither * noise
    if not config.snip_edges:
        lead = config.window_samples // 2 - config.shift_samples // 2
        samples = np.pad(samples, (max(lead, 0), config.window_samples), "symmetric")
        samples = samples[max(-lead, 0) :]
    window, filters, _ = _tables(config)
    mel, energy = filterbank_energies(
        samples,
        frames,
        config.shift_samples,
        window,
        filters,
        config.preemphasis_coefficient,
        config.remove_dc_offset,
    )
    return np.log(np.maximum(mel, ENERGY_FLOOR, out=mel), out=mel).T, energy


def mel_scale(hertz: np.ndarray) -> np.ndarray:
    return 1127 * np.log1p(hertz / 700)


def cepstral_transform(config: MfccConfig) -> np.ndarray:
    """Filters by cepstra: the liftered DCT of the log energies."""
    return _tables(config)[2]


@cache
def _tables(config: MfccConfig) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    length, bins = config.window_samples, config.num_mel_bins
    window = {
        "povey": np.hanning(length) ** 0.85,
        "hamming": np.hamming(length),
        "hanning": np.hanning(length),
        "rectangular": np.ones(length),
        "blackman": np.blackman(length),
    }[config.window_type]

    mel = mel_scale(np.arange(config.fft_size // 2) * config.sample_frequency / config.fft_size)
    low, high = mel_scale(np.array([config.low_freq, config.upper_edge]))
    centres, width = np.linspace(low, high, bins + 2, retstep=True)
    filters = np.maximum(0, 1 - np.abs(mel - centres[1:-1, None]) / width)
    if not filters.any(axis=1).all():
        raise SpksegError(f"num-mel-bins {bins} is too many: a filter holds no FFT bin")

    order = np.arange(config.num_ceps)
    dct = np.sqrt(2 / bins) * np.cos(np.pi / bins * np.outer(np.arange(bins) + 0.5, order))
    dct[:, 0] /= np.sqrt(2)
    if lifter := config.cepstral_lifter:
        dct *= 1 + lifter / 2 * np.sin(np.pi * order / lifter)
    return window.astype(np.float32), filters.astype(np.float32), dct.astype(np.float32)
