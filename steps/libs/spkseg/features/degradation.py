"""Random receivers: the filters, noise and hum that augment the training of a role model."""

import numpy as np

RATE = 8000
# Each range spans what scanners, software radios and their encoders do, with room to spare.
LOW_EDGE_HZ, HIGH_EDGE_HZ, FILTER_ORDERS = (40, 400), (2200, 4400), (2, 8)
RIPPLE_DB, NOISE_TILT_DB_PER_OCTAVE = 3.0, (-6, 2)
NOISE_BELOW_DB, HUM_BELOW_DB = (8, 35), (12, 35)
MAINS_HZ, WHINE_HZ, MOST_HARMONICS = (50, 60, 100, 120), (300, 3400), 30
# How often a receiver has each fault.
FILTER_CHANCE, NOISE_CHANCE, HUM_CHANCE = 0.7, 0.5, 0.25
# A ripple is a few broad bumps across the band.
RIPPLE_KNOTS = 7


def band_pass(hertz: np.ndarray, low: float, high: float, order: int) -> np.ndarray:
    """The magnitude response of Butterworth edges."""
    outside = (low / np.maximum(hertz, 1)) ** (2 * order) + (hertz / high) ** (2 * order)
    return 1 / np.sqrt(1 + outside)


def random_response(random: np.random.Generator, hertz: np.ndarray) -> np.ndarray:
    edges = random.uniform(*LOW_EDGE_HZ), random.uniform(*HIGH_EDGE_HZ)
    knots = np.linspace(0, RATE / 2, RIPPLE_KNOTS), random.normal(0, RIPPLE_DB, RIPPLE_KNOTS)
    ripple = 10 ** (np.interp(hertz, *knots) / 20)
    return ripple * band_pass(hertz, *edges, int(random.integers(*FILTER_ORDERS)))


def filtered(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    """Through a linear-phase filter with that response at `FILTER_HERTZ`."""
    taps = np.fft.fftshift(np.fft.irfft(response)) * np.hanning(2 * len(response) - 1)[:-1]
    delay = len(taps) // 2
    return np.convolve(samples, taps.astype(np.float32))[delay : delay + len(samples)]


FILTER_HERTZ = np.linspace(0, RATE / 2, 129)


def random_noise(random: np.random.Generator, samples: int) -> np.ndarray:
    """Of a random colour and band, with unit power."""
    octaves = np.log2(np.maximum(FILTER_HERTZ, LOW_EDGE_HZ[0]))
    tilt = 10 ** (random.uniform(*NOISE_TILT_DB_PER_OCTAVE) * octaves / 20)
    response = tilt * random_response(random, FILTER_HERTZ)
    white = random.standard_normal(samples, np.float32)
    return filtered(white, response / np.sqrt(np.mean(response**2)))


def random_hum(random: np.random.Generator, samples: int) -> np.ndarray:
    """Harmonics of the mains and one whine, with unit power."""
    harmonics = np.arange(1, random.integers(2, MOST_HARMONICS))
    second = np.zeros(RATE // 2 + 1, complex)
    second[random.choice(MAINS_HZ) * harmonics] = harmonics ** -random.uniform(0, 2)
    second[random.integers(*WHINE_HZ)] += random.uniform()
    wave = np.fft.irfft(second * np.exp(2j * np.pi * random.uniform(size=len(second))))
    return np.resize((wave / wave.std()).astype(np.float32), samples)


def degraded(random: np.random.Generator, samples: np.ndarray) -> np.ndarray:
    """One transmission as another receiver might have given it."""
    if random.uniform() < FILTER_CHANCE:
        samples = filtered(samples, random_response(random, FILTER_HERTZ))
    level = float(samples.std())
    for make, chance, below in (
        (random_noise, NOISE_CHANCE, NOISE_BELOW_DB),
        (random_hum, HUM_CHANCE, HUM_BELOW_DB),
    ):
        if random.uniform() < chance:
            gain = level * 10 ** (-random.uniform(*below) / 20)
            samples = samples + gain * make(random, len(samples))
    return samples
