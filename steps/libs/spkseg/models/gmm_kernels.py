"""The inner loops of `gmm` and `gmm_scoring`.

Few of a mixture's components matter to any one frame. They are found with vector comparisons,
without a branch for each component.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from spkseg.kernels.jit import kernel
from spkseg.kernels.lanes import LANES, intrinsic_for, load, store

# To bound a frame's N-th best value, its components are dealt into this many groups.
GROUPS = 64


def _append_in_numpy(row: Any, first: int, floor: float, kept: Any, count: int) -> int:
    found = first + np.flatnonzero(row[first : first + LANES] >= floor)
    kept[count : count + len(found)] = found
    return count + len(found)


@intrinsic_for(_append_in_numpy)
def _append_reaching(_: Any, row: Any, first: Any, floor: Any, kept: Any, count: Any) -> Any:
    """Of LANES values from row[first], put the indices that reach `floor` at kept[count].

    Returns the new count.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words, floats = (ir.VectorType(kind, LANES) for kind in (ir.IntType(32), ir.FloatType()))

        def address(array: int, index: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, args[array]).data
            return builder.gep(data, [args[index]])

        def repeated(vector: Any, value: Any) -> Any:
            one = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
            return builder.shuffle_vector(one, one, words(None))

        values = builder.load(builder.bitcast(address(0, 1), floats.as_pointer()), align=4)
        mask = builder.fcmp_ordered(">=", values, repeated(floats, args[2]))
        start = repeated(words, builder.trunc(args[1], ir.IntType(32)))
        operands = [builder.add(start, words(list(range(LANES)))), address(3, 4), mask]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        name = f"llvm.masked.compressstore.v{LANES}i32"
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)
        added = builder.ctpop(builder.bitcast(mask, ir.IntType(LANES)))
        return builder.add(args[4], builder.zext(added, args[4].type))

    return types.intp(row, types.intp, types.float32, kept, types.intp), generate


@kernel
def _reaching(row: np.ndarray, floor: np.float32, kept: np.ndarray) -> int:
    """Fill `kept` with the indices of the values that reach `floor`; return how many."""
    count, whole = 0, len(row) // LANES * LANES
    for first in range(0, whole, LANES):
        count = _append_reaching(row, first, floor, kept, count)
    for index in range(whole, len(row)):
        kept[count] = index
        count += row[index] >= floor
    return count


@kernel
def _group_maxima(row: np.ndarray, maxima: np.ndarray) -> None:
    for group in range(len(maxima)):
        maxima[group] = row[group]
    for first in range(len(maxima), len(row), len(maxima)):
        part = row[first : first + len(maxima)]
        for group in range(len(part)):
            maxima[group] = part[group] if part[group] > maxima[group] else maxima[group]


@kernel
def _exp(x: Any) -> Any:
    """exp(x) to 6 digits for |x| < 60, and clamped beyond, in a form that vectorises."""
    f = np.float32
    x = x if x > f(-60) else f(-60)
    x = x if x < f(60) else f(60)
    whole = np.floor(x * f(1.442695041) + f(0.5))
    r = x - whole * f(0.693147181)
    series = f(1 / 6) + r * (f(1 / 24) + r * (f(1 / 120) + r * f(1 / 720)))
    power_of_two = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return (f(1) + r * (f(1) + r * (f(0.5) + r * series))) * power_of_two


@kernel
def accumulate_chunk(joint: np.ndarray, x: np.ndarray, beam: float, sums: np.ndarray) -> float:
    """Add posterior * x to the sums of each component in the beam; return the log likelihood.

    The rows of `x` and of `sums` are whole numbers of LANES long.
    """
    components = joint.shape[1]
    maxima = np.empty(min(GROUPS, components), np.float32)
    kept, shares = np.empty(components, np.uint32), np.empty(components, np.float32)
    width, stride = sums.shape[1] // LANES, x.shape[1] // LANES
    log_likelihood = 0.0
    for t in range(len(joint)):
        row = joint[t]
        _group_maxima(row, maxima)
        best = maxima[0]
        for value in maxima:
            best = value if value > best else best
        count = _reaching(row, np.float32(best - beam), kept)
        for i in range(count):
            shares[i] = row[kept[i]] - best
        total = np.float32(0)
        for i in range(count):
            shares[i] = _exp(shares[i])
            total += shares[i]
        log_likelihood += best + np.log(np.float64(total))
        for i in range(count):
            first, share = kept[i] * width, shares[i] / total
            for k in range(width):
                store(sums, first + k, load(sums, first + k) + share * load(x, t * stride + k))
    return log_likelihood


@kernel
def _insert(values: np.ndarray, indices: np.ndarray, value: float, index: int) -> None:
    """Put a value that beats the last of a descending list in its place."""
    place = len(values) - 1
    while place > 0 and values[place - 1] < value:
        values[place], indices[place] = values[place - 1], indices[place - 1]
        place -= 1
    values[place], indices[place] = value, index


@kernel
def select_chunk(joint: np.ndarray, components: np.ndarray, posteriors: np.ndarray) -> None:
    """Fill in each frame's N best components. None is below the N-th best group's maximum."""
    count = components.shape[1]
    maxima = np.empty(min(max(GROUPS, count), joint.shape[1]), np.float32)
    kept = np.empty(joint.shape[1], np.uint32)
    for t in range(len(joint)):
        row, values, chosen = joint[t], posteriors[t], components[t]
        _group_maxima(row, maxima)
        floor = np.float32(-np.inf)
        for value in maxima:
            no_lower = np.int32(0)
            for group in range(len(maxima)):
                no_lower = np.int32(no_lower + np.int32(maxima[group] >= value))
            floor = value if (no_lower >= count) & (value > floor) else floor
        values[:] = -np.inf
        for i in range(_reaching(row, floor, kept)):
            if row[kept[i]] > values[-1]:
                _insert(values, chosen, row[kept[i]], kept[i])
        best, total = values[0], np.float32(0)
        for n in range(len(values)):
            values[n] = _exp(values[n] - best)
            total += values[n]
        for n in range(len(values)):
            values[n] /= total


@kernel
def add_likelihood_ratios(
    frames: np.ndarray,
    components: np.ndarray,
    posteriors: np.ndarray,
    offsets: np.ndarray,
    models: np.ndarray,
    ratios: np.ndarray,
) -> None:
    """ratios[t, m] += sum_n posteriors[t, n] exp(offsets[models[m], c_tn] . [1, x_t, x_t^2]).

    Frames are visited by component, so that each component's offsets are fetched once.
    """
    count, width, dimension = len(models), offsets.shape[2], frames.shape[1]
    top = components.shape[1]
    flat = components.ravel()
    # Linked lists of the (frame, rank) pairs that chose each component.
    heads, following = np.full(offsets.shape[1], -1), np.empty(len(flat), np.int32)
    for pair in range(len(flat) - 1, -1, -1):
        following[pair], heads[flat[pair]] = heads[flat[pair]], pair
    padded, lanes = (width + 7) // 8 * 8, ratios.shape[1]
    table, x = np.zeros((padded, lanes), np.float32), np.zeros(2 * dimension + 8, np.float32)
    exponents = np.empty(lanes, np.float32)
    x[0] = 1
    for c in range(len(heads)):
        pair = heads[c]
        if pair >= 0:
            for m in range(count):
                row = offsets[models[m], c]
                for k in range(width):
                    table[k, m] = row[k]
        while pair >= 0:
            t = pair // top
            for d in range(dimension):
                x[1 + d], x[1 + dimension + d] = frames[t, d], frames[t, d] * frames[t, d]
            exponents[:] = 0
            for step in range(padded // 8):
                k = 8 * step
                a, b, e, f, g, h, i, j = x[k : k + 8]
                for m in range(lanes):
                    exponents[m] += (
                        a * table[k, m]
                        + b * table[k + 1, m]
                        + e * table[k + 2, m]
                        + f * table[k + 3, m]
                        + g * table[k + 4, m]
                        + h * table[k + 5, m]
                        + i * table[k + 6, m]
                        + j * table[k + 7, m]
                    )
            posterior = posteriors[t, pair % top]
            for m in range(lanes):
                ratios[t, m] += posterior * _exp(exponents[m])
            pair = following[pair]
