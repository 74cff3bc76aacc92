"""Resolves names, types and template arguments in a scope."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from cuda_lsp.semantics import declare, records, templates
from cuda_lsp.semantics.entities import (
    Argument,
    Constant,
    FunctionName,
    Lazy,
    Overloads,
    Pack,
    Scope,
    Template,
)
from cuda_lsp.semantics.types import (
    AUTO,
    BUILTIN,
    FUNCTION,
    Enumeration,
    Type,
    Unknown,
    without_reference,
)
from cuda_lsp.syntax import ast


def text_of(node: ast.Node) -> str:
    item, first, last = node.at
    text = ""
    for token in item.tokens[first : min(last + 1, first + 40)]:
        needs_space = text[-1:].isalnum() and (token[:1].isalnum() or token[:1] == "_")
        text += " " + token if needs_space else token
    return text


def entity(name: ast.Name, scope: Scope) -> Any:
    """What a name stands for, or None. A function with template arguments is a FunctionName."""
    found: Any = None
    if name.decltype is not None:
        found = scope.evaluate(name.decltype).type
    elif name.rooted:
        found = scope.root
    for position, part in enumerate(name.parts):
        if position == 0 and found is None:
            found = scope.lookup(part.identifier)
        else:
            owner, found = found, member(found, part.identifier)
            if found is None and isinstance(owner, Type) and _is_wholly_known(owner):
                return Unknown(text_of(name), ill_formed=True)
        if type(found) is Lazy:
            found = found.get()
        if found is None:
            return None
        if part.arguments is not None:
            found = with_arguments(found, part.arguments, scope)
    return found


def _is_wholly_known(type: Type) -> bool:
    if isinstance(type, records.Record):
        known_arguments = all(templates.is_known(argument) for argument in type.arguments or ())
        return known_arguments and len(type.bases) == len(type.declaration.bases)
    return not isinstance(type, Unknown) or type.ill_formed


def member(owner: Any, name: str) -> Any:
    if isinstance(owner, Scope):
        return owner.member(name)
    if isinstance(owner, records.Record):
        return owner.scope.member(name)
    return owner.enumerators.get(name) if isinstance(owner, Enumeration) else None


def with_arguments(found: Any, written: Sequence[ast.Expr | ast.TypeExpr], scope: Scope) -> Any:
    if isinstance(found, records.Record) and found.template is not None:  # a class's own name, inside it
        found = found.template
    if isinstance(found, Template):
        return templates.instantiate(found, arguments(written, scope))
    if isinstance(found, Overloads):
        return FunctionName(found, tuple(arguments(written, scope)))
    return found


def packs_in(pattern: ast.Node, scope: Scope) -> dict[str, Pack]:
    """The packs that a pattern names, other than to count them."""
    item, first, last = pattern.at
    tokens = item.tokens
    counted = {
        tokens[at] for at in range(first + 2, last + 1) if tokens[at - 1] == "(" and tokens[at - 2].endswith("...")
    }
    named = dict.fromkeys(token for token in tokens[first : last + 1] if token.isidentifier() and token not in counted)
    return {name: pack for name in named if isinstance(pack := scope.lookup(name), Pack)}


def expansions(pattern: ast.Node, scope: Scope) -> Iterator[Scope]:
    """A scope for each element of the packs that a pattern names."""
    packs = packs_in(pattern, scope)
    for position in range(min((len(pack.items) for pack in packs.values()), default=0)):
        yield Scope(scope, {name: pack.items[position] for name, pack in packs.items()})


def arguments(written: Sequence[ast.Expr | ast.TypeExpr], scope: Scope) -> list[Argument]:
    resolved: list[Argument] = []
    for node in written:
        if isinstance(node, ast.Expansion):
            resolved += (argument(node.pattern, inner) for inner in expansions(node.pattern, scope))
        else:
            resolved.append(argument(node, scope))
    return resolved


def argument(node: ast.Expr | ast.TypeExpr, scope: Scope) -> Argument:
    name = node.name if isinstance(node, ast.NamedType) else node
    if isinstance(name, ast.Name):
        found = entity(name, scope)
        if isinstance(found, Type | Template | Constant):
            return found
        if found is None:
            return Unknown(text_of(name))
        return scope.evaluate(name)
    return type_of(node, scope) if isinstance(node, ast.TypeExpr) else scope.evaluate(node)


def type_of(node: ast.TypeExpr, scope: Scope) -> Type:
    match node:
        case ast.BuiltinType():
            return BUILTIN.get(node.spelling) or Unknown(node.spelling)
        case ast.NamedType():
            found = entity(node.name, scope)
            if isinstance(found, Template):  # its arguments are left to be deduced
                found = templates.instantiate(found, [])
            return found if isinstance(found, Type) else Unknown(text_of(node.name))
        case ast.PointerType():
            return without_reference(type_of(node.to, scope)).pointer
        case ast.ReferenceType():
            return without_reference(type_of(node.to, scope)).reference
        case ast.ArrayType():
            length = scope.integer(node.length) if node.length else None
            return type_of(node.of, scope).array(length if length is None or length >= 0 else None)
        case ast.AutoType():
            return AUTO
        case ast.DeclType():
            type = scope.evaluate(node.operand).type
            return Unknown(type.spelling, ill_formed=True) if isinstance(type, Unknown) else type
        case ast.DefinedType():
            return _defined_type(node.definition, scope)
    return FUNCTION


def _defined_type(definition: ast.Record | ast.Enum, scope: Scope) -> Type:
    key = declare.definition_key(definition)
    found = scope.lookup(key)
    if found is None:
        names: dict[str, Any] = {}
        declare.declare(definition, scope, names)
        found = names.get(key)
    if isinstance(found, Lazy):
        found = found.get()
    return found if isinstance(found, Type) else Unknown(text_of(definition))
