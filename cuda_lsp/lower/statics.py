"""Variables with static storage, and the evaluation of constant expressions."""

from __future__ import annotations

from dataclasses import dataclass

from cuda_lsp.ir.values import Op, Region, Space, Value
from cuda_lsp.lower import conversions, initializers, intrinsics, memory
from cuda_lsp.lower.context import Context, Session, TooComplex
from cuda_lsp.lower.operands import Code, Place, Result, RValue, Table
from cuda_lsp.semantics.entities import Constant, Global, Scope
from cuda_lsp.semantics.program import namespace_of
from cuda_lsp.semantics.records import RecordScope, alignment
from cuda_lsp.semantics.types import AUTO, Type, Unknown, innermost, without_reference
from cuda_lsp.syntax import ast

_CONSTANT = frozenset({"const", "constexpr"})


@dataclass(slots=True)
class _Lowered:
    type: Type
    value: Constant | None = None  # of a scalar constant
    contents: dict[tuple[int, int], int | float] | None = None
    special: Op | None = None  # threadIdx and the like


def evaluate_constant(node: ast.Expr, scope: Scope) -> Constant:
    """The evaluator of namespace scope."""
    cx = _constant_context(scope)
    try:
        return _as_constant(cx, cx.evaluate(node))
    except TooComplex:
        return Constant(Unknown("?"), None)


def evaluate_aside(cx: Context, node: ast.Expr, scope: Scope) -> Constant:
    """The evaluator of a function's scope: it sees the locals, and leaves no trace."""
    before, opened = cx.snapshot(), cx.open_scope()
    outer = cx.scope, cx.constant, cx.host, cx.debug
    cx.scope, cx.constant, cx.host, cx.debug, cx.alive = scope, True, None, False, True
    constant = _as_constant(cx, cx.evaluate(node))
    cx.close_scope(opened)
    cx.scope, cx.constant, cx.host, cx.debug = outer
    cx.restore(before)
    return constant


def _constant_context(scope: Scope) -> Context:
    cx = Context(Scope(scope), Session())
    cx.constant = True
    return cx


def _as_constant(cx: Context, result: Result) -> Constant:
    if result.type.aggregate:
        converted = conversions.to_builtin(cx, result)  # an integral_constant stands for its value
        value = converted.value if type(converted) is RValue else None
    else:
        value = conversions.value_of(cx, result)
    if isinstance(value, Value):
        return Constant(result.type, value.region.function if isinstance(value.region, Code) else None)
    return Constant(result.type, value)


def _definition(variable: Global) -> ast.Variable:
    """A static member's initialiser may stand outside its class."""
    declaration = variable.declaration
    if declaration.value is None and isinstance(variable.scope, RecordScope) and variable.scope.record.name:
        program = namespace_of(variable.scope).program
        for other in program.qualified(variable.scope.record.name, declaration.name.parts[-1].identifier):
            if isinstance(other, ast.Variable):
                return other
    return declaration


def _initialised(variable: Global) -> tuple[Context, Place] | None:
    cx = _constant_context(variable.scope)
    try:
        return cx, initializers.initialised_object(cx, _definition(variable))
    except TooComplex:
        return None


def _lowered(variable: Global) -> _Lowered:
    if variable.lowered is None:
        name = variable.declaration.name.parts[-1].identifier
        variable.lowered = _Lowered(Unknown(name))  # if it needs itself
        declaration = _definition(variable)
        type = without_reference(initializers.declared_type(declaration, variable.scope))
        lowered = _Lowered(type, special=intrinsics.described(declaration.attributes, name, variable.scope))
        is_constant = not _CONSTANT.isdisjoint(declaration.specifiers)
        has_value = declaration.value is not None or declaration.arguments is not None
        if has_value and (innermost(type) is AUTO or (is_constant and not type.aggregate)):
            made = _initialised(variable)
            if made is not None:
                lowered.type = made[1].type
                if is_constant and not lowered.type.aggregate:
                    lowered.value = _as_constant(*made)
        variable.lowered = lowered
    result: _Lowered = variable.lowered
    return result


def contents(table: Table) -> dict[tuple[int, int], int | float]:
    """A constant's scalars by offset and size. Most tables are only indexed at run time, and never need this."""
    variable = table.owner
    assert isinstance(variable, Global)
    lowered = _lowered(variable)
    if lowered.contents is None:
        lowered.contents = {}
        made = _initialised(variable) if lowered.type.size <= memory.LARGEST_IN_REGISTERS else None
        if made is not None and (storage := made[1].storage) is not None:
            held = ((at, size, made[0].slots.get(storage.base + at)) for at, size in storage.sizes.items())
            lowered.contents = {(at, size): value for at, size, value in held if isinstance(value, int | float)}
    return lowered.contents


def access(cx: Context, variable: Global) -> Result:
    lowered = _lowered(variable)
    if lowered.value is not None and lowered.value.value is not None:
        return conversions.from_constant(cx, lowered.value)
    if lowered.special is not None:
        return intrinsics.special_register(cx, lowered.special, lowered.type)
    region = cx.session.statics.get(variable)
    if region is None:
        region = cx.session.statics[variable] = _region(variable, lowered.type)
    return Place(lowered.type, None, cx.ir.address(region), 0)


def _region(variable: Global, type: Type) -> Region:
    declaration = _definition(variable)
    name, specifiers = declaration.name.parts[-1].identifier, declaration.specifiers
    align = max(type.align, alignment(declaration.attributes, variable.scope) or 1)
    if "__shared__" in specifiers and "extern" in specifiers:
        return Region("shared", name, distinct=False, align=max(align, 16))
    if "__shared__" in specifiers:
        return SharedRegion(name, type, align, declaration)
    space: Space = "constant" if "__constant__" in specifiers else "global"
    has_value = declaration.value is not None or declaration.arguments is not None
    if has_value and not _CONSTANT.isdisjoint(specifiers):
        table = Table(space, name, distinct=True)
        table.owner = variable
        return table
    return Region(space, name, distinct=False)


class SharedRegion(Region):
    __slots__ = ("declaration", "is_exact")

    def __init__(self, name: str, type: Type, align: int, declaration: ast.Variable) -> None:
        super().__init__("shared", name, distinct=True, size=type.size, align=align)
        self.declaration = declaration
        self.is_exact = type.is_known


def local_static(cx: Context, declaration: ast.Variable) -> Global:
    """A function's static or shared variable: one for each instance, however often that is inlined."""
    key = declaration, cx.frame.instance
    variable: Global | None = cx.session.variables.get(key)
    if variable is None:
        variable = cx.session.variables[key] = Global(declaration, Scope(cx.scope.parent, dict(cx.scope.names)))
        _lowered(variable)
    return variable
