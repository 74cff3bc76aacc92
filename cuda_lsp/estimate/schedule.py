"""Orders for a block: one that spares registers, and two that hide latency. ptxas lands between them."""

from heapq import heappop, heappush

from cuda_lsp.budget import checkpoint
from cuda_lsp.estimate.machine import Instruction
from cuda_lsp.ir.simplify import accessed
from cuda_lsp.ir.values import SIDE_EFFECTS, Value

_LATENCY = {"global": 300, "local": 300, "shared": 30, "constant": 30, "code": 30}
_FENCES = frozenset({"library", "call", "branch"})  # nothing moves across these
ISSUE = 2


def space_of(value: Value) -> str:
    region = accessed(value)
    return value.op.space or (region.space if region else "global")


def _memory_class(value: Value) -> object:
    region = accessed(value)
    return region if region is not None and (region.distinct or region.space == "constant") else space_of(value)


def latency(value: Value) -> int:
    kind = value.op.kind
    if kind in ("load", "atomic"):
        return _LATENCY[space_of(value)]
    if kind == "texture":
        return 300
    if kind in ("warp", "mma", "thread"):
        return 24
    return 24 if value.op.floating and value.size == 8 else 2 + 2 * min(value.op.instructions, 20)


def orderings(block: list[Instruction]) -> list[list[Instruction]]:
    """For each instruction, the earlier ones that it must follow: its operands' and those that memory imposes."""
    found = []
    last_effect: Instruction | None = None
    last_barrier: Instruction | None = None
    last_write: dict[object, Instruction] = {}
    reads: dict[object, list[Instruction]] = {}
    for instruction in block:
        value, earlier = instruction.value, instruction.needs
        kind = value.op.kind
        if kind in ("load", "texture"):
            memory = _memory_class(value) if kind == "load" else "texture"
            reads.setdefault(memory, []).append(instruction)
            if (writer := last_write.get(memory, last_barrier)) is not None:
                earlier = [*earlier, writer]
        elif kind in SIDE_EFFECTS:
            earlier = [*earlier, last_effect] if last_effect else [*earlier]
            last_effect = instruction
            if kind in ("store", "atomic"):
                memory = _memory_class(value)
                earlier += reads.pop(memory, ())
                last_write[memory] = instruction
            elif kind in ("barrier", "call"):
                earlier += (read for group in reads.values() for read in group)
                reads, last_write, last_barrier = {}, {}, instruction
        found.append(earlier)
    return found


def frugal_order(block: list[Instruction], earlier: list[list[Instruction]], live_out: int) -> list[Instruction]:
    """Source order, except that an instruction which would raise the pressure waits until it is needed."""
    checkpoint()
    dying, live = [0] * len(block), live_out
    for instruction in reversed(block):
        dying[instruction.position] = instruction.uses & ~live
        live = live & ~instruction.defines | instruction.uses
    order: list[Instruction] = []
    placed = bytearray(len(block))
    waiting = 0  # words not yet produced

    def place(root: Instruction) -> None:
        nonlocal waiting
        stack = [root]
        while stack:
            top = stack[-1]
            missing = [other for other in earlier[top.position] if not placed[other.position]]
            if missing and not placed[top.position]:
                stack += reversed(missing)
            elif not placed[stack.pop().position]:
                placed[top.position] = 1
                waiting &= ~top.defines
                order.append(top)

    for instruction in block:
        kind = instruction.value.op.kind
        freed = (dying[instruction.position] & ~waiting).bit_count()
        if kind in SIDE_EFFECTS or kind == "library" or (freed and freed >= instruction.defines.bit_count()):
            place(instruction)
        else:
            waiting |= instruction.defines
    for instruction in block:
        if not placed[instruction.position]:
            place(instruction)
    return order


def eager_order(block: list[Instruction], earlier: list[list[Instruction]]) -> list[Instruction]:
    """List scheduling by critical path, between one fence and the next."""
    order: list[Instruction] = []
    start = 0
    for instruction in block:
        if instruction.value.op.kind in _FENCES:
            order += _list_schedule(block, earlier, start, instruction.position)
            order.append(instruction)
            start = instruction.position + 1
    return order + _list_schedule(block, earlier, start, len(block))


def _list_schedule(
    block: list[Instruction], earlier: list[list[Instruction]], start: int, end: int
) -> list[Instruction]:
    count = end - start
    if count < 3:
        return block[start:end]
    checkpoint()
    latencies = [latency(instruction.value) for instruction in block[start:end]]
    followers: list[list[tuple[int, int]]] = [[] for _ in range(count)]
    blockers, path = [0] * count, latencies.copy()
    for at in range(count - 1, -1, -1):
        operands = len(block[start + at].needs)
        for number, other in enumerate(earlier[start + at]):
            before = other.position - start
            if before >= 0:
                delay = latencies[before] if number < operands else ISSUE
                followers[before].append((at, delay))
                blockers[at] += 1
                if path[at] + delay > path[before]:
                    path[before] = path[at] + delay
    ready_at = [0] * count
    pending = [(0, at) for at in range(count) if not blockers[at]]
    ready: list[tuple[int, int]] = []
    order, clock = [], 0
    while pending or ready:
        if not ready:
            clock = max(clock, pending[0][0])
        while pending and pending[0][0] <= clock:
            at = heappop(pending)[1]
            heappush(ready, (-path[at], at))
        at = heappop(ready)[1]
        order.append(block[start + at])
        for follower, delay in followers[at]:
            if clock + delay > ready_at[follower]:
                ready_at[follower] = clock + delay
            blockers[follower] -= 1
            if not blockers[follower]:
                heappush(pending, (ready_at[follower], follower))
        clock += ISSUE
    return order


def timely_order(block: list[Instruction], earlier: list[list[Instruction]]) -> list[Instruction]:
    """List scheduling from the end: everything as late as it can be without making its users wait."""
    blockers, due = [0] * len(block), [0] * len(block)
    for others in earlier:
        for other in others:
            blockers[other.position] += 1
    order: list[Instruction] = []
    pending: list[tuple[int, int]] = []
    clock, end = 0, len(block)

    def place(at: int, fence: int) -> None:
        order.append(block[at])
        operands = len(block[at].needs)
        for number, other in enumerate(earlier[at]):
            before = other.position
            when = clock + (latency(other.value) if number < operands else ISSUE)
            if when > due[before]:
                due[before] = when
            blockers[before] -= 1
            if not blockers[before] and before > fence:
                heappush(pending, (due[before], before))

    for fence in reversed([-1, *(each.position for each in block if each.value.op.kind in _FENCES)]):
        pending += sorted((due[at], at) for at in range(fence + 1, end) if not blockers[at])
        ready: list[int] = []
        while pending or ready:
            if not ready:
                clock = max(clock, pending[0][0])
            while pending and pending[0][0] <= clock:
                heappush(ready, -heappop(pending)[1])
            place(-heappop(ready), fence)
            clock += ISSUE
        if fence >= 0:
            place(fence, fence)
        end = fence
    order.reverse()
    return order
