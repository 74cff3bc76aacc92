"""What lowering notices on the way, besides the code. An abandoned attempt takes its events with it."""

import math
from typing import Literal, NamedTuple

from cuda_lsp.semantics.entities import Instance
from cuda_lsp.syntax import ast


class NotUnderstood(NamedTuple):
    what: str


class Summarised(NamedTuple):
    what: str


class Demoted(NamedTuple):
    """A local object cannot live in registers, unless the compiler will pay `cost` instructions for this access."""

    declaration: ast.Node
    cause: Literal["indexed write", "indexed read", "address escapes", "written parameter"]
    at: ast.Tokens
    cost: float = math.inf


class Expanded(NamedTuple):
    """An inlined call, and the values that it emitted."""

    instance: Instance
    first: int
    end: int
    merged: int  # instructions saved by reusing equal calls
    outermost: bool  # no other instance of the same function was being expanded


class Unrolled(NamedTuple):
    """An outermost `#pragma unroll`, and the values that it emitted."""

    pragma: ast.Unroll
    copies: int
    first: int
    end: int
    indexes_registers: bool


class Recursed(NamedTuple):
    cycle: tuple[Instance, ...]
    call: ast.Tokens
