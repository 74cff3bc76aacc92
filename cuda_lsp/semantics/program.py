"""The namespaces of one translation unit, kept across edits.

An item is parsed only when one of its names is looked up. After an edit, an item is stale if it mentions a name
that a changed or stale item declares; the entities of stale items are dropped, and all that was computed from
them goes with them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from cuda_lsp.semantics import declare, resolve
from cuda_lsp.semantics.entities import Constant, Lazy, Overloads, Scope
from cuda_lsp.syntax import Item, ast

Path = tuple[str, ...]


class Namespace(Scope):
    __slots__ = ("_own", "_used", "path", "program")

    def __init__(self, program: Program, path: Path, parent: Namespace | None) -> None:
        super().__init__(parent)
        self.program = program
        self.path = path
        self._own: dict[str, Any] = {}
        self._used: list[Namespace] | None = None

    @property
    def prefix(self) -> str:
        return "".join(f"{part}::" for part in self.path)

    def member(self, name: str) -> Any:
        if name not in self.names:
            found = [entity for space in self._visible() if (entity := space.own(name)) is not None]
            if len(found) > 1 and isinstance(first := _resolved(found[0]), Overloads):
                sets = dict.fromkeys(entity for entity in map(_resolved, found) if isinstance(entity, Overloads))
                merged = Overloads(name, (definition for overloads in sets for definition in overloads.definitions))
                found = [merged if len(sets) > 1 else first]
            self.names[name] = found[0] if found else None
        return self.names[name]

    def own(self, name: str) -> Any:
        """What this namespace itself declares by that name."""
        if name not in self._own:
            self._own[name] = self.program.load(self, name)
        return self._own[name]

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            self.names.pop(name, None)
            self._own.pop(name, None)

    def _visible(self) -> list[Namespace]:
        """This namespace, its twin in the prelude, and those that using-directives bring in."""
        if self._used is None:
            used = self._used = [self]
            builtins = self.program.builtins
            if builtins is not None and self.path in builtins.paths:
                used += builtins.namespace(self.path)._visible()
            for directive in self.program.directives(self.path):
                target = resolve.entity(directive.target, self)
                if isinstance(target, Namespace):
                    used += [space for space in target._visible() if space not in used]
                self.names.clear()
        return self._used


def _resolved(entity: Any) -> Any:
    return entity.get() if isinstance(entity, Lazy) else entity


def namespace_of(scope: Scope) -> Namespace:
    while not isinstance(scope, Namespace):
        assert scope.parent is not None
        scope = scope.parent
    return scope


def _path(item: Item) -> Path:
    return tuple(filter(None, item.namespace))


def _name_of(declaration: ast.Decl) -> ast.Name | None:
    return declaration.name if isinstance(declaration, ast.Function | ast.Variable | ast.Record) else None


class Program:
    def __init__(self, evaluator: Callable[[ast.Expr, Scope], Constant], builtins: Program | None) -> None:
        self.builtins = builtins
        self.items: tuple[Item, ...] = ()
        self.paths: set[Path] = {()}
        self._evaluator = evaluator
        self._declaring: dict[str, list[Item]] = {}
        self._reset()

    def _reset(self) -> None:
        self._spaces: dict[Path, Namespace] = {(): Namespace(self, (), None)}
        self._spaces[()].evaluator = self._evaluator
        self._declared: dict[Item, dict[str, Any]] = {}

    def namespace(self, path: Path) -> Namespace:
        if path not in self._spaces:
            self._spaces[path] = Namespace(self, path, self.namespace(path[:-1]))
        return self._spaces[path]

    def scope_of(self, item: Item) -> Namespace:
        return self.namespace(_path(item))

    def update(self, items: tuple[Item, ...]) -> set[Item]:
        """Take the unit's new items, and return those whose meaning may have changed, with those removed."""
        old, new = set(self.items), set(items)
        changed = old ^ new
        if not changed and items == self.items:
            return changed
        reordered = [item for item in items if item in old] != [item for item in self.items if item in new]
        self.items = items
        for item in changed & old:
            for name in item.names:
                self._declaring[name].remove(item)
                if not self._declaring[name]:
                    del self._declaring[name]
        for item in changed & new:
            for name in item.names:
                self._declaring.setdefault(name, []).append(item)
        paths = {
            path[:end]
            for path in {*map(_path, {item.namespace: item for item in items}.values())}
            for end in range(len(path) + 1)
        }
        # Operators and using-directives act on code that never names them.
        unnamed = any(item.is_using_directive or any(map(_is_operator, item.names)) for item in changed)
        if not old or reordered or unnamed or paths | {()} != self.paths:
            self.paths = paths | {()}
            self._reset()
            return old | new
        return self._invalidate(changed, old)

    def _invalidate(self, changed: set[Item], old: set[Item]) -> set[Item]:
        # Nothing inlines a kernel, so only a change to its head can matter to other items.
        heads = [{item.head for item in changed if item.is_kernel and (item in old) == was} for was in (True, False)]
        same_heads = heads[0] & heads[1]
        dirty = {name for item in changed if not (item.is_kernel and item.head in same_heads) for name in item.names}
        stale, fresh = set(changed), dirty
        while fresh:
            hit = [item for item in self.items if not item.identifiers.isdisjoint(fresh)]
            stale.update(hit)
            spreading = (item for item in hit if not item.is_kernel or not fresh.isdisjoint(item.head))
            fresh = {name for item in spreading for name in item.names} - dirty
            if any(map(_is_operator, fresh)):
                self._reset()
                return old | set(self.items)
            dirty |= fresh
        names = {name for item in stale for name in item.names}
        for item in stale:
            names.update(self._declared.pop(item, ()))
        for space in self._spaces.values():
            space.forget(names)
        return stale

    def declaring(self, name: str) -> list[Item]:
        items = self._declaring.get(name, [])
        return sorted(items, key=self.items.index) if len(items) > 1 else items

    def directives(self, path: Path) -> Iterator[ast.UsingNamespace]:
        for item in self.items:
            if item.is_using_directive and _path(item) == path:
                yield from (found for found in item.declarations() if isinstance(found, ast.UsingNamespace))

    def qualified(self, owner: str, name: str) -> Iterator[ast.Decl]:
        """Declarations of the form `owner::name`."""
        for item in self.declaring(name):
            for declaration in item.declarations() if owner in item.identifiers else ():
                written = _name_of(declaration)
                if written and [part.identifier for part in written.parts[-2:]] == [owner, name]:
                    yield declaration

    def load(self, space: Namespace, name: str) -> Any:
        path = (*space.path, name)
        if path in self.paths or (
            self.builtins is not None and path in self.builtins.paths and name not in self._declaring
        ):
            return self.namespace(path)
        names: dict[str, Any] = {}
        for item in self.declaring(name):
            if _path(item) != space.path[: len(_path(item))]:
                continue
            for declaration in item.declarations():
                written = _name_of(declaration)
                qualifier = tuple(part.identifier for part in written.parts[:-1]) if written else ()
                if _path(item) + qualifier == space.path:
                    self._declare(declaration, item, space, name, names)
        return names.get(name)

    def _declare(self, declaration: ast.Decl, item: Item, space: Namespace, name: str, names: dict[str, Any]) -> None:
        """Types and enumerators are entered once for all the names of their item, so that those agree."""
        if isinstance(declaration, ast.Enum) or (isinstance(declaration, ast.Record) and declaration.template is None):
            shared = self._declared.setdefault(item, {})
            key = declare.definition_key(declaration)
            if key not in shared:
                declare.declare(declaration, space, shared)
                space.names[key] = shared.get(key)
            is_forward = isinstance(declaration, ast.Record) and declaration.members is None
            if name in shared and not (is_forward and name in names) and not isinstance(names.get(name), Overloads):
                names[name] = shared[name]
        else:
            declare.declare(declaration, space, names)


def _is_operator(name: str) -> bool:
    return name.startswith("operator") and not name.isidentifier()
