"""Which words are live where."""

from collections.abc import Callable, Iterable

from cuda_lsp.estimate.machine import Instruction, Machine
from cuda_lsp.ir.values import Op, Value


def live_out(machine: Machine) -> list[int]:
    """The words live at the end of each block, those that its successors' phis take included."""
    blocks, masks = machine.graph.blocks, machine.masks
    outgoing, exposed, defined = [0] * len(blocks), [], []
    for block, instructions in zip(blocks, machine.blocks, strict=True):
        uses = defines = 0
        for instruction in instructions:
            uses |= instruction.uses
            defines |= instruction.defines
        for value in block.values:
            if value.op.kind != "phi":
                break
            defines |= masks[value]
            for predecessor, arg in zip(block.predecessors, value.args, strict=False):
                if type(arg) is Value:
                    outgoing[predecessor.index] |= masks.get(arg, 0)
        exposed.append(uses & ~defines)
        defined.append(defines)
    changed = True
    while changed:
        changed = False
        for block in reversed(blocks):
            index = block.index
            incoming = exposed[index] | (outgoing[index] & ~defined[index])
            for predecessor in block.predecessors:
                if incoming & ~outgoing[predecessor.index]:
                    outgoing[predecessor.index] |= incoming
                    changed |= predecessor.index >= index
    return outgoing


def pressures(backwards: Iterable[Instruction], live: int, scratch: Callable[[Op], int]) -> list[tuple[int, int]]:
    """For each instruction, last first: how many registers are in use while it runs, and the words live then."""
    found = []
    after = live.bit_count()
    for instruction in backwards:
        earlier = live & ~instruction.defines | instruction.uses
        before = earlier.bit_count()
        op = instruction.value.op
        extra = scratch(op) if op.scratch else 0
        found.append((before + extra, earlier) if before > after else (after + extra, live))
        live, after = earlier, before
    return found
