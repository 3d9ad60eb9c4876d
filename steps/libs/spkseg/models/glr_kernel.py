"""Equations (3) and (4) for one segment against LANES others at once, at any dimension.

With A = N1 S1 + N2 S2 = N W and m the difference of the means, one LDL' factorisation of

    | A   m |
    | m'  0 |

gives |A| as the product of the first pivots and -m' A^-1 m as the last.
"""

from typing import Any

import numpy as np

from spkseg.kernels.jit import kernel
from spkseg.kernels.lanes import DOUBLE_LANES as LANES
from spkseg.kernels.lanes import load_doubles as load
from spkseg.kernels.lanes import log, store, zero_rows

# numba would compile its callee a second time for a literal False.
NO_MEAN: Any = np.False_


@kernel
def fill_columns(
    packed: np.ndarray,
    count: np.ndarray,
    n_log_det: np.ndarray,
    p: int,
    first: int,
    stop: int,
    with_cov: bool,
    with_mean: bool,
    distances: np.ndarray,
) -> None:
    """Columns `first` to `stop` of the matrix down to the diagonal, and their mirror image."""
    others, counts, work, scratch = _workspace(p)
    own, tile = _rows(np.int64(1)), _rows(np.int64(LANES))
    for start in range(first, stop, LANES):
        width = min(LANES, stop - start)
        _gather(packed, count, p, start, others, counts)
        for lane in range(width):
            own[0, lane] = n_log_det[start + lane]
        for top in range(0, start + 1, LANES):
            height = min(LANES, stop - top)
            for row in range(height):
                n1, n2 = count[top + row], load(counts, 0)
                _factorise(packed[top + row], n1, others, counts, p, with_mean, work, scratch)
                n, ratio = n1 + n2, load(scratch, 0)
                if with_mean:
                    mean_term = 1 - n1 * n2 / n * load(scratch, 1)
                    ratio = ratio * mean_term if with_cov else mean_term
                d = n * log(ratio) - (load(own, 0) + n_log_det[top + row]) * with_cov
                store(tile, row, d * 0.5)
            _write_tile(tile, top, height, start, width, distances)


@kernel
def _write_tile(
    tile: np.ndarray, top: int, height: int, left: int, width: int, distances: np.ndarray
) -> None:
    if top == left:
        for row in range(height):
            tile[row, row] = 0
            for lane in range(row):
                tile[row, lane] = tile[lane, row]
    for row in range(height):
        target = distances[top + row, left:]
        for lane in range(width):
            target[lane] = tile[row, lane] = max(tile[row, lane], 0.0)
    for lane in range(width):
        target = distances[left + lane, top:]
        for row in range(height):
            target[row] = tile[row, lane]


@kernel
def span_log_determinants(totals: np.ndarray, count: np.ndarray, p: int) -> np.ndarray:
    """At [j, i] for i < j: log|(totals[j] - totals[i] + totals[-1]) / (count[j] - count[i])|.

    The last row of `totals` is not a running total, but a prior that every span shares.
    """
    others, counts, work, scratch = _workspace(p)
    n = len(count)
    result = np.zeros((n, n + LANES - n % LANES))
    for start in range(0, n - 1, LANES):
        _gather(totals[:n], count, p, start, others, counts)
        for entry in range(totals.shape[1]):
            store(others, entry, totals[n, entry] - load(others, entry))
        store(counts, 0, 0 - load(counts, 0))
        for j in range(start + 1, n):
            _factorise(totals[j], count[j], others, counts, p, NO_MEAN, work, scratch)
            store(result, (j * result.shape[1] + start) // LANES, log(load(scratch, 0)))
    return result


@kernel
def log_determinants(packed: np.ndarray, count: np.ndarray, p: int) -> np.ndarray:
    others, counts, work, scratch = _workspace(p)
    nothing = np.zeros(packed.shape[1])
    result = np.empty(len(packed))
    for start in range(0, len(packed), LANES):
        _gather(packed, count, p, start, others, counts)
        _factorise(nothing, 0.0, others, counts, p, NO_MEAN, work, scratch)
        for j in range(start, min(start + LANES, len(packed))):
            result[j] = np.log(scratch[0, j - start])
    return result


@kernel
def _workspace(p: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    entries = (p + 1) * (p + 2) // 2
    return _rows(entries), _rows(np.int64(1)), _rows(entries), _rows(3 * p + 4)


@kernel
def _rows(count: Any) -> np.ndarray:
    return zero_rows(count, LANES, np.float64)


@kernel
def _gather(
    packed: np.ndarray,
    count: np.ndarray,
    p: int,
    start: int,
    others: np.ndarray,
    counts: np.ndarray,
) -> None:
    """One segment a lane, with its mean negated so that pooling is a plain sum."""
    for lane in range(LANES):
        j = min(start + lane, len(packed) - 1)
        counts[0, lane] = count[j]
        for entry in range(packed.shape[1]):
            others[entry, lane] = packed[j, entry] * (1 if entry < p * (p + 1) // 2 else -1)


@kernel
def _factorise(
    one: np.ndarray,
    count: float,
    others: np.ndarray,
    counts: np.ndarray,
    p: int,
    with_mean: bool,
    work: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Leave |W| in scratch[0] and -m' A^-1 m in scratch[1].

    `work` holds L D. Two columns are made at a time, two rows at a time, so that each number
    loaded serves twice. Where a second one is lacking, the first stands in for it.
    """
    inverse_d, l_first, l_second = 2, p + 4, 2 * p + 4  # rows of scratch
    inverse_n = 1 / (load(counts, 0) + count)
    det_w = inverse_n * 0 + 1
    last = p if with_mean else p - 1
    for j in range(0, last + 1, 2):
        j2 = min(j + 1, last)
        row_j, row_j2 = j * (j + 1) >> 1, j2 * (j2 + 1) >> 1
        first, between = _sum(one, others, row_j + j), _sum(one, others, row_j2 + j)
        second = _sum(one, others, row_j2 + j2)
        for k in range(j):
            u, v = load(work, row_j + k), load(work, row_j2 + k)
            l1, l2 = u * load(scratch, inverse_d + k), v * load(scratch, inverse_d + k)
            store(scratch, l_first + k, l1)
            store(scratch, l_second + k, l2)
            first, between, second = first - u * l1, between - v * l1, second - v * l2
        if j == p:
            store(scratch, 1, first)
            break
        inverse = 1 / first
        link = between * inverse
        second = second - between * link
        det_w = det_w * (first * inverse_n)
        if j + 1 < p:
            det_w = det_w * (second * inverse_n)
        store(scratch, 1, second)
        store(scratch, inverse_d + j, inverse)
        store(scratch, inverse_d + j + 1, 1 / second)
        for i in range(j + 2, last + 1, 2):
            row_a = i * (i + 1) >> 1
            row_b = row_a + i + 1 if i < last else row_a
            a1, a2 = _sum(one, others, row_a + j), _sum(one, others, row_a + j + 1)
            b1, b2 = _sum(one, others, row_b + j), _sum(one, others, row_b + j + 1)
            for k in range(j):
                u, v = load(work, row_a + k), load(work, row_b + k)
                l1, l2 = load(scratch, l_first + k), load(scratch, l_second + k)
                a1, a2, b1, b2 = a1 - u * l1, a2 - u * l2, b1 - v * l1, b2 - v * l2
            store(work, row_a + j, a1)
            store(work, row_a + j + 1, a2 - a1 * link)
            store(work, row_b + j, b1)
            store(work, row_b + j + 1, b2 - b1 * link)
    store(scratch, 0, det_w)


@kernel
def _sum(one: np.ndarray, others: np.ndarray, entry: int) -> Any:
    return load(others, entry) + one[np.uint64(entry)]
