"""Values as the machine holds them: each 32-bit word is one bit of a mask, so a set of live words is an int.

What needs no register of its own has an empty mask (constants, parameters, uniform integers), or borrows the bits
of its operands (parts, pairs, negations).
"""

from __future__ import annotations

from cuda_lsp.ir import arithmetic
from cuda_lsp.ir.values import PART, Graph, Value

_BORROWING = frozenset({arithmetic.NEGATE, arithmetic.PAIR})
_EXTENSIONS = frozenset({arithmetic.SIGN_EXTEND, arithmetic.ZERO_EXTEND})
_UNIFORM_ARITHMETIC = frozenset({"pure", "offset", "part"})


class Instruction:
    __slots__ = ("defines", "needs", "position", "uses", "value")

    def __init__(self, value: Value, defines: int, uses: int, needs: list[Instruction], position: int) -> None:
        self.value = value
        self.defines = defines
        self.uses = uses
        self.needs = needs  # the instructions of the same block that produce its operands
        self.position = position


class Machine:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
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
            if op is PART or op in _BORROWING:
                masks[value] = _words_of(uses, value.offset >> 2, (value.size + 3) >> 2) if op is PART else uses
                producers[value] = needs
                continue
            defines = masks[value] = self.fresh(4 if op in _EXTENSIONS else value.size)
            instruction = Instruction(value, defines, uses, needs, len(instructions))
            instructions.append(instruction)
            producers[value] = [instruction]
            if op in _EXTENSIONS:
                masks[value] |= uses
        return instructions


def _words_of(mask: int, first: int, count: int) -> int:
    words = 0
    for position in range(first + count):
        lowest = mask & -mask
        mask ^= lowest
        if position >= first:
            words |= lowest
    return words
