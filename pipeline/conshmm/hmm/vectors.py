"""A numba type for one row of doubles, held in SIMD registers.

Loops over an array of unknown length keep their sums in memory. With the length in the type, LLVM keeps a whole
row in registers, on any CPU. `lanes` is a tuple whose length, times eight, is that row length.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANE = 8
INDEX = ir.IntType(32)
WORD = ir.IntType(64)
PACK = ir.VectorType(ir.DoubleType(), LANE)
DOUBLE_BYTES = 8


class Vector(types.Type):
    """A row of `count` packs, each of LANE doubles."""

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Vector{LANE * count}")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        # An array of packs: LLVM takes a single vector of an odd length apart, one double at a time.
        super().__init__(manager, vector, ir.ArrayType(PACK, vector.count))


def aligned_rows(rows: int, width: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no load straddles two."""
    flat = np.zeros(rows * width + LANE)
    skipped = -flat.ctypes.data % (DOUBLE_BYTES * LANE) // DOUBLE_BYTES
    return flat[skipped : skipped + rows * width].reshape(rows, width)


def _pack_addresses(context: Any, builder: Any, kind: Any, array: Any, row: Any, count: int) -> list[Any]:
    data = builder.bitcast(context.make_array(kind)(context, builder, array).data, PACK.as_pointer())
    first = builder.gep(data, [builder.mul(row, WORD(count))])
    return [builder.gep(first, [WORD(pack)]) for pack in range(count)]


def _pick(builder: Any, pack: Any, positions: Any) -> Any:
    return builder.shuffle_vector(pack, pack, ir.Constant(ir.VectorType(INDEX, len(positions)), list(positions)))


def _packs(builder: Any, value: Any, count: int) -> list[Any]:
    """Those of a vector, or a float spread over as many."""
    if isinstance(value.type, ir.ArrayType):
        return [builder.extract_value(value, pack) for pack in range(count)]
    return [_pick(builder, builder.insert_element(PACK(None), value, INDEX(0)), [0] * LANE)] * count


@intrinsic
def load(_: Any, lanes: Any, array: Any, row: Any) -> Any:
    """array[row], as a vector. The array must be C-contiguous, with rows of the vector's length."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        _, array_value, row_value = args
        addresses = _pack_addresses(context, builder, array, array_value, row_value, lanes.count)
        return cgutils.pack_array(builder, [builder.load(address, align=DOUBLE_BYTES) for address in addresses])

    return Vector(lanes.count)(lanes, array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    """array[row] = vector, in an array that `load` could read."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        array_value, row_value, vector_value = args
        addresses = _pack_addresses(context, builder, array, array_value, row_value, vector.count)
        for pack, address in zip(_packs(builder, vector_value, vector.count), addresses, strict=True):
            builder.store(pack, address, align=DOUBLE_BYTES)

    return types.void(array, types.intp, vector), emit


def _pack_by_pack(builder: Any, combine: Callable[..., Any], values: Any, count: int) -> list[Any]:
    operands = [_packs(builder, value, count) for value in values]
    return [combine(builder, *packs) for packs in zip(*operands, strict=True)]


def _elementwise(combine: Callable[..., Any]) -> Any:
    """Of a vector, and a vector or a float."""

    @intrinsic
    def apply(_: Any, vector: Any, other: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            return cgutils.pack_array(builder, _pack_by_pack(builder, combine, args, vector.count))

        return vector(vector, other), emit

    return apply


def _reduction(combine: Callable[..., Any]) -> Any:
    """In a fixed order, so that the result does not depend on the CPU's register width."""

    @intrinsic
    def apply(_: Any, vector: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            (vector_value,) = args
            packs = _packs(builder, vector_value, vector.count)
            while len(packs) > 1:
                packs = [*packs[2:], combine(builder, *packs[:2])]
            (value,) = packs
            for half in (4, 2, 1):
                value = combine(builder, *(_pick(builder, value, range(at, at + half)) for at in (0, half)))
            return builder.extract_element(value, INDEX(0))

        return types.float64(vector), emit

    return apply


_add = _elementwise(lambda builder, a, b: builder.fadd(a, b))
_multiply = _elementwise(lambda builder, a, b: builder.fmul(a, b))
# A vector with 0 in place of each element that is not below a limit.
only_below = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, a.type(None)))
total = _reduction(lambda builder, a, b: builder.fadd(a, b))
largest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@overload(operator.add, strict=False)
def _plus(a: Any, b: Any) -> Any:
    return (lambda a, b: _add(a, b)) if isinstance(a, Vector) else None


@overload(operator.mul, strict=False)
def _times(a: Any, b: Any) -> Any:
    return (lambda a, b: _multiply(a, b)) if isinstance(a, Vector) else None


@intrinsic
def add_scaled(_: Any, base: Any, vector: Any, factor: Any) -> Any:
    """base + vector x factor, fused."""

    def fused(builder: Any, base: Any, pack: Any, factor: Any) -> Any:
        kind = ir.FunctionType(PACK, [PACK] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANE}f64")
        return builder.call(function, [pack, factor, base])

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return cgutils.pack_array(builder, _pack_by_pack(builder, fused, args, base.count))

    return base(base, vector, types.float64), emit


@intrinsic
def mark_at_least(_: Any, words: Any, vector: Any, limit: Any) -> Any:
    """Set a bit in the array of 64-bit `words` for each element that is at least `limit`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        words_value, *compared = args
        data = context.make_array(words)(context, builder, words_value).data
        masks = _pack_by_pack(builder, lambda builder, a, b: builder.fcmp_ordered(">=", a, b), compared, vector.count)
        for word, first in enumerate(range(0, vector.count, 64 // LANE)):
            bits = WORD(0)
            for at, mask in enumerate(masks[first : first + 64 // LANE]):
                byte = builder.zext(builder.bitcast(mask, ir.IntType(LANE)), WORD)
                bits = builder.or_(bits, builder.shl(byte, WORD(LANE * at)))
            builder.store(bits, builder.gep(data, [INDEX(word)]))

    return types.void(words, vector, limit), emit


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The place of the lowest bit that is set. The word must not be 0."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        (word_value,) = args
        zero_is_undefined = ir.IntType(1)(1)
        return builder.cttz(word_value, zero_is_undefined)

    return types.int64(types.int64), emit
