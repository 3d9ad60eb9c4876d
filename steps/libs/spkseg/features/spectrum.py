"""Filterbank energies of short-time power spectra, LANES frames at a time."""

from functools import cache

import numpy as np

from spkseg.kernels.jit import kernel
from spkseg.kernels.lanes import LANES, load, store, transpose_into, zero_rows


def filterbank_energies(
    samples: np.ndarray,
    frames: int,
    shift: int,
    window: np.ndarray,
    filters: np.ndarray,
    preemphasis: float,
    remove_dc: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Filters by frames, and each frame's raw energy. `filters` weigh the bins below Nyquist."""
    padded = -(-frames // LANES) * LANES
    out = np.empty((len(filters) + 1, padded), np.float32)
    tables = _fft_tables(filters.shape[1])
    # The kernel reads whole chunks of frames and of samples.
    samples = np.concatenate([samples, np.zeros(LANES * (shift + 1), np.float32)])
    _analyse(samples, frames, shift, window, filters, float(preemphasis), remove_dc, *tables, out)
    return out[:-1, :frames], out[-1, :frames]


@cache
def _fft_tables(bins: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    bits = bins.bit_length() - 1
    reversed_bits = np.array([int(f"{n:0{bits}b}"[::-1], 2) for n in range(bins)])
    angle = np.pi * np.arange(bins, dtype=np.float64) / bins
    return reversed_bits, np.cos(angle).astype(np.float32), -np.sin(angle).astype(np.float32)


@kernel
def _analyse(
    samples: np.ndarray,
    frames: int,
    shift: int,
    window: np.ndarray,
    filters: np.ndarray,
    preemphasis: float,
    remove_dc: bool,
    reversed_bits: np.ndarray,
    cos: np.ndarray,
    sin: np.ndarray,
    out: np.ndarray,
) -> None:
    length, (bands, bins) = len(window), filters.shape
    chunks = out.shape[1] // LANES
    x = zero_rows(length + LANES, LANES, np.float32)
    z = zero_rows(2 * bins, LANES, np.float32)
    power = zero_rows(bins, LANES, np.float32)
    first_bin, last_bin = np.empty(bands, np.int64), np.empty(bands, np.int64)
    for band in range(bands):
        first_bin[band], last_bin[band] = bins, 0
        for k in range(bins):
            if filters[band, k]:
                first_bin[band], last_bin[band] = min(first_bin[band], k), k

    for chunk in range(chunks):
        for n in range(0, length, LANES):
            transpose_into(x, n, samples, chunk * LANES * shift + n, shift)
        total = zero = load(x, 0) * 0
        for n in range(length):
            total = total + load(x, n)
        mean = total * (remove_dc / length)

        # Even samples are the real parts and odd ones the imaginary parts of a half-size FFT.
        energy, previous = zero, load(x, 0) - mean
        for n in range(2 * bins):
            value = zero
            if n < length:
                current = load(x, n) - mean
                energy = energy + current * current
                value, previous = (current - previous * preemphasis) * window[n], current
            store(z, 2 * reversed_bits[n >> 1] + (n & 1), value)
        store(out, bands * chunks + chunk, energy)
        _butterflies(z, bins, cos, sin)

        for k in range(bins):
            mirror = (bins - k) & (bins - 1)
            a_re, a_im = load(z, 2 * k), load(z, 2 * k + 1)
            b_re, b_im = load(z, 2 * mirror), load(z, 2 * mirror + 1)
            odd_re, odd_im = a_im + b_im, b_re - a_re
            re = a_re + b_re + odd_re * cos[k] - odd_im * sin[k]
            im = a_im - b_im + odd_re * sin[k] + odd_im * cos[k]
            store(power, k, (re * re + im * im) * 0.25)
        for band in range(bands):
            total = zero
            for k in range(first_bin[band], last_bin[band] + 1):
                total = total + load(power, k) * filters[band, k]
            store(out, band * chunks + chunk, total)


@kernel
def _butterflies(z: np.ndarray, size: int, cos: np.ndarray, sin: np.ndarray) -> None:
    """An FFT in place, of bit-reversed input whose rows alternate real and imaginary parts."""
    half, stride = 1, size
    while half < size:
        for k in range(half):
            c, s = cos[k * stride], sin[k * stride]
            a = 2 * k
            while a < 2 * size:
                b = a + 2 * half
                a_re, a_im, b_re, b_im = load(z, a), load(z, a + 1), load(z, b), load(z, b + 1)
                t_re, t_im = b_re * c - b_im * s, b_re * s + b_im * c
                store(z, a, a_re + t_re)
                store(z, a + 1, a_im + t_im)
                store(z, b, a_re - t_re)
                store(z, b + 1, a_im - t_im)
                a += 4 * half
        half, stride = 2 * half, stride // 2
