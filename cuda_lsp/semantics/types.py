"""Types. Equal types are the same object, and `const` is not part of one: it only changes how a pointer is written."""

from __future__ import annotations

from functools import cached_property
from itertools import count
from typing import Any

VOLATILE = " volatile"
_serials = count()


class Memo:
    """Holds what was computed from an entity.

    A result is kept by the newest entity that it involves, so it is freed when an edit replaces that entity.
    """

    def __init__(self) -> None:
        self.serial = next(_serials)
        self.results: dict[Any, Any] = {}


class Type:
    size: int
    align: int
    spelling: str
    memo: Memo | None = None
    aggregate = False

    @cached_property
    def pointer(self) -> Pointer:
        return Pointer(self)

    @cached_property
    def pointer_to_const(self) -> Pointer:
        return Pointer(self, " const")

    @cached_property
    def pointer_to_volatile(self) -> Pointer:
        return Pointer(self, VOLATILE)

    @cached_property
    def reference(self) -> Reference:
        return Reference(self)

    @cached_property
    def _arrays(self) -> dict[int | None, Array]:
        return {}

    def array(self, length: int | None) -> Array:
        return self._arrays.get(length) or self._arrays.setdefault(length, Array(self, length))

    @property
    def is_known(self) -> bool:
        """Whether its size is."""
        return True

    def __repr__(self) -> str:
        return self.spelling


class Void(Type):
    size, align = 1, 1  # as GNU's pointer arithmetic has it

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling


class Signature(Void):
    """The type of a function. A function's own name has none until it meets a pointer that does."""

    def __init__(self, returns: Type | None, parameters: tuple[Type, ...], memo: Memo | None) -> None:
        super().__init__(f"{returns} ({', '.join(map(repr, parameters))})" if returns else "function")
        self.returns = returns
        self.parameters = parameters
        self.memo = memo


class Scalar(Type):
    """An arithmetic type. The higher `rank` wins the usual arithmetic conversions."""

    def __init__(self, spelling: str, size: int, rank: int, *, signed: bool = True, floating: bool = False) -> None:
        self.spelling = spelling
        self.size = self.align = size
        self.rank = rank
        self.signed = signed
        self.floating = floating


class Enumeration(Scalar):
    def __init__(self, spelling: str, underlying: Scalar, home: Any) -> None:
        self.spelling = spelling
        self.home = home  # the scope that declares it
        self.memo = Memo()
        self.enumerators: dict[str, Any] = {}
        self.rest_on(underlying)

    def rest_on(self, underlying: Scalar) -> None:
        super().__init__(self.spelling, underlying.size, underlying.rank, signed=underlying.signed)
        self.underlying = underlying


class Unknown(Scalar):
    """A type that nothing declares. It is taken for one register."""

    def __init__(self, spelling: str, *, ill_formed: bool = False, element: Type | None = None) -> None:
        super().__init__(spelling, 4, 5)
        self.memo = Memo()  # no two are the same object, so no other entity may keep results that involve one
        self.ill_formed = ill_formed  # surely no type, as `enable_if<false>::type` is not
        self.element = element  # its first template argument, which is what a container or smart pointer holds
        self.memo = element.memo if element else None

    @property
    def is_known(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Unknown) and other._identity() == self._identity()

    def __hash__(self) -> int:
        return hash(self.spelling)

    def _identity(self) -> object:
        return self.spelling, self.ill_formed, self.element


class Pointer(Type):
    size, align = 8, 8

    def __init__(self, to: Type, qualifier: str = "") -> None:
        self.to = to
        self.qualifier = qualifier
        self.memo = to.memo
        is_function = isinstance(to, Signature) and to.returns is not None
        self.spelling = to.spelling.replace(" (", " (*)(", 1) if is_function else f"{to.spelling}*"

    def __repr__(self) -> str:
        """As a template argument."""
        return self.spelling if isinstance(self.to, Signature) else f"{self.to!r}{self.qualifier}*"


class Reference(Type):
    size, align = 8, 8

    def __init__(self, to: Type) -> None:
        self.to = to
        self.memo = to.memo
        self.spelling = f"{to.spelling}&"


class Array(Type):
    aggregate = True

    def __init__(self, of: Type, length: int | None) -> None:
        self.of = of
        self.length = length
        self.memo = of.memo
        self.size = min(of.size * (length or 0), 1 << 63)  # else it can have too many digits to print
        self.align = of.align
        element, bracket, rest = of.spelling.partition(" [") if isinstance(of, Array) else (of.spelling, "", "")
        self.spelling = f"{element} [{'' if length is None else length}]{bracket.strip()}{rest}"

    @property
    def is_known(self) -> bool:
        return self.length is not None and self.of.is_known


VOID = Void("void")
AUTO = Void("auto")
FUNCTION = Signature(None, (), None)
BRACES = Void("{…}")  # the type of a braced argument, until its parameter is known
NULL = Void("decltype(nullptr)").pointer

BOOL = Scalar("bool", 1, 0, signed=False)
CHAR = Scalar("char", 1, 1)
INT = Scalar("int", 4, 4)
UINT = Scalar("unsigned int", 4, 5, signed=False)
LONG = Scalar("long", 8, 6)
ULONG = Scalar("unsigned long", 8, 8, signed=False)
FLOAT = Scalar("float", 4, 20, floating=True)
DOUBLE = Scalar("double", 8, 21, floating=True)

BUILTIN: dict[str, Type] = {
    builtin.spelling: builtin
    for builtin in (
        VOID,
        BOOL,
        CHAR,
        Scalar("signed char", 1, 1),
        Scalar("unsigned char", 1, 1, signed=False),
        Scalar("short", 2, 2),
        Scalar("unsigned short", 2, 2, signed=False),
        Scalar("char16_t", 2, 2, signed=False),
        Scalar("char32_t", 4, 3, signed=False),
        Scalar("wchar_t", 4, 3),
        INT,
        UINT,
        LONG,
        ULONG,
        Scalar("long long", 8, 7),
        Scalar("unsigned long long", 8, 9, signed=False),
        Scalar("__int128", 16, 10),
        Scalar("unsigned __int128", 16, 11, signed=False),
        FLOAT,
        DOUBLE,
    )
}
BUILTIN["long double"] = DOUBLE  # device code has no wider float


def promoted(type: Scalar) -> Scalar:
    if isinstance(type, Enumeration):
        type = type.underlying
    return type if type.rank >= INT.rank else INT


def common(a: Scalar, b: Scalar) -> Scalar:
    return promoted(a if a.rank >= b.rank else b)


def without_reference(type: Type) -> Type:
    return type.to if isinstance(type, Reference) else type


def unqualified(type: Type) -> Type:
    if isinstance(type, Pointer | Reference):
        return unqualified(type.to).pointer if isinstance(type, Pointer) else unqualified(type.to).reference
    return unqualified(type.of).array(type.length) if isinstance(type, Array) else type


def decayed(type: Type) -> Type:
    if isinstance(type, Array):
        return type.of.pointer
    return type.pointer if isinstance(type, Signature) else type


def signature_of(type: Type) -> Signature | None:
    """What a function pointer points to."""
    return type.to if isinstance(type, Pointer) and isinstance(type.to, Signature) else None


def pointee(type: Type) -> Type | None:
    """What `*` or `[]` gives."""
    if isinstance(type, Unknown):
        return type.element or type
    return type.to if isinstance(type, Pointer) else type.of if isinstance(type, Array) else None


_DERIVED = Pointer | Reference | Array


def innermost(type: Type) -> Type:
    """What is left with every pointer, reference and array taken off."""
    while isinstance(type, _DERIVED):
        type = type.of if isinstance(type, Array) else type.to
    return type


def round_up(size: int, align: int) -> int:
    return -(-size // align) * align
