"""Values as the machine holds them: each 32-bit word is one bit of a mask, so a set of live words is an int.

What needs no register of its own has an empty mask (constants, parameters, uniform integers), or borrows the bits
of its operands (parts, pairs, negations).
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Mapping

from cuda_lsp.budget import checkpoint
from cuda_lsp.ir import arithmetic
from cuda_lsp.ir.values import OFFSET, PART, Graph, Value

_BORROWING = frozenset({arithmetic.NEGATE, arithmetic.PAIR})
_EXTENSIONS = frozenset({arithmetic.SIGN_EXTEND, arithmetic.ZERO_EXTEND})
_UNIFORM_ARITHMETIC = frozenset({"pure", "offset", "part"})
_ADDRESSING = frozenset({arithmetic.INDEX, OFFSET, *(arithmetic.INTEGER["+", size] for size in (4, 8))})
_MOST_ROOTS, _SHARED, _DEEPEST = 3, 4, 8


class Instruction:
    __slots__ = ("defines", "needs", "position", "scratch", "uses", "value")

    def __init__(self, value: Value, defines: int, uses: int, needs: list[Instruction], position: int) -> None:
        self.value = value
        self.defines = defines
        self.uses = uses
        self.needs = needs  # the instructions of the same block that produce its operands
        self.position = position
        self.scratch = value.op.scratch


class Machine:
    def __init__(self, graph: Graph, callees: Mapping[Graph, int], recomputed: Container[Value] = ()) -> None:
        """`callees` gives the registers that each real callee needs."""
        self.callees = callees
        self.graph = graph
        self.recomputed = recomputed
        self.words = 0
        self.masks: dict[Value, int] = {}
        self.uniform: set[Value] = set()
        self.blocks = [self.select(block.values) for block in graph.blocks]

    def fresh(self, size: int) -> int:
        count = (size + 3) >> 2
        self.words += count
        return ((1 << count) - 1) << (self.words - count)

    def select(self, values: list[Value]) -> list[Instruction]:
        """Give each value its words, and return those that are instructions."""
        checkpoint()
        masks, uniform = self.masks, self.uniform
        instructions: list[Instruction] = []
        producers: dict[Value, list[Instruction]] = {}
        for value in values:
            op, inputs = value.op, value.inputs
            kind = op.kind
            if kind == "phi":
                masks[value] = self.fresh(value.size)
                continue
            is_integer = kind in _UNIFORM_ARITHMETIC and not op.scratch and (not op.floating or op is arithmetic.NEGATE)
            if kind == "uniform" or (is_integer and uniform.issuperset(inputs)):
                uniform.add(value)
                masks[value] = 0
                continue
            uses = 0
            needs: list[Instruction] = []
            for arg in inputs:
                uses |= masks.get(arg, 0)
                if arg in producers:
                    needs += producers[arg]
            if op is PART or op in _BORROWING or value in self.recomputed:
                masks[value] = _words_of(uses, value.offset >> 2, (value.size + 3) >> 2) if op is PART else uses
                producers[value] = needs
                continue
            defines = masks[value] = self.fresh(4 if op in _EXTENSIONS else value.size)
            instruction = Instruction(value, defines, uses, needs, len(instructions))
            if op.callees:
                instruction.scratch += max(self.callees.get(callee, 0) for callee in op.callees)
            instructions.append(instruction)
            producers[value] = [instruction]
            if op in _EXTENSIONS:
                masks[value] |= uses
        return instructions


def recomputable(graph: Graph, uniform: set[Value]) -> set[Value]:
    """Cheap integers, mostly addresses, that the compiler computes again at each use when registers run short.

    That pays if it keeps no more alive: when the value follows from one other, or from a few that many share.
    """
    users = Counter(arg for value in graph.values for arg in value.inputs)
    roots: dict[Value, frozenset[Value]] = {}
    depth: dict[Value, int] = {}
    for value in graph.values:
        op = value.op
        if (
            op.kind not in ("pure", "offset")
            or op.floating
            or op.scratch
            or not value.size
            or value in uniform
            or op.instructions > 3
        ):
            continue
        inputs = [arg for arg in value.inputs if arg not in uniform]
        steps = 1 + max((depth.get(arg, 0) for arg in inputs), default=0)
        sources = frozenset().union(*(roots.get(arg) or (arg,) for arg in inputs))
        is_single = len(sources) == 1 and all(source.size <= max(value.size, 4) for source in sources)
        is_shared = (
            len(sources) <= _MOST_ROOTS
            and all(users[arg] >= _SHARED or arg in roots for arg in inputs)
            and op in _ADDRESSING
        )
        if steps <= _DEEPEST and (is_single or is_shared):
            roots[value], depth[value] = sources, steps
    return set(roots)


def _words_of(mask: int, first: int, count: int) -> int:
    words = 0
    for position in range(first + count):
        lowest = mask & -mask
        mask ^= lowest
        if position >= first:
            words |= lowest
    return words
