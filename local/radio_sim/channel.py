"""The radio path. Only where aircraft are given radios of their own can it give a role away."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import fft

from radio_sim.traffic import Call
from spkseg.turns import PILOT, role_of

RATE = 8000
BAND = (300.0, 3300.0)
# Seconds of each transmission in which the key is down and nobody speaks.
KEYING = 0.25
LEVEL_DB = 66.0
SNR_DB = 15.0
SQUELCHED_DB = LEVEL_DB - 50
# A response in dB is a cosine series in frequency. These are its terms' standard deviations.
RIPPLE_DB = 3.0 / np.arange(1, 9) ** 0.7
AIRCRAFT_POWER_HZ = 400.0


class Channel(NamedTuple):
    """A talker's microphone, transmitter and surroundings."""

    level_db: float
    snr_db: float
    band: tuple[float, float]
    ripple_db: np.ndarray
    noise_ripple_db: np.ndarray
    drive: float
    hum: float
    click: float


class Radios(NamedTuple):
    """How talkers' channels differ, and how far one moves between transmissions."""

    ripple: float = 1.0
    drive: tuple[float, float] = 0.1, 0.6
    # How much one talker's response moves, against RIPPLE_DB; and the deviation of the SNR in dB.
    ripple_drift: float = 0.3
    snr_drift_db: float = 2.0
    # Whether a talker keeps a passband, a colour of noise and a hum of their own.
    is_steady: bool = True


DISTINCT = Radios()
# Chosen so that pilots are as hard to tell apart as on real feeds.
ALIKE = Radios(0.7, (0.4, 1.5), 0.45, 3.0, False)


def draw_channel(rng: np.random.Generator, radios: Radios = DISTINCT) -> Channel:
    return Channel(
        level_db=rng.normal(LEVEL_DB, 3.5),
        snr_db=float(np.clip(rng.normal(SNR_DB, 3.5), SNR_DB - 8, SNR_DB + 8)),
        band=(rng.uniform(200, 400), rng.uniform(2800, 3600)),
        ripple_db=rng.normal(0, radios.ripple * RIPPLE_DB),
        noise_ripple_db=rng.normal(0, RIPPLE_DB) + 4 * (np.arange(len(RIPPLE_DB)) == 0),
        drive=rng.uniform(*radios.drive),
        hum=rng.uniform(0.2, 0.7) * (rng.random() < 0.25),
        click=rng.uniform(0, 4),
    )


def vary(channel: Channel, rng: np.random.Generator, radios: Radios = DISTINCT) -> Channel:
    """The channel in one transmission: the talker moves, and so does the aircraft."""
    if not radios.is_steady:
        other = draw_channel(rng, radios)
        channel = channel._replace(band=BAND, noise_ripple_db=other.noise_ripple_db, hum=other.hum)
    return channel._replace(
        level_db=rng.normal(channel.level_db, 1.5),
        snr_db=rng.normal(channel.snr_db, radios.snr_drift_db),
        ripple_db=rng.normal(channel.ripple_db, radios.ripple_drift * RIPPLE_DB),
        noise_ripple_db=rng.normal(channel.noise_ripple_db, radios.ripple_drift * RIPPLE_DB),
        drive=channel.drive * rng.lognormal(0, 0.2),
        click=channel.click * rng.lognormal(0, 0.4),
    )


def transmit(speech: np.ndarray, channel: Channel, rng: np.random.Generator) -> np.ndarray:
    """`speech` as received, as long as it was. The SNR is that of the whole, within the band."""
    size = len(speech)
    voice = _filtered(speech, channel.band, channel.ripple_db)
    voice = _filtered(np.tanh(channel.drive * voice), BAND)
    noise = _filtered(rng.standard_normal(size, np.float32), BAND, channel.noise_ripple_db)
    hum = np.sin(2 * np.pi * AIRCRAFT_POWER_HZ / RATE * np.arange(size, dtype=np.float32))
    noise = (noise + np.sqrt(2) * channel.hum * hum) / np.hypot(1, channel.hum)
    received = voice + _gain(-channel.snr_db) * noise
    decay = np.exp(-np.arange(RATE // 40) / (0.003 * RATE))
    for edge in (received[: len(decay)], received[-len(decay) :]):
        edge += channel.click * decay * _filtered(rng.standard_normal(len(decay)), BAND)
    return _gain(channel.level_db) * received


def receive(
    calls: Iterable[tuple[Call, np.ndarray]],
    squelch: bool,
    rng: np.random.Generator,
    aircraft: Radios = DISTINCT,
) -> Iterator[np.ndarray]:
    """Consecutive blocks of a recording, from calls and their speech, which is KEYING shorter.

    With squelch, a recording's gaps are a faint floor or digital zero. Without, they are as loud
    as the noise in an average transmission.
    """
    channels: dict[str, Channel] = {}
    floor = _gain(SQUELCHED_DB) * rng.integers(2) if squelch else _gain(LEVEL_DB - SNR_DB)
    hiss_ripple_db = draw_channel(rng).noise_ripple_db

    def hiss(size: int) -> np.ndarray:
        return floor * _filtered(rng.standard_normal(size, np.float32), BAND, hiss_ripple_db)

    position = 0
    for call, speech in calls:
        first, stop = round(call.start * RATE), round(call.end * RATE)
        if first > position:
            yield hiss(first - position)
        silent = stop - first - len(speech)
        lead = round(silent * rng.uniform(0.1, 0.9))
        radios = aircraft if role_of(call.talker) == PILOT else DISTINCT
        if call.talker not in channels:
            channels[call.talker] = draw_channel(rng, radios)
        channel = vary(channels[call.talker], rng, radios)
        yield transmit(np.pad(speech, (lead, silent - lead)), channel, rng)
        position = stop
    yield hiss(RATE)


def _gain(decibels: float) -> float:
    return 10 ** (decibels / 20)


def _filtered(
    samples: np.ndarray, band: tuple[float, float], ripple_db: np.ndarray | None = None
) -> np.ndarray:
    """Through a band-pass with Butterworth skirts and a smooth response; of unit power."""
    grid = np.linspace(1, RATE / 2, 257)
    response = ((1 + (band[0] / grid) ** 12) * (1 + (grid / band[1]) ** 48)) ** -0.5
    if ripple_db is not None:
        angles = np.outer(np.pi * grid / grid[-1], np.arange(1, len(ripple_db) + 1))
        response *= 10 ** (np.cos(angles) @ ripple_db / 20)
    size = fft.next_fast_len(len(samples) + 256, real=True)
    spectrum = fft.rfft(samples.astype(np.float32), size)
    spectrum *= np.interp(fft.rfftfreq(size, 1 / RATE), grid, response)
    shaped = fft.irfft(spectrum, size)[: len(samples)]
    return shaped / (shaped.std() or 1)
