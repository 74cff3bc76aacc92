"""Finds calls such as `cudaMalloc` whose first argument cannot receive the pointer."""

from typing import Literal, NamedTuple

from cuda_lsp.lower import statics
from cuda_lsp.lower.context import Context
from cuda_lsp.lower.operands import Place
from cuda_lsp.semantics import resolve
from cuda_lsp.semantics.entities import Global
from cuda_lsp.semantics.records import Record
from cuda_lsp.semantics.types import Array, Pointer, Scalar, Type, decayed
from cuda_lsp.syntax import ast

ALLOCATORS = frozenset(
    {
        "cudaMalloc",
        "cudaMallocManaged",
        "cudaMallocHost",
        "cudaHostAlloc",
        "cudaMallocPitch",
        "cudaMallocAsync",
        "cudaMallocFromPoolAsync",
    }
)


class BadAllocation(NamedTuple):
    function: str
    at: ast.Tokens
    target: str
    type: str
    fault: Literal["not a pointer", "device variable"]
    declaration: ast.Tokens | None


def check(cx: Context, function: str, node: ast.Call) -> BadAllocation | None:
    first = node.arguments[0]
    while isinstance(first, ast.Cast):
        first = first.operand
    if not (isinstance(first, ast.Unary) and first.operator == "&"):
        return _check_pointer(cx, function, node, first)
    target = first.operand
    type_ = statics.evaluate_aside(cx, target, cx.scope).type
    owner = _owner(cx, target)
    specifiers = owner.declaration.specifiers if isinstance(owner, Global) else frozenset()
    is_on_device = not specifiers.isdisjoint({"__device__", "__constant__"}) and "__managed__" not in specifiers
    fault: Literal["not a pointer", "device variable"]
    if is_on_device and not _runs_on_device(cx):
        fault = "device variable"
    elif not _holds_pointer(type_):
        fault = "not a pointer"
    else:
        return None
    return BadAllocation(function, node.at, resolve.text_of(target), type_.spelling, fault, _declared(owner))


def _check_pointer(cx: Context, function: str, node: ast.Call, pointer: ast.Expr) -> BadAllocation | None:
    """The `&` was forgotten. A pointer to bytes says nothing about what is there."""
    type_ = decayed(statics.evaluate_aside(cx, pointer, cx.scope).type)
    if not isinstance(type_, Pointer) or type_.to.size == 1 or _holds_pointer(type_.to):
        return None
    target, declaration = "*" + resolve.text_of(pointer), _declared(_owner(cx, pointer))
    return BadAllocation(function, node.at, target, type_.to.spelling, "not a pointer", declaration)


def _owner(cx: Context, target: ast.Expr) -> object:
    """The variable that the target is, or is a member or an element of."""
    while (isinstance(target, ast.Member) and not target.arrow) or (
        isinstance(target, ast.Index) and isinstance(statics.evaluate_aside(cx, target.base, cx.scope).type, Array)
    ):
        target = target.base
    return resolve.entity(target, cx.scope) if isinstance(target, ast.Name) else None


def _declared(owner: object) -> ast.Tokens | None:
    if isinstance(owner, Global):
        return owner.declaration.name.at
    variable = owner.storage.variable if isinstance(owner, Place) and owner.storage else None
    return variable.name.at if variable else None


def _runs_on_device(cx: Context) -> bool:
    return cx.frame.instance is not None and "__device__" in cx.frame.instance.definition.specifiers


def _holds_pointer(type_: Type) -> bool:
    """Whether an object begins with something that an address fits in."""
    if isinstance(type_, Array):
        return _holds_pointer(type_.of)
    if isinstance(type_, Record) and type_.is_known:
        return bool(type_.layout.fields) and _holds_pointer(type_.layout.fields[0].type)
    return not type_.is_known or not isinstance(type_, Scalar) or (type_.size == 8 and not type_.floating)
