"""Which words are live where."""

from cuda_lsp.budget import checkpoint
from cuda_lsp.estimate.machine import Instruction, Machine
from cuda_lsp.ir.values import Value

IN_FLIGHT = 8  # instructions
_ASYNCHRONOUS = frozenset({"load", "store", "atomic", "texture", "warp"})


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
        checkpoint()
        changed = False
        for block in reversed(blocks):
            index = block.index
            incoming = exposed[index] | (outgoing[index] & ~defined[index])
            for predecessor in block.predecessors:
                if incoming & ~outgoing[predecessor.index]:
                    outgoing[predecessor.index] |= incoming
                    changed |= predecessor.index >= index
    return outgoing


def pressures(order: list[Instruction], live: int) -> list[tuple[int, int]]:
    """For each instruction: how many registers are in use while it runs, and which words are live then."""
    found = []
    after = live.bit_count()
    for instruction in reversed(order):
        earlier = live & ~instruction.defines | instruction.uses
        before = earlier.bit_count()
        found.append((before + instruction.scratch, earlier) if before > after else (after + instruction.scratch, live))
        live, after = earlier, before
    found.reverse()
    return found


def peak(order: list[Instruction], live: int) -> int:
    """The highest of those pressures."""
    checkpoint()
    most = count = live.bit_count()
    for instruction in reversed(order):
        after = count
        live = live & ~instruction.defines | instruction.uses
        count = live.bit_count()
        if instruction.scratch:
            most = max(most, max(count, after) + instruction.scratch)
        elif count > most:
            most = count
    return most


def peak_in_flight(order: list[Instruction], live: int) -> int:
    """The peak if each access keeps its operands a while longer, as ptxas lets it when registers are plenty."""
    held = [0] * IN_FLIGHT + [each.uses if each.value.op.kind in _ASYNCHRONOUS else 0 for each in order]
    for words in held[len(order) :]:
        live |= words
    most = live.bit_count()
    for position in range(len(order) - 1, -1, -1):
        instruction = order[position]
        live = live & ~instruction.defines | instruction.uses | held[position]
        if (count := live.bit_count()) > most:
            most = count
    return most
