"""Arithmetic on operands: constants fold, identities vanish, and constant offsets move outwards.

Moving offsets outwards is what lets `a[i + 1]` and `a[i + 2]` share one address register, as they do in SASS.
"""

import math
import operator
import struct
from collections.abc import Callable
from typing import Any

from cuda_lsp.ir.builder import Builder, split_offset
from cuda_lsp.ir.values import OFFSET, PART, SELECT, UNDEFINED, Op, Operand, Value

_NAMES = {"+": "add", "-": "sub", "*": "mul", "&": "and", "|": "or", "^": "xor", "<<": "shl", ">>": "shr"}
INTEGER = {
    (symbol, size): Op(f"{name}{size * 8}", instructions=1 if size == 4 else 3 if symbol == "*" else 2)
    for symbol, name in _NAMES.items()
    for size in (4, 8)
}
WIDE_MULTIPLY = Op("mul.wide")
_DIVIDE = {4: Op("div32", "pure", 18, 4), 8: Op("div64", "library", 24, 10)}
_DIVIDE_BY_CONSTANT = {4: Op("div32.const", instructions=3), 8: Op("div64.const", instructions=8, scratch=2)}
FLOAT = {
    (symbol, size): Op(f"f{name}{size * 8}", floating=True)
    for symbol, name in (("+", "add"), ("-", "sub"), ("*", "mul"), ("fma", "ma"))
    for size in (4, 8)
}
FLOAT["/", 4] = Op("fdiv32", "library", 9, 8, floating=True)
FLOAT["/", 8] = Op("fdiv64", "library", 14, 16, floating=True)
FAST_DIVIDE = Op("fdiv32.approx", instructions=2, floating=True)
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_COMPARE = {(symbol, floating): Op(symbol, floating=floating) for symbol in COMPARISONS for floating in (False, True)}
NEGATE = Op("fneg", instructions=0, floating=True)
NOT = Op("not", instructions=0)
SIGN_EXTEND = Op("sext")
ZERO_EXTEND = Op("zext")
NARROW = Op("narrow")
INDEX = Op("index")  # base + index * scale, in one instruction whatever the widths
WIDEN_FLOAT = Op("fext", floating=True)
NARROW_FLOAT = Op("ftrunc", floating=True)
TO_FLOAT = Op("itof", floating=True)
TO_INTEGER = Op("ftoi", floating=True)
EXTRACT = Op("extract")
PACK = Op("pack")
PAIR = Op("pair", instructions=0)
_SINGLE = struct.Struct("f")
_BOUNDED = frozenset({INTEGER["&", 4], INTEGER[">>", 4]})


def wrap(number: int, size: int, signed: bool) -> int:
    bits = size * 8
    number &= (1 << bits) - 1
    return number - (1 << bits) if signed and number >> (bits - 1) else number


def round_to(number: float, size: int) -> float:
    if size == 8:
        return number
    if abs(number) > 3.4028235e38:
        return math.copysign(math.inf, number)
    return float(_SINGLE.unpack(_SINGLE.pack(number))[0])


def _fold_integer(symbol: str, a: int, b: int, size: int) -> int | None:
    match symbol:
        case "+":
            return a + b
        case "*":
            return a * b
        case "-":
            return a - b
        case "/" | "%":
            if b == 0:
                return None
            quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
            return quotient if symbol == "/" else a - quotient * b
        case "<<" | ">>":
            if not 0 <= b < size * 8:
                return 0
            return a << b if symbol == "<<" else a >> b
    return a & b if symbol == "&" else a | b if symbol == "|" else a ^ b


def add_constant(ir: Builder, value: Operand, constant: int) -> Operand:
    if type(value) is not Value:
        return value + constant  # type: ignore[operator]
    if value.op is OFFSET:
        constant += value.offset
        value = value.args[0]
        assert type(value) is Value
    size = 8 if value.size == 8 else 4
    if not -0x80000000 <= constant <= 0x7FFFFFFF:
        constant = wrap(constant, size, True)
    if constant == 0:
        return value
    before = ir.size
    total = ir.pure(OFFSET, (value, constant), size)
    ir.size = before  # most end up inside an access
    total.offset, total.region = constant, value.region
    return total


def integer(ir: Builder, symbol: str, a: Operand, b: Operand, size: int, signed: bool) -> Operand:
    if type(b) is not Value:
        b = b if type(b) is int else _whole(b)
        if type(a) is Value:
            return _with_constant(ir, symbol, a, b, size, signed)
        folded = _fold_integer(symbol, a if type(a) is int else _whole(a), b, size)
        if folded is None:
            return ir.pure(UNDEFINED, (), size)
        return folded if 0 <= folded <= 0x7FFFFFFF else wrap(folded, size, signed)
    if type(a) is not Value:
        if symbol in "+*&|^":
            return _with_constant(ir, symbol, b, _whole(a), size, signed)
        if a == 0 and symbol != "-":
            return 0
    if symbol in "+-":
        a, a_offset = split_offset(a)
        b, b_offset = split_offset(b)
        if symbol == "-":
            total = 0 if a is b else ir.pure(INTEGER[symbol, size], (a, b), size)
            return add_constant(ir, total, a_offset - b_offset)
        return add_constant(ir, _commutative(ir, INTEGER[symbol, size], a, b, size), a_offset + b_offset)
    if symbol in "/%":
        return _divide(ir, symbol, _DIVIDE[size], a, b, size, signed)
    if symbol in ("<<", ">>"):
        return ir.pure(INTEGER[symbol, size], (a, b), size)
    if symbol == "*" and size == 8 and _is_extension(a) and _is_extension(b):
        return _commutative(ir, WIDE_MULTIPLY, _unextended(a), _unextended(b), 8)
    if a is b and symbol != "*":
        return 0 if symbol == "^" else a
    return _commutative(ir, INTEGER[symbol, size], a, b, size)


def _commutative(ir: Builder, op: Op, a: Operand, b: Operand, size: int) -> Value:
    if type(a) is not Value or (type(b) is Value and b.index < a.index):
        a, b = b, a
    value = ir.pure(op, (a, b), size)
    if op is INTEGER["+", size] and type(a) is Value:  # an address kept as an integer
        value.region = a.region or (b.region if type(b) is Value else None)
    return value


def _with_constant(ir: Builder, symbol: str, a: Value, b: int, size: int, signed: bool) -> Operand:
    if symbol in "+-":
        return add_constant(ir, a, b if symbol == "+" else -b)
    if symbol == "<<" and 0 <= b < size * 8:
        symbol, b = "*", 1 << b
    if symbol == "*":
        return _scale(ir, a, b, size)
    if symbol in "/%":
        if b == 1:
            return a if symbol == "/" else 0
        if b > 0 and b & (b - 1) == 0:
            symbol, b = (">>", b.bit_length() - 1) if symbol == "/" else ("&", b - 1)
        else:
            return _divide(ir, symbol, _DIVIDE_BY_CONSTANT[size], a, b, size, signed)
    if b == 0:
        return 0 if symbol == "&" else a
    if symbol == "&" and wrap(b, size, True) == -1:
        return a
    if size == 8 and symbol == ">>" and b == 32:
        return ir.pure(ZERO_EXTEND, (extract(ir, a, 4, 4),), 8)
    return ir.pure(INTEGER[symbol, size], (a, b), size)


def _scale(ir: Builder, a: Value, factor: int, size: int) -> Operand:
    if factor in (0, 1):
        return a if factor else 0
    base, offset = split_offset(a)
    multiply = INTEGER["*", size]
    if type(base) is Value and base.op is multiply and type(inner := base.args[1]) is int:
        product = ir.pure(multiply, (base.args[0], wrap(inner * factor, size, True)), size)
    elif size == 8 and _is_extension(base):
        product = ir.pure(WIDE_MULTIPLY, (_unextended(base), factor), 8)
    else:
        product = ir.pure(multiply, (base, factor), size)
    return add_constant(ir, product, offset * factor)


def _divide(ir: Builder, symbol: str, op: Op, a: Operand, b: Operand, size: int, signed: bool) -> Operand:
    quotient = ir.pure(op, (a, b), size)
    if symbol == "/":
        return quotient
    return integer(ir, "-", a, integer(ir, "*", quotient, b, size, signed), size, signed)


def _is_extension(value: Operand) -> bool:
    return type(value) is Value and (value.op is SIGN_EXTEND or value.op is ZERO_EXTEND)


def _unextended(value: Operand) -> Operand:
    return value.args[0] if type(value) is Value and _is_extension(value) else value


def _cannot_wrap(value: Operand, depth: int = 3) -> bool:
    """Whether an unsigned value is plainly small, so that adding an offset cannot wrap."""
    if type(value) is not Value:
        return True
    if value.op.kind == "thread" or value.op in _BOUNDED:
        return True
    simple = value.op is INTEGER["+", 4] or (value.op is INTEGER["*", 4] and type(value.args[1]) is int)
    return simple and depth > 0 and all(_cannot_wrap(arg, depth - 1) for arg in value.args)


def extend(ir: Builder, value: Value, signed: bool) -> Operand:
    """From 32 bits to 64."""
    base, offset = split_offset(value)
    if not (signed or (offset > 0 and _cannot_wrap(base))):
        base, offset = value, 0
    wide = ir.pure(SIGN_EXTEND if signed else ZERO_EXTEND, (base,), 8)
    wide.region = value.region
    return add_constant(ir, wide, offset)


def truncate(ir: Builder, value: Value) -> Operand:
    """From 64 bits to 32."""
    base, offset = split_offset(value)
    assert type(base) is Value
    if base.size < 8:
        return value
    low = base.args[0] if _is_extension(base) else extract(ir, base, 0, 4)
    return add_constant(ir, low, offset)


def _whole(constant: Operand) -> int:
    """Only code that would not compile has a float where an integer belongs."""
    if type(constant) is int:
        return constant
    assert not isinstance(constant, Value)
    return int(constant) if math.isfinite(constant) else 0


def element_address(ir: Builder, pointer: Operand, index: Operand, scale: int, signed: bool) -> Operand:
    if type(index) is not Value:
        return add_constant(ir, pointer, _whole(index) * scale)
    base, offset = split_offset(pointer)
    size = base.size if type(base) is Value else 8
    core, steps = split_offset(index)
    if not (signed or size == 4 or index.size == 8 or (steps > 0 and _cannot_wrap(core))):
        core, steps = index, 0
    address = ir.pure(INDEX, (base, _unextended(core), scale), size)
    address.region = base.region if type(base) is Value else None
    return add_constant(ir, address, offset + steps * scale)


def floating(ir: Builder, symbol: str, a: Operand, b: Operand, size: int) -> Operand:
    if type(b) is not Value:
        assert not isinstance(b, Value)
        if not isinstance(a, Value):
            if symbol == "/" and b == 0:
                return math.copysign(math.inf, a) if a else math.nan
            return round_to(
                a + b if symbol == "+" else a - b if symbol == "-" else a * b if symbol == "*" else a / b, size
            )
        if symbol == "/" and abs(math.frexp(b)[0]) == 0.5:
            symbol, b = "*", 1 / b
        if (symbol == "*" and b == 1) or (symbol == "-" and b == 0):
            return a
    elif symbol == "*" and a == 1:
        return b
    if symbol in "+-":
        multiply = FLOAT["*", size]
        for product, addend, order in ((b, a, 0), (a, b, 1)):
            if type(product) is Value and product.op is multiply and product.block is ir.block:
                ir.size -= 1  # the multiply goes
                return ir.pure(FLOAT["fma", size], (*product.args, addend, order + 1 if symbol == "-" else 0), size)
    if symbol in "+*":
        return _commutative(ir, FLOAT[symbol, size], a, b, size)
    return ir.pure(FLOAT[symbol, size], (a, b), size)


def _as_single(value: Operand) -> Operand | None:
    """The float that a double is exactly, if there is one."""
    if isinstance(value, Value):
        return value.args[0] if value.op is WIDEN_FLOAT else None
    return value if round_to(value, 4) == value else None


def narrow_float(ir: Builder, value: Value) -> Operand:
    """From double to float. One operation on two floats rounds the same either way, so it is done in float."""
    if value.op is WIDEN_FLOAT:
        return value.args[0]
    for symbol in "+-*/":
        if value.op is FLOAT[symbol, 8]:
            a, b = map(_as_single, value.args)
            if a is not None and b is not None:
                return floating(ir, symbol, a, b, 4)
    return ir.pure(NARROW_FLOAT, (value,), 4)


def compare(ir: Builder, symbol: str, a: Operand, b: Operand, is_float: bool) -> Operand:
    if type(a) is not Value and type(b) is not Value:
        return int(COMPARISONS[symbol](a, b))
    if is_float:
        single_a, single_b = _as_single(a), _as_single(b)
        if single_a is not None and single_b is not None:
            a, b = single_a, single_b
    else:
        (a_base, a_offset), (b_base, b_offset) = split_offset(a), split_offset(b)
        if a_base is b_base:
            return int(COMPARISONS[symbol](a_offset, b_offset))
        if b == 0 and type(a_base) is Value and a_base.op.kind == "address":
            return int(COMPARISONS[symbol](1, 0))
    return ir.pure(_COMPARE[symbol, is_float], (a, b), 0)


def logical_not(ir: Builder, predicate: Operand) -> Operand:
    if type(predicate) is not Value:
        return int(not predicate)
    return predicate.args[0] if predicate.op is NOT else ir.pure(NOT, (predicate,), 0)


def select(ir: Builder, condition: Operand, then: Operand, otherwise: Operand, size: int) -> Operand:
    return then if then is otherwise else ir.pure(SELECT, (condition, then, otherwise), size)


def bits_of(number: float, size: int) -> int:
    if isinstance(number, int):
        return wrap(number, size, False)
    return int.from_bytes(struct.pack("<d", number) if size == 8 else struct.pack("<f", round_to(number, 4)), "little")


def float_of(bits: int, size: int) -> float:
    return float(struct.unpack("<d" if size == 8 else "<f", wrap(bits, size, False).to_bytes(size, "little"))[0])


def extract(ir: Builder, whole: Operand, offset: int, size: int, whole_size: int = 8) -> Operand:
    """Some bytes of a value. Whole registers of it cost nothing."""
    if not isinstance(whole, Value):
        return wrap(bits_of(whole, whole_size) >> offset * 8, size, False)
    if whole.op is PACK or whole.op is PAIR:
        piece = whole.size // len(whole.args)
        if piece == size and offset % piece == 0 and offset < whole.size:
            return whole.args[offset // piece]
    if whole.op is PART:
        return extract(ir, whole.args[0], whole.offset + offset, size)
    if size < 4 < whole.size:
        whole, offset = extract(ir, whole, offset & ~3, 4), offset & 3
    part = ir.pure(PART if size >= 4 else EXTRACT, (whole, offset), size)
    part.offset = offset
    return part


def pack(ir: Builder, pieces: list[tuple[Operand, int]], size: int) -> Operand:
    """Join (operand, bytes) pieces, lowest first."""
    first = pieces[0][0]
    if not any(type(piece) is Value for piece, _ in pieces):
        total = shift = 0
        for piece, width in pieces:
            assert not isinstance(piece, Value)
            total |= bits_of(piece, width) << shift
            shift += width * 8
        return total
    if type(first) is Value and first.op in (PART, EXTRACT) and first.offset == 0:
        whole, width = first.args[0], pieces[0][1]
        in_place = all(
            type(piece) is Value and piece.op is first.op and piece.args == (whole, position * width)
            for position, (piece, _) in enumerate(pieces)
        )
        if in_place and type(whole) is Value and whole.size == size:
            return whole
    return ir.pure(PAIR if pieces[0][1] >= 4 else PACK, tuple(piece for piece, _ in pieces), size)
