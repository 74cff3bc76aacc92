"""Works out what decides, at run time, whether a block of host code is reached.

A branch controls a block if one of its sides leads there and another does not. What the branch asks about is found by
following its condition back to the values that CUDA gave.
"""

from collections.abc import Iterable
from functools import cached_property, reduce
from operator import and_, or_
from typing import Literal

from cuda_lsp.ir.builder import Builder
from cuda_lsp.ir.values import BRANCH, Block, Op, Value

Guard = Literal["none", "condition", "capability", "limit"]
GUARDS: tuple[Guard, ...] = ("none", "condition", "capability", "limit")  # each excuses more than the last

STATUS = Op("status")  # the error code of a call to CUDA
CAPABILITY = Op("capability")
LIMIT = Op("limit")

# Members of cudaDeviceProp and cudaFuncAttributes, and the attributes that ask for the same.
_CAPABILITY_NAMES = "major minor cudaDevAttrComputeCapabilityMajor cudaDevAttrComputeCapabilityMinor"
_LIMIT_NAMES = (
    "maxThreadsPerBlock maxThreadsDim maxGridSize regsPerBlock numRegs sharedMemPerBlock sharedMemPerBlockOptin "
    "sharedMemPerMultiprocessor maxDynamicSharedSizeBytes cudaDevAttrMaxThreadsPerBlock "
    "cudaDevAttrMaxRegistersPerBlock cudaDevAttrMaxSharedMemoryPerBlock cudaDevAttrMaxSharedMemoryPerBlockOptin "
    "cudaDevAttrMaxSharedMemoryPerMultiprocessor"
)
QUERIES = {
    **dict.fromkeys(_CAPABILITY_NAMES.split(), CAPABILITY),
    **dict.fromkeys(_LIMIT_NAMES.split(), LIMIT),
    **{f"cudaDevAttrMax{what}Dim{axis}": LIMIT for what in ("Block", "Grid") for axis in "XYZ"},
}


def strongest(guards: Iterable[Guard]) -> Guard:
    return max(guards, key=GUARDS.index, default="none")


class Control:
    """The control flow of a finished evaluation. `launching` are the blocks that launch, or call what may."""

    def __init__(self, ir: Builder, launching: Iterable[Block]) -> None:
        self._ir = ir
        self._launching = sum({block.bit for block in launching})
        self._successors: list[list[Block]] = [[] for _ in ir.blocks]
        self._reach = [block.bit for block in ir.blocks]  # without going round a loop
        for block in reversed(ir.blocks):
            for before in block.predecessors:
                if before.index < block.index:
                    self._successors[before.index].append(block)
                    self._reach[before.index] |= self._reach[block.index]

    def is_reached(self, block: Block) -> bool:
        return self._leads(self._ir.entry, block)

    def guard(self, block: Block) -> Guard:
        return strongest(self._guard(at, asks, block) for at, asks, decided in self._deciding if decided & block.bit)

    @cached_property
    def _deciding(self) -> list[tuple[Block, Guard, int]]:
        """Each branch, with the blocks that only some of its sides lead to."""
        found = []
        for branch, asks in self._branches:
            reached = [self._reach[side.index] for side in self._successors[branch.index]]
            found.append((branch, asks, reduce(or_, reached, 0) & ~reduce(and_, reached, -1)))
        return found

    def _guard(self, branch: Block, asks: Guard, block: Block) -> Guard:
        sides = self._successors[branch.index]
        bypasses = [side for side in sides if not self._leads(side, block)]
        if asks == "none":  # a check for errors, unless there is another launch to fall back on
            beyond = self._reach[block.index]
            has_fallback = any(self._reach[side.index] & self._launching & ~beyond for side in bypasses)
            return "condition" if has_fallback else "none"
        return asks

    def _leads(self, start: Block, end: Block) -> bool:
        return bool(self._reach[start.index] & end.bit)

    @cached_property
    def _branches(self) -> list[tuple[Block, Guard]]:
        """Each branch, with what its condition asks about; "none" if that is only whether CUDA reported an error."""
        asks: dict[Value, Guard] = {}
        tested: dict[Block, Guard] = {}
        for value in self._ir.values:
            inputs = [asks.get(arg, "condition") for arg in value.args if type(arg) is Value]
            if value.op is STATUS or value.op is CAPABILITY or value.op is LIMIT:
                asks[value] = "none" if value.op is STATUS else "capability" if value.op is CAPABILITY else "limit"
            elif value.op is BRANCH:
                tested[value.block] = strongest(inputs)
            elif value.op.kind == "phi":  # `a && b` is b or a constant, as a decides
                deciding = (tested.get(before, "none") for before in value.block.predecessors)
                asks[value] = strongest((*(inputs or ["condition"]), *deciding))
            elif inputs:
                asks[value] = strongest(inputs)
        return list(tested.items())
