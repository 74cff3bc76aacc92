"""Ties a report's kernels to the compiler's symbols, and names them in source."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from cuda_lsp.report import Function

_UNNAMED_SCOPE = re.compile(r"(?:\(anonymous namespace\)|_INTERNAL_\w+)::")  # nvcc puts static functions in the second
# A function as a template argument: `&f(int)`, `&(f(int))` or `&(void f<int>(int))`.
_FUNCTION_ARGUMENT = re.compile(r"&(\()?(?:[\w:]+[ *&]+)*([\w:]+(?:<[^()]*>)?)\((?:[^()]|\([^()]*\))*\)(?(1)\))")
_PRIVATE_PREFIX = re.compile(r"__nv_static_(\d+)_")  # with -rdc; the number is the length of a module's id
_CAST = re.compile(r"\([\w: ]+\)(?=-?\d)")
_SUFFIX = re.compile(r"\b(\d+)[ul]+\b")
_QUALIFIER = re.compile(r"\w+::")


class _Name(NamedTuple):
    instance: str
    parameters: tuple[str, ...] | None  # None: `extern "C"`, or of a kernel that may not be guessed at


def match_symbols(kernels: Sequence[Function], symbols: Iterable[str]) -> dict[int, str]:
    """The symbol of each kernel that has one, by the kernel's index.

    The analyser does not read library headers, so it may spell a type differently from the compiler. Ever looser
    spellings are tried on what is left, and a pair is made only when it is alone on both sides.
    """
    ours = {index: _Name(kernel.instance, kernel.parameters) for index, kernel in enumerate(kernels)}
    theirs = {symbol: _demangle(symbol) for symbol in symbols}
    pairs: dict[int, str] = {}

    def pair_by(key: Callable[[_Name], Hashable], candidates: Iterable[int]) -> None:
        groups: dict[Hashable, tuple[list[int], list[str]]] = defaultdict(lambda: ([], []))
        for index in candidates:
            groups[key(ours[index])][0].append(index)
        for symbol, name in theirs.items():
            groups[key(name)][1].append(symbol)
        for indices, found in groups.values():
            if len(indices) == len(found) == 1:
                pairs[indices[0]] = found[0]
                del ours[indices[0]], theirs[found[0]]

    pair_by(lambda name: (_plain(name.instance), *map(_plain, name.parameters or ())), ours)
    pair_by(lambda name: (_loose(name.instance), *map(_loose, name.parameters or ())), ours)
    pair_by(lambda name: (_plain(name.instance), len(name.parameters or ())), ours)
    pair_by(lambda name: _plain(name.instance), ours)
    pair_by(lambda name: _loose(name.instance), ours)
    # A closure or a library's type has no spelling in common, but its template's name and numbers do.
    pair_by(lambda name: _outline(name.instance), [index for index in ours if kernels[index].instantiated])
    return pairs


def address_of(kernel: Function, others: Iterable[Function]) -> str:
    """An expression for the kernel's address at file scope, which instantiates it."""
    address = "&" + as_source(kernel.instance)
    if any(other.instance == kernel.instance and other.parameters != kernel.parameters for other in others):
        address = f"static_cast<void (*)({as_source(', '.join(kernel.parameters))})>({address})"
    return address


def _demangle(symbol: str) -> _Name:
    import pycxxfilt

    if private := _PRIVATE_PREFIX.match(symbol):
        symbol = symbol[private.end() + int(private[1]) + 1 :]
    try:
        signature = pycxxfilt.demangle(symbol) if symbol.startswith("_Z") else None
    except ValueError:
        signature = None
    if signature is None:
        return _Name(symbol, None)
    commas, depth = [len(signature) - 1], 0
    for position in range(len(signature) - 1, -1, -1):
        character = signature[position]
        depth += (character in ")>") - (character in "(<")
        if depth == 0 or (depth == 1 and character == ","):
            commas.append(position)
        if depth == 0:
            break
    commas.reverse()
    parameters = (signature[start + 1 : end].strip() for start, end in pairwise(commas))
    return _Name(signature[: commas[0]].removeprefix("void "), tuple(filter(None, parameters)))


def as_source(spelling: str) -> str:
    """A demangled name without what C++ has no way to write."""
    return _FUNCTION_ARGUMENT.sub(r"&\2", _UNNAMED_SCOPE.sub("", spelling))


def _plain(spelling: str) -> str:
    return as_source(spelling).replace(" ", "")


def _loose(spelling: str) -> str:
    spelling = _SUFFIX.sub(r"\1", _CAST.sub("", as_source(spelling)))
    spelling = re.sub(r"\b(true|false)\b", lambda word: str(int(word[0] == "true")), spelling)
    return _plain(re.sub(r"\b(const|__restrict__|restrict)\b", "", _QUALIFIER.sub("", spelling)))


def _outline(instance: str) -> Hashable:
    name, _, arguments = _loose(instance).partition("<")
    return name, *re.findall(r"(?<![^,<])-?\d+(?=[,>])", arguments)
