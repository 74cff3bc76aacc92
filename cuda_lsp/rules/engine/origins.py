"""Finds where a launch's block size is written, if changing it there changes the grid to match and nothing else.

It reads the text as written, since that is what a fix edits and macros are names like any other there.
"""

import re
from typing import NamedTuple

from cuda_lsp.report import Launch
from cuda_lsp.rules.engine.facts import Facts
from cuda_lsp.text import Span

_NOT_CODE = re.compile(r'//[^\r\n]*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\r\n])*"')
_NAME = re.compile(r"[A-Za-z_]\w*")
_ONE_DIMENSION = re.compile(r"((?:dim3\s*[({]|\{)\s*)?(?P<size>[^,{}]+?)(?:\s*,\s*1u?){0,2}(?(1)\s*[)}])")
_LONGEST_CHAIN = 4


class _Definition(NamedTuple):
    name: str
    whole: range
    value: range
    scope: range


def block_origin(facts: Facts, launch: Launch) -> Span | None:
    path, lines = launch.span.path, facts.lines(launch.span.path)
    written = (launch.callee, *launch.arguments[:2])
    if lines is None or launch.caller or len(written) < 3 or any(x.in_macro for x in written):
        return None
    text = _NOT_CODE.sub(lambda match: " " * len(match[0]), lines.text)
    callee, grid, block = (range(lines.offset(*x.span[1:3]), lines.offset(*x.span[3:])) for x in written)
    sizes, grids = _chain(text, block), _chain(text, grid)
    origin = _size(text, sizes[-1].value) if sizes else None
    if origin is None or launch.block[1:] != (1, 1):
        return None
    formula = grids[-1].value if grids else grid
    divisor = re.split(r"[/,]", text[formula.start : formula.stop], maxsplit=1)[1:]
    if not any(size.name in _NAME.findall("".join(divisor)) for size in sizes):
        return None
    allowed = [callee, grid, block, *(definition.whole for definition in (*sizes, *grids))]
    elsewhere = [source for other, source in facts.report.sources.items() if other != path]
    for definition in (*sizes, *grids):
        name = re.compile(rf"(?<![\w.]){definition.name}\b")
        uses = name.finditer(text, definition.scope.start, definition.scope.stop)
        if not all(any(use.start() in place for place in allowed) for use in uses):
            return None
        if definition.scope.stop == len(text) and any(map(name.search, elsewhere)):
            return None
    return Span(path, *lines.position(origin.start), *lines.position(origin.stop))


def _size(text: str, value: range) -> range | None:
    """The `n` of `n`, `dim3(n)` or `n, 1, 1`."""
    match = _ONE_DIMENSION.fullmatch(text, value.start, value.stop)
    return range(*match.span("size")) if match else None


def _chain(text: str, value: range) -> list[_Definition]:
    """The definition of the name that is written there, then of the name that is its value, and so on."""
    chain: list[_Definition] = []
    while len(chain) < _LONGEST_CHAIN and (size := _size(text, value)):
        name = _NAME.fullmatch(text, size.start, size.stop)
        definition = _definition(text, name[0], size.start) if name else None
        if definition is None:
            break
        chain.append(definition)
        value = definition.value
    return chain


def _definition(text: str, name: str, use: int) -> _Definition | None:
    pattern = re.compile(
        rf"#[ \t]*define[ \t]+{name}[ \t]+([^\r\n\\]*[^\s\\])(?=[ \t]*[\r\n])"
        rf"|\w[ \t]+{name}\s*(?:=\s*([^;]*[^;\s])|[({{]\s*([^;]*?)\s*[)}}])\s*;"
    )
    *_, last = None, *pattern.finditer(text, 0, use)
    if last is None:
        return None
    end, depth = len(text), 0
    for brace in () if last[1] else re.compile("[{}]").finditer(text, last.end()):
        depth += 1 if brace[0] == "{" else -1
        if depth < 0:
            end = brace.start()
            break
    if end < use:
        return None
    return _Definition(name, range(*last.span()), range(*last.span(last.lastindex or 0)), range(last.start(), end))
