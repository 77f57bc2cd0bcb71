"""What native code can do beyond Python's operators."""

# mypy: disable-error-code="empty-body"

from collections.abc import Iterator
from types import UnionType
from typing import TypeVar

from .functions import primitive
from .structs import Pointer
from .types import Float32

Value = TypeVar("Value")

C_LIBRARY = """
declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare i32 @memcmp(ptr, ptr, i64)
declare double @tanh(double)
"""

# The translator itself knows these.


def bits_of(mask: int) -> Iterator[int]:
    """The positions of the set bits, from the lowest."""
    return (position for position in range(64) if mask >> position & 1)


def unrolled(count: int) -> range:
    """A `range` of a constant length, whose loop is written out."""
    return range(count)


def reference(kind: type[Value], address: int) -> Value:
    """The struct at an address."""


def pointer(element: type[Value] | UnionType, address: int) -> Pointer[Value]:
    """The array at an address."""


def address_of(value: object) -> int:
    """Of a struct or an array."""


def size_of(kind: type) -> int:
    """The bytes of a struct, or of an element."""


def temporary(kind: type[Value]) -> Value:
    """A zeroed struct that lasts until the function returns."""


def local_copy(kind: type[Value], struct: object) -> Value:
    """A copy that lasts until the function returns. LLVM can keep its fields in registers."""


def temporary_array(element: type[Value] | UnionType, count: int) -> Pointer[Value]:
    """An array that lasts until the function returns. It is not zeroed."""


# Integers.


@primitive("%r = lshr i64 %value, %count\n%f = freeze i64 %r\nret i64 %f")
def unsigned_shift(value: int, count: int) -> int:
    """To the right, by less than 64, with zeros coming in."""


@primitive("%r = icmp ult i64 %a, %b\nret i1 %r")
def is_below(a: int, b: int) -> bool:
    """As unsigned numbers."""


@primitive("%d = call i64 @llvm.umax.i64(i64 %b, i64 1)\n%r = udiv i64 %a, %d\nret i64 %r")
def unsigned_quotient(a: int, b: int) -> int:
    """A divisor of 0 counts as 1."""


@primitive("""%x = zext i64 %a to i128
%y = zext i64 %b to i128
%product = mul i128 %x, %y
%high = lshr i128 %product, 64
%r = trunc i128 %high to i64
ret i64 %r""")
def unsigned_high_product(a: int, b: int) -> int:
    """The upper 64 bits."""


@primitive("%r = call i64 @llvm.ctpop.i64(i64 %value)\nret i64 %r")
def count_ones(value: int) -> int:
    """How many bits are set."""


@primitive("%r = call i64 @llvm.cttz.i64(i64 %value, i1 false)\nret i64 %r")
def lowest_bit(value: int) -> int:
    """The position of the lowest set bit, or 64."""


@primitive("%z = call i64 @llvm.ctlz.i64(i64 %value, i1 false)\n%r = sub i64 64, %z\nret i64 %r")
def bit_length(value: int) -> int:
    """As an unsigned number."""


@primitive("%r = call i64 @llvm.bitreverse.i64(i64 %value)\nret i64 %r")
def reversed_bits(value: int) -> int:
    """All 64."""


# Floats.


@primitive("%r = bitcast i64 %bits to double\nret double %r")
def double_of(bits: int) -> float:
    """The double with some bits."""


@primitive("%r = bitcast double %value to i64\nret i64 %r")
def double_bits(value: float) -> int:
    """The bits of a double."""


@primitive("%low = trunc i64 %bits to i32\n%r = bitcast i32 %low to float\nret float %r")
def single_of(bits: int) -> Float32:
    """The float32 with the low 32 of some bits."""


@primitive("%low = bitcast float %value to i32\n%r = zext i32 %low to i64\nret i64 %r")
def single_bits(value: Float32) -> int:
    """The bits of a float32."""


@primitive("%r = fptrunc double %value to float\nret float %r")
def to_single(value: float) -> Float32:
    """Rounded to nearest."""


@primitive("%i = fptosi float %value to i32\n%f = freeze i32 %i\n%r = sext i32 %f to i64\nret i64 %r")
def single_to_int(value: Float32) -> int:
    """Toward zero. What does not fit in 32 bits gives any number."""


@primitive("%r = call float @llvm.fma.f32(float %a, float %b, float %c)\nret float %r")
def single_fma(a: Float32, b: Float32, c: Float32) -> Float32:
    """With one rounding."""


@primitive("%r = call double @llvm.fma.f64(double %a, double %b, double %c)\nret double %r")
def fma(a: float, b: float, c: float) -> float:
    """With one rounding."""


def _of_a_double(name: str) -> str:
    return f"%r = call double @{name}(double %value)\nret double %r"


@primitive(_of_a_double("llvm.sqrt.f64"))
def sqrt(value: float) -> float:
    """NaN below zero."""


@primitive(_of_a_double("llvm.floor.f64"))
def floor(value: float) -> float:
    """Toward minus infinity."""


@primitive(_of_a_double("llvm.ceil.f64"))
def ceil(value: float) -> float:
    """Toward infinity."""


@primitive(_of_a_double("llvm.trunc.f64"))
def trunc(value: float) -> float:
    """Toward zero."""


@primitive(_of_a_double("llvm.rint.f64"))
def rint(value: float) -> float:
    """To the nearest whole number, and at a tie to the even one."""


@primitive(_of_a_double("llvm.sin.f64"))
def sin(value: float) -> float:
    """The C library's."""


@primitive(_of_a_double("llvm.cos.f64"))
def cos(value: float) -> float:
    """The C library's."""


@primitive(_of_a_double("llvm.log2.f64"))
def log2(value: float) -> float:
    """The C library's."""


@primitive(_of_a_double("tanh"))
def tanh(value: float) -> float:
    """The C library's."""


@primitive("%r = call double @llvm.copysign.f64(double %size, double %sign)\nret double %r")
def copysign(size: float, sign: float) -> float:
    """The first number with the sign of the second."""


# Memory.


@primitive("%p = call ptr @calloc(i64 1, i64 %size)\n%r = ptrtoint ptr %p to i64\nret i64 %r")
def calloc(size: int) -> int:
    """Zeroed bytes from the C library, or 0."""


@primitive("%p = inttoptr i64 %address to ptr\ncall void @free(ptr %p)\nret void")
def free(address: int) -> None:
    """What `calloc` gave."""


@primitive("""%to = inttoptr i64 %target to ptr
%from = inttoptr i64 %source to ptr
call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
ret void""")
def copy_bytes(target: int, source: int, size: int) -> None:
    """The two may overlap."""


@primitive("""%to = inttoptr i64 %target to ptr
%low = trunc i64 %byte to i8
call void @llvm.memset.p0.i64(ptr %to, i8 %low, i64 %size, i1 false)
ret void""")
def fill_bytes(target: int, byte: int, size: int) -> None:
    """All with one value."""


@primitive("""%a = inttoptr i64 %first to ptr
%b = inttoptr i64 %second to ptr
%order = call i32 @memcmp(ptr %a, ptr %b, i64 %size)
%r = icmp eq i32 %order, 0
ret i1 %r""")
def are_bytes_equal(first: int, second: int, size: int) -> bool:
    """At two addresses."""


# Arrays of 32 words, with a mask that has a bit for each.

_SPLAT = """%one = insertelement <32 x i64> poison, i64 %value, i64 0
%new = shufflevector <32 x i64> %one, <32 x i64> poison, <32 x i32> zeroinitializer
"""
_STORE_NEW = """%low = trunc i64 %mask to i32
%all = icmp eq i32 %low, -1
br i1 %all, label %whole, label %part
whole:
store <32 x i64> %new, ptr %target, align 8
ret void
part:
%chosen = bitcast i32 %low to <32 x i1>
%old = load <32 x i64>, ptr %target, align 8
%mixed = select <32 x i1> %chosen, <32 x i64> %new, <32 x i64> %old
store <32 x i64> %mixed, ptr %target, align 8
ret void"""


@primitive(f"""{_SPLAT}%old = load <32 x i64>, ptr %words, align 8
%equal = icmp eq <32 x i64> %old, %new
%low = bitcast <32 x i1> %equal to i32
%r = zext i32 %low to i64
ret i64 %r""")
def words_equal_to(words: Pointer[int], value: int) -> int:
    """The mask of those that have a value."""


_BEFORE = ", ".join(f"i32 {max(position - 1, 0)}" for position in range(32))


@primitive(f"""%all = load <32 x i64>, ptr %words, align 8
%before = shufflevector <32 x i64> %all, <32 x i64> poison, <32 x i32> <{_BEFORE}>
%equal = icmp eq <32 x i64> %all, %before
%low = bitcast <32 x i1> %equal to i32
%r = zext i32 %low to i64
ret i64 %r""")
def repeated_words(words: Pointer[int]) -> int:
    """The mask of those that equal the one before. The first counts too."""


@primitive("%new = load <32 x i64>, ptr %source, align 8\n" + _STORE_NEW)
def copy_words(target: Pointer[int], source: Pointer[int], mask: int) -> None:
    """Those of a mask."""


@primitive(_SPLAT + _STORE_NEW)
def fill_words(target: Pointer[int], value: int, mask: int) -> None:
    """Those of a mask."""
