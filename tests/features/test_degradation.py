import numpy as np
import pytest
from scipy import signal

from spkseg.features.degradation import (
    FILTER_HERTZ,
    RATE,
    band_pass,
    filtered,
    random_hum,
    random_noise,
)


def test_a_filter_has_its_response_and_no_delay():
    impulse = np.eye(1, RATE, 1000)[0]
    out = filtered(impulse, band_pass(FILTER_HERTZ, 300, 2500, 4))
    hertz, response = signal.freqz(out, worN=[100, 300, 1000, 2500, 3900], fs=RATE)
    assert out.argmax() == 1000
    np.testing.assert_allclose(abs(response), band_pass(hertz, 300, 2500, 4), atol=0.02)
    assert abs(response[1]) == pytest.approx(0.5**0.5, abs=0.02)


@pytest.mark.parametrize("make", [random_noise, random_hum])
def test_sounds_have_unit_power(make):
    random = np.random.default_rng(0)
    np.testing.assert_allclose([make(random, 5 * RATE).std() for _ in range(9)], 1, atol=0.1)
