"""Positions in the source: which of them a description uses, and how to move it when only they change."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from operator import attrgetter
from types import NoneType
from typing import Any, Protocol

from cuda_lsp.report import Details, Function
from cuda_lsp.syntax import Item, Unit, ast
from cuda_lsp.text import Span


class Places(Protocol):
    """The part of a Unit that turns tokens into positions."""

    def __contains__(self, item: object) -> bool: ...
    def line(self, at: ast.Tokens) -> int: ...
    def span(self, at: ast.Tokens) -> Span: ...
    def is_exact(self, at: ast.Tokens) -> bool: ...


class Recorder:
    """Places that remember the items asked about, so that no description can depend on one unnoticed."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.items: set[Item] = set()

    def __contains__(self, item: object) -> bool:
        return item in self.unit

    def line(self, at: ast.Tokens) -> int:
        self.items.add(at.item)
        return self.unit.line(at)

    def span(self, at: ast.Tokens) -> Span:
        self.items.add(at.item)
        return self.unit.span(at)

    def is_exact(self, at: ast.Tokens) -> bool:
        self.items.add(at.item)
        return self.unit.is_exact(at)


class Shift:
    """All that stands in one file from line `first` on has moved down by `lines`."""

    def __init__(self, path: str, first: int, lines: int) -> None:
        self.path = path
        self.first = first
        self.lines = lines

    def function(self, function: Function) -> Function:
        """Far quicker than describing it again."""
        has_moved = function.span.path == self.path and function.span.line >= self.first
        lines = self.lines if has_moved else 0
        details: dict[int, Details] = {}  # targets share theirs
        targets = {}
        for arch, figures in function.targets.items():
            old = figures.details
            if id(old) not in details:
                pressure = tuple([(line + lines, live) for line, live in old.pressure])
                details[id(old)] = self._record(old, pressure=pressure)
            peak_line = figures.peak_line and figures.peak_line + lines
            targets[arch] = self._record(figures, details=details[id(old)], peak_line=peak_line)
        moved: Function = self._record(function, targets=targets)
        return moved

    def _record(self, record: Any, **known: object) -> Any:
        """A copy of any of the report's classes, with its spans moved and with `known` fields as given."""
        kind: type = type(record)
        positions, read = _layout(kind)
        values = list(read(record))
        for name in known:
            values[positions[name]] = None
        values = [value if type(value) in _PLAIN else self._value(value) for value in values]
        for name, value in known.items():
            values[positions[name]] = value
        return kind(*values)

    def _value(self, value: Any) -> Any:
        kind = type(value)
        if kind is Span:
            path, line, column, end_line, end_column = value
            is_above = line < self.first or path != self.path
            return value if is_above else Span(path, line + self.lines, column, end_line + self.lines, end_column)
        if kind in _PLAIN or not value:
            return value
        return tuple(map(self._value, value)) if kind is tuple else self._record(value)


_PLAIN = frozenset({int, float, bool, str, NoneType})


@cache
def _layout(kind: Any) -> tuple[dict[str, int], Callable[[Any], tuple[Any, ...]]]:
    names = [field.name for field in fields(kind)]
    return {name: position for position, name in enumerate(names)}, attrgetter(*names)
