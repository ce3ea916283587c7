"""Arithmetic on whole vectors of float32, as LLVM code, for the kernels' innermost loops.

Numba alone vectorises only a loop's last axis, and will not keep a running sum in registers. LLVM
splits a vector of any length into the registers that the processor has, so nothing here names one.
"""

from dataclasses import dataclass
from typing import Any, Self

from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils

_FAST = ("fast",)
_INDEX = ir.IntType(64)
_SMALL = ir.IntType(32)


@dataclass(frozen=True)
class Vector:
    """Each operation adds its code to `builder`. A plain number stands for a vector of it."""

    builder: Any
    value: Any

    @classmethod
    def of(cls, builder: Any, scalar: Any, length: int) -> Self:
        """`length` copies of a value."""
        empty = ir.VectorType(scalar.type, length)(ir.Undefined)
        first = builder.insert_element(empty, scalar, _SMALL(0))
        everywhere = ir.VectorType(_SMALL, length)(None)
        return cls(builder, builder.shuffle_vector(first, first, everywhere))

    @classmethod
    def counting(cls, builder: Any, length: int) -> Self:
        """0, 1, 2 and so on."""
        return cls(builder, ir.VectorType(ir.FloatType(), length)(list(map(float, range(length)))))

    def __add__(self, other: "Vector | float") -> "Vector":
        return self._like(self.builder.fadd(self.value, self._operand(other), flags=_FAST))

    def __sub__(self, other: "Vector | float") -> "Vector":
        return self._like(self.builder.fsub(self.value, self._operand(other), flags=_FAST))

    def __mul__(self, other: "Vector | float") -> "Vector":
        return self._like(self.builder.fmul(self.value, self._operand(other), flags=_FAST))

    def __ge__(self, other: "Vector | float") -> "Vector":
        return self._like(self.builder.fcmp_ordered(">=", self.value, self._operand(other)))

    def __lt__(self, other: "Vector | float") -> "Vector":
        return self._like(self.builder.fcmp_ordered("<", self.value, self._operand(other)))

    def __and__(self, other: "Vector") -> "Vector":
        return self._like(self.builder.and_(self.value, other.value))

    def where(self, wanted: "Vector") -> "Vector":
        """Zero elsewhere."""
        return self._like(self.builder.select(wanted.value, self.value, self._operand(0)))

    def clip(self, high: "Vector") -> "Vector":
        """From 0 to `high`."""
        below = self.builder.select((self < high).value, self.value, high.value)
        return self._like(below).where(self >= 0)

    def inverse_root(self) -> "Vector":
        root = self._call("sqrt")
        return self._like(self.builder.fdiv(self._operand(1), root.value, flags=_FAST))

    def floor(self) -> "Vector":
        return self._call("floor")

    def as_indices(self, stride: Any) -> "Vector":
        """As 32-bit integers, times `stride`."""
        builder, length = self.builder, self.value.type.count
        whole = builder.fptosi(self.value, ir.VectorType(_SMALL, length))
        strides = Vector.of(builder, builder.trunc(stride, _SMALL), length)
        return self._like(builder.mul(whole, strides.value))

    def _call(self, name: str) -> "Vector":
        kind = self.value.type
        function = cgutils.get_or_insert_function(  # type: ignore[no-untyped-call]
            self.builder.module, ir.FunctionType(kind, [kind]), f"llvm.{name}.v{kind.count}f32"
        )
        return self._like(self.builder.call(function, [self.value], fastmath=_FAST))

    def _operand(self, other: "Vector | float") -> Any:
        kind = self.value.type
        return other.value if isinstance(other, Vector) else kind([float(other)] * kind.count)

    def _like(self, value: Any) -> "Vector":
        return Vector(self.builder, value)


@dataclass(frozen=True)
class Memory:
    """A contiguous array, from one of its items on. No bounds are checked."""

    builder: Any
    pointer: Any

    @classmethod
    def in_registers(cls, builder: Any, length: int) -> Self:
        """Zeros, for a sum that a loop adds to."""
        kind = ir.VectorType(ir.FloatType(), length)
        zeros = cgutils.alloca_once_value(builder, kind(None))  # type: ignore[no-untyped-call]
        return cls(builder, zeros)

    def __add__(self, items: Any) -> "Memory":
        offset = _INDEX(items) if isinstance(items, int) else items
        return Memory(self.builder, self.builder.gep(self.pointer, [offset]))

    def row(self, number: Any, length: Any) -> "Memory":
        """From row `number` on, where each has `length` items."""
        first, second = (_INDEX(n) if isinstance(n, int) else n for n in (number, length))
        return Memory(
            self.builder, self.builder.gep(self.pointer, [self.builder.mul(first, second)])
        )

    def index(self) -> Any:
        """The first item, an unsigned integer."""
        return self.builder.zext(self.builder.load(self.pointer), _INDEX)

    def spread(self, length: int) -> Vector:
        """The first item, `length` times."""
        return Vector.of(self.builder, self.builder.load(self.pointer), length)

    def load(self, length: int) -> Vector:
        kind = ir.VectorType(ir.FloatType(), length)
        at = self.builder.bitcast(self.pointer, kind.as_pointer())
        return Vector(self.builder, self.builder.load(at, align=4, typ=kind))

    def store(self, vector: Vector) -> None:
        at = self.builder.bitcast(self.pointer, vector.value.type.as_pointer())
        self.builder.store(vector.value, at, align=4)


def arguments(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """Those of an intrinsic, with each array as its `Memory`."""
    return [
        Memory(builder, context.make_array(kind)(context, builder, value).data)
        if hasattr(kind, "ndim")
        else value
        for kind, value in zip(signature.args, values, strict=True)
    ]
