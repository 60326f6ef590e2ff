"""Fixed-width float64 vectors for numba.

The kernels state every fused multiply-add themselves instead of leaving it to ``fastmath``.
That keeps accumulators in registers, and makes round-off the same in every batch.
LLVM maps a vector onto whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from qrc_core.checks import Floats

Vector = Any  # exists only inside compiled code
_INT, _PIECE = ir.IntType(32), ir.VectorType(ir.DoubleType(), 4)

# Without reference counting, passing arrays around is free; such kernels cannot allocate.
kernel = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
inlined = njit(cache=True, nogil=True, error_model="numpy", _nrt=False, forceinline=True)


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape))
    padded = np.zeros(size + 8)
    start = -padded.ctypes.data % 64 // 8
    return padded[start : start + size].reshape(shape)


class VectorType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"float64x{width}")


def _llvm(vector: VectorType) -> ir.ArrayType:
    """An array of pieces, since LLVM splits a vector of 12 into scalars."""
    return ir.ArrayType(_PIECE, vector.width // _PIECE.count)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, _llvm(vector))


def _addresses(context: Any, builder: Any, signature: Any, args: Any, width: int) -> list[Any]:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    first = builder.bitcast(builder.gep(data, [args[1]]), _PIECE.as_pointer())
    return [builder.gep(first, [_INT(i)]) for i in range(width // _PIECE.count)]


def _piecewise(builder: Any, emit: Callable[..., Any], vectors: Any) -> Any:
    pieces = zip(*(cgutils.unpack_tuple(builder, vector) for vector in vectors), strict=True)
    return cgutils.pack_array(builder, [emit(*operands) for operands in pieces])


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, offset: Any, width: Any) -> Any:
    """``width`` values from a contiguous array, counting ``offset`` as if the array were flat."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _addresses(context, builder, signature, args, width.literal_value)
        return cgutils.pack_array(builder, [builder.load(at, align=8) for at in addresses])

    return VectorType(width.literal_value)(array, types.intp, width), generate


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for i, at in enumerate(_addresses(context, builder, signature, args, vector.width)):
            builder.store(builder.extract_value(args[2], i), at, align=8)

    return types.void(array, types.intp, vector), generate


@intrinsic(prefer_literal=True)
def splat(typing: Any, value: Any, width: Any) -> Any:
    """``width`` copies of one value."""
    vector = VectorType(width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        empty = ir.Constant(_PIECE, ir.Undefined)
        first = builder.insert_element(empty, args[0], _INT(0))
        zeros = ir.Constant(ir.VectorType(_INT, _PIECE.count), None)
        piece = builder.shuffle_vector(first, empty, zeros)
        return cgutils.pack_array(builder, [piece] * _llvm(vector).count)

    return vector(types.float64, width), generate


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, fused where the processor can."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_PIECE, [_PIECE] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.v4f64")
        return _piecewise(builder, lambda *operands: builder.call(function, operands), args)

    return a(a, b, c), generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _piecewise(builder, getattr(builder, instruction), args)

        return a(a, b), generate

    @overload(operation, jit_options={"forceinline": True})
    def on_vectors(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        # numba wants these parameters spelled exactly as the lambda's
        return (lambda a, b: apply(a, b)) if isinstance(a, VectorType) and a == b else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
