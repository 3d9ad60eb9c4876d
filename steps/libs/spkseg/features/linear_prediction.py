"""Linear prediction. A predictor is the polynomial A(z) = 1 + a1/z + ..., one row a frame."""

import numpy as np

from spkseg.kernels.jit import kernel

# Added to the diagonal, as a share of the energy, so that a pure tone still has a solution.
WHITE_NOISE = 1e-7
SPECTRUM_POINTS = 128
CHUNK_FRAMES = 512


def preemphasise(samples: np.ndarray, coefficient: float) -> np.ndarray:
    result = samples.astype(np.float32)
    result[1:] -= np.float32(coefficient) * result[:-1]
    return result


@kernel
def autocorrelation_method(
    signal: np.ndarray, centres: np.ndarray, window: np.ndarray, order: int
) -> np.ndarray:
    """Stable predictors of windowed frames, by Levinson's recursion."""
    predictors = np.zeros((len(centres), order + 1))
    x, r, before = np.zeros(len(window) + order), np.empty(order + 1), np.empty(order + 1)
    for t in range(len(centres)):
        first = centres[t] - len(window) // 2
        for n in range(len(window)):
            x[n] = window[n] * signal[first + n] if 0 <= first + n < len(signal) else 0.0
        for lag in range(order + 1):
            late, total = x[lag:], 0.0
            for n in range(len(window)):
                total += x[n] * late[n]
            r[lag] = total
        a, error = predictors[t], r[0] * (1 + WHITE_NOISE) + 1e-9
        a[0] = 1
        for m in range(1, order + 1):
            reflection = 0.0
            for k in range(m):
                reflection -= a[k] * r[m - k] / error
                before[k] = a[k]
            for k in range(1, m + 1):
                a[k] += reflection * before[m - k]
            error *= 1 - reflection * reflection
    return predictors


@kernel
def covariance_method(
    signal: np.ndarray, used: np.ndarray, centres: np.ndarray, length: int, order: int
) -> np.ndarray:
    """Predictors with the least squared error over the `used` samples of each frame."""
    predictors = np.zeros((len(centres), order + 1))
    past, phi = np.empty((order + 1, length)), np.empty((order + 1, order + 1))
    for t in range(len(centres)):
        count, first = 0, centres[t] - length // 2
        for n in range(max(first, order), min(first + length, len(signal))):
            if used[n]:
                for i in range(order + 1):
                    past[i, count] = signal[n - order + i]  # the sample to predict comes last
                count += 1
        for i in range(order + 1):
            for j in range(i + 1):
                total = 0.0
                for n in range(count):
                    total += past[i, n] * past[j, n]
                phi[i, j] = total
        ridge = WHITE_NOISE * np.trace(phi) + 1e-9
        for i in range(order + 1):  # Cholesky, in place
            phi[i, i] += ridge
            for j in range(i + 1):
                total = phi[i, j]
                for k in range(j):
                    total -= phi[i, k] * phi[j, k]
                phi[i, j] = np.sqrt(total) if i == j else total / phi[j, j]
        a = predictors[t]
        a[0] = 1
        for j in range(order - 1, -1, -1):
            for i in range(j + 1, order + 1):
                a[order - j] -= phi[i, j] * a[order - i] / phi[j, j]
    return predictors


@kernel
def residual(signal: np.ndarray, predictors: np.ndarray, first: int, shift: int) -> np.ndarray:
    """The prediction error. Predictor t holds for `shift` samples from first + t * shift."""
    error, order = np.zeros(len(signal), np.float32), predictors.shape[1] - 1
    for t in range(len(predictors)):
        for n in range(max(order, first + t * shift), min(len(signal), first + (t + 1) * shift)):
            total = 0.0
            for k in range(order + 1):
                total += predictors[t, k] * signal[n - k]
            error[n] = total
    return error


def cepstra_of(predictors: np.ndarray, count: int) -> np.ndarray:
    """c1 to c`count` of 1/A(z).

    They come from the log spectrum, not the usual recursion: the covariance method may put
    poles outside the unit circle, and this reflects them.
    """
    omega = np.pi * (np.arange(SPECTRUM_POINTS) + 0.5) / SPECTRUM_POINTS
    angles = np.outer(np.arange(predictors.shape[1]), omega)
    cosines, sines = np.cos(angles), np.sin(angles)
    to_cepstra = -np.cos(np.outer(omega, np.arange(1, count + 1))) / SPECTRUM_POINTS
    cepstra = np.empty((len(predictors), count), np.float32)
    for first in range(0, len(predictors), CHUNK_FRAMES):
        chunk = predictors[first : first + CHUNK_FRAMES]
        power = ((chunk @ cosines) ** 2 + (chunk @ sines) ** 2).astype(np.float32)
        cepstra[first : first + CHUNK_FRAMES] = np.log(power + 1e-20) @ to_cepstra
    return cepstra
