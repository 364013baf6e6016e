"""A numba type for one row of doubles or singles, held in SIMD registers.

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
from numpy.typing import DTypeLike

LANE = 8
INDEX = ir.IntType(32)
WORD = ir.IntType(64)
PACKS = {types.float64: ir.VectorType(ir.DoubleType(), LANE), types.float32: ir.VectorType(ir.FloatType(), LANE)}
CACHE_LINE_BYTES = 64
REGISTER_BITS = 14 * 256  # AVX2 has 16 such registers, and a factor needs some of that
SUMS_UNDER_WAY = 3  # so that an addition need not wait for the last
# By a pack's mask: the places of its set bits, and then anything.
PLACES_BY_MASK = np.argsort(~np.arange(2**LANE)[:, None] >> np.arange(LANE) & 1, kind="stable").astype(np.uint32)


class Vector(types.Type):
    """A row of `count` packs, each of LANE numbers."""

    def __init__(self, count: int, number: types.Float) -> None:
        self.count = count
        self.number = number
        super().__init__(f"Vector{LANE * count}_{number}")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        # An array of packs: LLVM takes a single vector of an odd length apart, one double at a time.
        super().__init__(manager, vector, ir.ArrayType(PACKS[vector.number], vector.count))


def aligned_rows(rows: int, width: int, dtype: DTypeLike = np.float64) -> np.ndarray:
    """Zeros that start on a cache line, so that no load straddles two."""
    flat = np.zeros(rows * width + CACHE_LINE_BYTES, dtype)
    skipped = -flat.ctypes.data % CACHE_LINE_BYTES // flat.itemsize
    return flat[skipped : skipped + rows * width].reshape(rows, width)


def _pack_addresses(context: Any, builder: Any, kind: Any, array: Any, row: Any, count: int) -> list[Any]:
    data = builder.bitcast(context.make_array(kind)(context, builder, array).data, PACKS[kind.dtype].as_pointer())
    first = builder.gep(data, [builder.mul(row, WORD(count))])
    return [builder.gep(first, [WORD(pack)]) for pack in range(count)]


def _pick(builder: Any, pack: Any, positions: Any) -> Any:
    return builder.shuffle_vector(pack, pack, ir.Constant(ir.VectorType(INDEX, len(positions)), list(positions)))


def _packs(builder: Any, value: Any, count: int) -> list[Any]:
    """Those of a vector, or a float spread over as many."""
    if isinstance(value.type, ir.ArrayType):
        return [builder.extract_value(value, pack) for pack in range(count)]
    empty = ir.VectorType(value.type, LANE)(None)
    return [_pick(builder, builder.insert_element(empty, value, INDEX(0)), [0] * LANE)] * count


@intrinsic
def load(_: Any, lanes: Any, array: Any, row: Any) -> Any:
    """array[row], as a vector. The array must be C-contiguous, with rows of the vector's length."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        _, array_value, row_value = args
        addresses = _pack_addresses(context, builder, array, array_value, row_value, lanes.count)
        return cgutils.pack_array(builder, [builder.load(address, align=1) for address in addresses])

    return Vector(lanes.count, array.dtype)(lanes, array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    """array[row] = vector, in an array that `load` could read."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        array_value, row_value, vector_value = args
        addresses = _pack_addresses(context, builder, array, array_value, row_value, vector.count)
        for pack, address in zip(_packs(builder, vector_value, vector.count), addresses, strict=True):
            builder.store(pack, address, align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic
def prefetch(_: Any, lanes: Any, array: Any, row: Any) -> Any:
    """Start to bring array[row] into the cache. The row need not exist."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        _, array_value, row_value = args
        kind = ir.FunctionType(ir.VoidType(), [PACKS[array.dtype].as_pointer(), INDEX, INDEX, INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, to_keep, as_data = INDEX(0), INDEX(3), INDEX(1)
        for address in _pack_addresses(context, builder, array, array_value, row_value, lanes.count):
            builder.call(function, [address, to_read, to_keep, as_data])

    return types.void(lanes, array, types.intp), emit


def _pack_by_pack(builder: Any, combine: Callable[..., Any], values: Any, count: int) -> list[Any]:
    operands = [_packs(builder, value, count) for value in values]
    return [combine(builder, *packs) for packs in zip(*operands, strict=True)]


def _elementwise(combine: Callable[..., Any]) -> Any:
    """Of a vector, and a vector or a float."""

    @intrinsic
    def apply(_: Any, vector: Any, other: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            return cgutils.pack_array(builder, _pack_by_pack(builder, combine, args, vector.count))

        return vector(vector, other if isinstance(other, Vector) else vector.number), emit

    return apply


def _reduced(builder: Any, combine: Callable[..., Any], packs: list[Any]) -> Any:
    """In a fixed order, so that the result does not depend on the CPU's register width."""
    while len(packs) > 1:
        packs = [*packs[2:], combine(builder, *packs[:2])]
    (value,) = packs
    for half in (4, 2, 1):
        value = combine(builder, *(_pick(builder, value, range(at, at + half)) for at in (0, half)))
    return builder.extract_element(value, INDEX(0))


def _reduction(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(_: Any, vector: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            (vector_value,) = args
            return _reduced(builder, combine, _packs(builder, vector_value, vector.count))

        return vector.number(vector), emit

    return apply


_add = _elementwise(lambda builder, a, b: builder.fadd(a, b))
_multiply = _elementwise(lambda builder, a, b: builder.fmul(a, b))
# A vector with 0 in place of each element that is not below a limit.
only_below = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, a.type(None)))
# A vector with a limit in place of each element below it.
at_least = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
total = _reduction(lambda builder, a, b: builder.fadd(a, b))
largest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@overload(operator.add, strict=False)
def _plus(a: Any, b: Any) -> Any:
    return (lambda a, b: _add(a, b)) if isinstance(a, Vector) else None


@overload(operator.mul, strict=False)
def _times(a: Any, b: Any) -> Any:
    return (lambda a, b: _multiply(a, b)) if isinstance(a, Vector) else None


def _fused(builder: Any, base: Any, pack: Any, factor: Any) -> Any:
    kind = ir.FunctionType(pack.type, [pack.type] * 3)
    name = f"llvm.fmuladd.v{LANE}{pack.type.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, [pack, factor, base])


@intrinsic
def add_scaled(_: Any, base: Any, vector: Any, factor: Any) -> Any:
    """base + vector x factor, fused."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return cgutils.pack_array(builder, _pack_by_pack(builder, _fused, args, base.count))

    return base(base, vector, base.number), emit


@intrinsic
def dot(_: Any, vector: Any, other: Any) -> Any:
    """The sum of two vectors' products."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        pairs = list(zip(*(_packs(builder, value, vector.count) for value in args), strict=True))
        sums = [builder.fmul(*pair) for pair in pairs[:SUMS_UNDER_WAY]]
        for pair in pairs[SUMS_UNDER_WAY:]:
            sums = [*sums[1:], _fused(builder, sums[0], *pair)]
        return _reduced(builder, lambda builder, a, b: builder.fadd(a, b), sums)

    return vector.number(vector, other), emit


def _element(context: Any, builder: Any, kind: Any, array: Any, place: Any) -> Any:
    """The address of an element of a C-contiguous array."""
    return builder.gep(context.make_array(kind)(context, builder, array).data, [place])


def _fold_rows(context: Any, builder: Any, signature: Any, args: Any, combine: Callable[..., Any]) -> Any:
    """Combine a vector with some rows of a table in turn. The arguments begin: vector, table, row numbers, how many.

    A whole vector may not fit in the registers, so the rows are gone through once for each part that does.
    """
    vector, table, listed, *_ = signature.args
    vector_value, table_value, listed_value, count, *_ = args
    results = []
    packs_in_registers = REGISTER_BITS // (LANE * vector.number.bitwidth)
    for first in range(0, vector.count, packs_in_registers):
        part = slice(first, first + packs_in_registers)
        running = [
            cgutils.alloca_once_value(builder, pack) for pack in _packs(builder, vector_value, vector.count)[part]
        ]
        with cgutils.for_range(builder, count) as loop:
            row = builder.zext(builder.load(_element(context, builder, listed, listed_value, loop.index)), WORD)
            addresses = _pack_addresses(context, builder, table, table_value, row, vector.count)
            for result, address in zip(running, addresses[part], strict=True):
                builder.store(combine(builder.load(result), builder.load(address, align=1), row), result)
        results += [builder.load(result) for result in running]
    return cgutils.pack_array(builder, results)


def _row_by_row(combine: Callable[..., Any]) -> Any:
    """Of a vector and table[row], for each row of listed[:count]."""

    @intrinsic
    def apply(_: Any, vector: Any, table: Any, listed: Any, count: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _fold_rows(
                context, builder, signature, args, lambda running, pack, _: combine(builder, running, pack)
            )

        return vector(vector, table, listed, types.intp), emit

    return apply


add_rows = _row_by_row(lambda builder, a, b: builder.fadd(a, b))
multiply_rows = _row_by_row(lambda builder, a, b: builder.fmul(a, b))


@intrinsic
def add_scaled_rows(_: Any, vector: Any, table: Any, listed: Any, count: Any, factors: Any) -> Any:
    """The vector plus table[row] x factors[row], for each row of listed[:count]."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def add(running: Any, pack: Any, row: Any) -> Any:
            factor = builder.load(_element(context, builder, factors, args[-1], row))
            factor = context.cast(builder, factor, factors.dtype, vector.number)
            return _fused(builder, running, pack, *_packs(builder, factor, 1))

        return _fold_rows(context, builder, signature, args, add)

    return vector(vector, table, listed, types.intp, factors), emit


def _is_at_least(builder: Any, pack: Any, limit: Any) -> Any:
    return builder.fcmp_ordered(">=", pack, limit)


@intrinsic
def list_at_least(_: Any, listed: Any, vector: Any, limit: Any) -> Any:
    """Begin `listed` with the places of the elements that are at least `limit`. Returns how many there are.

    `listed` holds 32-bit numbers, and is as long as the vector. No branch is taken, since none could be predicted.
    """
    places_type = ir.VectorType(INDEX, LANE)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        listed_value, *compared = args
        table_type = types.Array(types.uint32, 2, "C")
        table = context.make_constant_array(builder, table_type, PLACES_BY_MASK)
        masks = _pack_by_pack(builder, _is_at_least, compared, vector.count)
        count = WORD(0)
        for pack, mask in enumerate(masks):
            bits = builder.zext(builder.bitcast(mask, ir.IntType(LANE)), WORD)
            source = _element(context, builder, table_type, table, builder.mul(bits, WORD(LANE)))
            places = builder.load(builder.bitcast(source, places_type.as_pointer()), align=1)
            target = builder.bitcast(_element(context, builder, listed, listed_value, count), places_type.as_pointer())
            builder.store(builder.add(places, places_type([LANE * pack] * LANE)), target, align=1)
            count = builder.add(count, builder.ctpop(bits))
        return count

    return types.intp(listed, vector, vector.number), emit


def _of_bits(measure: Callable[..., Any]) -> Any:
    """Of a vector and a limit, from a number with a bit for each element that is at least the limit."""

    @intrinsic
    def apply(_: Any, vector: Any, limit: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            kind = ir.IntType(max(LANE * vector.count, WORD.width))
            bits = kind(0)
            for place, mask in enumerate(_pack_by_pack(builder, _is_at_least, args, vector.count)):
                pack_bits = builder.zext(builder.bitcast(mask, ir.IntType(LANE)), kind)
                bits = builder.or_(bits, builder.shl(pack_bits, kind(LANE * place)))
            return builder.trunc(measure(builder, bits), WORD)

        return types.intp(vector, vector.number), emit

    return apply


# How many elements are at least the limit, and the place of the first.
count_at_least = _of_bits(lambda builder, bits: builder.ctpop(bits))
first_at_least = _of_bits(lambda builder, bits: builder.cttz(bits, ir.IntType(1)(0)))


def _conversion(instruction: str, number: types.Float) -> Any:
    """Of a vector, to one of another kind of number."""

    @intrinsic
    def apply(_: Any, vector: Any) -> Any:
        def convert(builder: Any, pack: Any) -> Any:
            return getattr(builder, instruction)(pack, PACKS[number])

        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            return cgutils.pack_array(builder, _pack_by_pack(builder, convert, args, vector.count))

        return Vector(vector.count, number)(vector), emit

    return apply


as_doubles = _conversion("fpext", types.float64)
as_singles = _conversion("fptrunc", types.float32)


@intrinsic
def rough_log2(_: Any, vector: Any) -> Any:
    """Singles up to 0.087 below each double's logarithm, read from its bits. Below 2^-1022 it gives about -1023."""
    singles = PACKS[types.float32]
    mantissa_bits, bias, dropped_bits = 52, 1023, 32

    def logarithm(builder: Any, pack: Any) -> Any:
        halves = builder.bitcast(pack, ir.VectorType(INDEX, 2 * LANE))
        scaled = builder.sitofp(_pick(builder, halves, range(1, 2 * LANE, 2)), singles)
        return _fused(
            builder, singles([-float(bias)] * LANE), scaled, singles([2.0 ** (dropped_bits - mantissa_bits)] * LANE)
        )

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return cgutils.pack_array(builder, _pack_by_pack(builder, logarithm, args, vector.count))

    return Vector(vector.count, types.float32)(vector), emit
