"""Numba functions that look at many bytes of a text at once. None checks bounds: pad the text with WINDOW bytes."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WINDOW = 64  # bytes
WORD = ir.IntType(64)
BYTES = ir.VectorType(ir.IntType(8), WINDOW)


def _load(context: Any, builder: Any, kind: Any, args: Any, wanted: Any) -> Any:
    text, at = args
    address = builder.gep(context.make_array(kind)(context, builder, text).data, [at])
    return builder.load(builder.bitcast(address, wanted.as_pointer()), align=1)


def _comparison(operator: str, character: str) -> Any:
    @intrinsic
    def apply(_: Any, text: Any, at: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            window = _load(context, builder, text, args, BYTES)
            return builder.bitcast(builder.icmp_unsigned(operator, window, BYTES([ord(character)] * WINDOW)), WORD)

        return types.int64(text, types.intp), emit

    return apply


# Of a text and a place in it: a bit for each of the next WINDOW bytes, the lowest for the first.
newline_bits = _comparison("==", "\n")
visible_bits = _comparison(">", " ")


@intrinsic
def eight_bytes(_: Any, text: Any, at: Any) -> Any:
    """text[at : at + 8] as one number, with the first byte lowest."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _load(context, builder, text, args, WORD)

    return types.int64(text, types.intp), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, or 64 if none is."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        zero_is_undefined = ir.IntType(1)(0)
        return builder.cttz(*args, zero_is_undefined)

    return types.int64(types.int64), emit
