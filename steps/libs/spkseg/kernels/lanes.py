"""A numba type that holds LANES numbers, so that one kernel works on LANES problems at once.

Small matrices and short FFTs have loops too short for the compiler to vectorise. Across problems
they vectorise perfectly. The type maps to an LLVM vector, which suits any processor.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from spkseg.kernels.jit import is_jit_disabled, kernel, without_collecting

with without_collecting():
    from llvmlite import binding, ir
    from numba import extending, types
    from numba.extending import models, overload, register_model

LANES = 16
# Two registers of float64. More would push the GLR kernel out of the cache.
DOUBLE_LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
CACHE_LINE = 64


def intrinsic_for(in_numpy: Callable[..., Any]) -> Callable[[Any], Any]:
    """Decorator: LLVM code that does what `in_numpy` does. NUMBA_DISABLE_JIT runs the latter."""
    return lambda in_llvm: in_numpy if is_jit_disabled() else extending.intrinsic(in_llvm)


class Lanes(types.Type):
    def __init__(self, dtype: Any, width: int = LANES) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


@kernel
def zero_rows(count: int, width: int, dtype: Any) -> np.ndarray:
    """Rows that start on cache lines. numba's own arrays may not, which doubles each access."""
    spare = np.zeros(count * width + CACHE_LINE, dtype)
    skip = -np.int64(spare.ctypes.data) % CACHE_LINE // spare.itemsize
    return spare[skip : skip + count * width].reshape(count, width)


def _row_pointer(context: Any, builder: Any, signature: Any, args: Any, kind: Lanes) -> Any:
    array_type, index_type = signature.args[:2]
    data = context.make_array(array_type)(context, builder, args[0]).data
    index = context.cast(builder, args[1], index_type, types.intp)
    start = builder.gep(data, [builder.mul(index, index.type(kind.width))])
    return builder.bitcast(start, context.get_value_type(kind).as_pointer())


def _loader(width: int) -> Any:
    def load(_: Any, rows: Any, index: Any) -> Any:
        """Row `index` of a C-contiguous array whose rows are `width` long."""
        kind = Lanes(rows.dtype, width)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_row_pointer(context, builder, signature, args, kind), align=4)

        return kind(rows, index), generate

    return intrinsic_for(lambda rows, index: rows.reshape(-1, width)[index].copy())(load)


load, load_doubles = _loader(LANES), _loader(DOUBLE_LANES)


def _store(rows: np.ndarray, index: int, value: np.ndarray) -> None:
    rows.reshape(-1, len(value))[index] = value


@intrinsic_for(_store)
def store(_: Any, rows: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row_pointer(context, builder, signature, args, value), align=4)

    return types.void(rows, index, value), generate


def _transpose_into(rows: Any, index: int, values: Any, first: int, stride: int) -> None:
    rows[index : index + LANES] = values[
        first + np.arange(LANES)[:, None] + stride * np.arange(LANES)
    ]


@intrinsic_for(_transpose_into)
def transpose_into(_: Any, rows: Any, index: Any, values: Any, first: Any, stride: Any) -> Any:
    """Fill LANES rows from `index` on, so that lane k holds values[first + k stride :]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind, words = Lanes(rows.dtype), ir.VectorType(ir.IntType(32), LANES)
        source = context.make_array(values)(context, builder, args[2]).data
        pointer = context.get_value_type(kind).as_pointer()
        starts = (builder.add(args[3], builder.mul(args[4], args[4].type(k))) for k in range(LANES))
        vectors = [
            builder.load(builder.bitcast(builder.gep(source, [at]), pointer), align=4)
            for at in starts
        ]
        # A perfect shuffle, repeated log2(LANES) times, is a transposition.
        half = LANES // 2
        masks = [words([base + k // 2 + k % 2 * LANES for k in range(LANES)]) for base in (0, half)]
        for _ in range(half.bit_length()):
            pairs = zip(vectors[:half], vectors[half:], strict=True)
            vectors = [builder.shuffle_vector(a, b, mask) for a, b in pairs for mask in masks]
        target = _row_pointer(context, builder, signature, args, kind)
        for row, vector in enumerate(vectors):
            builder.store(vector, builder.gep(target, [args[1].type(row)]), align=4)

    return types.void(rows, types.intp, values, types.intp, types.intp), generate


def _frexp(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    exponent = np.frexp(x * math.sqrt(0.5))[1]
    return np.ldexp(x, -exponent), exponent


@intrinsic_for(_frexp)
def _split(_: Any, x: Any) -> Any:
    """Positive float64 lanes as (m, e), with x = m 2^e and m between sqrt(1/2) and sqrt(2)."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), x.width)
        bits = builder.bitcast(args[0], words)
        threshold = words(int(np.float64(math.sqrt(0.5)).view(np.int64)))
        exponent = builder.ashr(builder.sub(bits, threshold), words(52))
        mantissa = builder.bitcast(
            builder.sub(bits, builder.shl(exponent, words(52))), args[0].type
        )
        narrow = builder.trunc(exponent, ir.VectorType(ir.IntType(32), x.width))
        parts = [mantissa, builder.sitofp(narrow, args[0].type)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(x, 2)(x), generate


@kernel
def log(x: Any) -> Any:
    """The natural logarithm to rounding error, as log m = 2 artanh((m - 1) / (m + 1))."""
    mantissa, exponent = _split(x)
    s = (mantissa - 1) / (mantissa + 1)
    s2 = s * s
    series = s2 * (1 / 19) + 1 / 17
    for odd in (15, 13, 11, 9, 7, 5, 3, 1):
        series = series * s2 + 1 / odd
    return exponent * math.log(2) + 2 * s * series


def _define(operation: Any, instruction: str) -> None:
    """Arithmetic lane by lane. A plain number counts for every lane."""

    @intrinsic_for(operation)
    def apply(_: Any, left: Any, right: Any) -> Any:
        kind = left if isinstance(left, Lanes) else right

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vectors = []
            for value, value_type in zip(args, signature.args, strict=True):
                if not isinstance(value_type, Lanes):
                    number = context.cast(builder, value, value_type, kind.dtype)
                    empty = context.get_value_type(kind)(ir.Undefined)
                    first = builder.insert_element(empty, number, ir.IntType(32)(0))
                    all_first = ir.VectorType(ir.IntType(32), kind.width)(None)
                    value = builder.shuffle_vector(first, empty, all_first)
                vectors.append(value)
            return getattr(builder, instruction)(*vectors, flags=["contract"])

        return kind(left, right), generate

    @overload(operation, strict=False)
    def implement(left: Any, right: Any) -> Any:
        if isinstance(left, Lanes) or isinstance(right, Lanes):
            return lambda left, right: apply(left, right)
        return None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
