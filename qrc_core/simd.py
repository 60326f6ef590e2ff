"""Fixed-width float64 vectors for numba.

The kernels state every fused multiply-add themselves instead of leaving it to ``fastmath``.
That keeps accumulators in registers, and makes round-off the same in every batch.
LLVM maps a vector onto whatever registers the processor has.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from qrc_core.checks import Floats

Vector = Any  # exists only inside compiled code
_INT = ir.IntType(32)

CACHE_LINE = 8  # values
# Values in one register. numba keys its cache by the processor, unless it is told to ignore that.
_IS_NATIVE = config.CPU_NAME is None and config.CPU_FEATURES is None
REGISTER = 8 if _IS_NATIVE and binding.get_host_cpu_features().get("avx512f") else 4

# Without reference counting, passing arrays around is free; such kernels cannot allocate.
kernel = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
inlined = njit(cache=True, nogil=True, error_model="numpy", _nrt=False, forceinline=True)


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    padded = np.zeros(size + CACHE_LINE)
    start = -padded.ctypes.data % 64 // 8
    return padded[start : start + size].reshape(shape)


class VectorType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"float64x{width}")


def _llvm(width: int) -> ir.ArrayType:
    """An array of register-sized pieces, since LLVM splits a vector of 12 into scalars."""
    size = min(width, REGISTER)
    return ir.ArrayType(ir.VectorType(ir.DoubleType(), size), width // size)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, _llvm(vector.width))


def _addresses(context: Any, builder: Any, signature: Any, args: Any, width: int) -> list[Any]:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    pieces = _llvm(width)
    first = builder.bitcast(builder.gep(data, [args[1]]), pieces.element.as_pointer())
    return [builder.gep(first, [_INT(i)]) for i in range(pieces.count)]


def _broadcast(builder: Any, value: Any, piece: ir.VectorType) -> Any:
    empty = ir.Constant(piece, ir.Undefined)
    zeros = ir.Constant(ir.VectorType(_INT, piece.count), None)
    return builder.shuffle_vector(builder.insert_element(empty, value, _INT(0)), empty, zeros)


def _fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    kind, name = ir.FunctionType(a.type, [a.type] * 3), f"llvm.fmuladd.v{a.type.count}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), (a, b, c))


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


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Ask for a cache line ahead of its use. An offset beyond the array does no harm."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        (address,) = _addresses(context, builder, signature, args, REGISTER)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # to read, to keep, as data

    return types.void(array, types.intp), generate


@intrinsic(prefer_literal=True)
def splat(typing: Any, value: Any, width: Any) -> Any:
    """``width`` copies of one value."""
    vector = VectorType(width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pieces = _llvm(vector.width)
        piece = _broadcast(builder, args[0], pieces.element)
        return cgutils.pack_array(builder, [piece] * pieces.count)

    return vector(types.float64, width), generate


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, fused where the processor can."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _piecewise(builder, partial(_fused, builder), args)

    return a(a, b, c), generate


@intrinsic
def add_outer(typing: Any, array: Any, offset: Any, row: Any, tile: Any) -> Any:
    """``tile``, a matrix row after row, plus the outer product of array[offset:] and ``row``."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        first = builder.gep(data, [args[1]])
        pieces, sums = (cgutils.unpack_tuple(builder, vector) for vector in args[2:])
        for index, total in enumerate(sums):
            line, place = divmod(index, len(pieces))
            factor = _broadcast(builder, builder.load(builder.gep(first, [_INT(line)])), total.type)
            sums[index] = _fused(builder, pieces[place], factor, total)
        return cgutils.pack_array(builder, sums)

    return tile(array, types.intp, row, tile), generate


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
