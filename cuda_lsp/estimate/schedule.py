"""Orders for a block: one that spares registers, and two that hide latency. ptxas lands between them."""

from heapq import heappop, heappush
from itertools import pairwise

from cuda_lsp.budget import checkpoint
from cuda_lsp.estimate.machine import Instruction
from cuda_lsp.ir.simplify import accessed
from cuda_lsp.ir.values import SIDE_EFFECTS, Value

_LATENCY = {"global": 300, "local": 300, "shared": 30, "constant": 30, "code": 30}
_FENCES = frozenset({"library", "call", "branch"})  # nothing moves across these
_NEVER_DELAYED = SIDE_EFFECTS | {"library"}
ISSUE = 2


def space_of(value: Value) -> str:
    region = accessed(value)
    return value.op.space or (region.space if region else "global")


def _memory_class(value: Value) -> object:
    region = accessed(value)
    return region if region is not None and (region.distinct or region.space == "constant") else space_of(value)


def latency(value: Value) -> int:
    op = value.op
    kind = op.kind
    if kind in ("load", "atomic"):
        return _LATENCY[space_of(value)]
    if kind == "texture":
        return 300
    if kind in ("warp", "mma", "thread") or (op.floating and value.size == 8):
        return 24
    return 2 + 2 * op.instructions if op.instructions < 20 else 42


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


def frugal_order(block: list[Instruction], earlier: list[list[Instruction]], live_out: set[int]) -> list[Instruction]:
    """Source order, except that an instruction which would raise the pressure waits until it is needed."""
    checkpoint()
    last_use = {word: instruction for instruction in block for word in instruction.uses}
    dying: list[list[int]] = [[] for _ in block]
    for word, instruction in last_use.items():
        if word not in live_out:
            dying[instruction.position].append(word)
    placed: dict[Instruction, None] = {}  # in order
    waiting: set[int] = set()  # words not yet produced

    def place(root: Instruction) -> None:
        stack = [(root, iter(earlier[root.position]))]
        while stack:
            for other in stack[-1][1]:
                if other not in placed:
                    stack.append((other, iter(earlier[other.position])))
                    break
            else:
                done = stack.pop()[0]
                placed[done] = None
                waiting.difference_update(done.defines)

    for instruction, ended in zip(block, dying, strict=True):
        freed = len(ended) if waiting.isdisjoint(ended) else len(ended) - len(waiting.intersection(ended))
        if (freed and freed >= len(instruction.defines)) or instruction.value.op.kind in _NEVER_DELAYED:
            place(instruction)
        else:
            waiting.update(instruction.defines)
    for instruction in block:
        if instruction not in placed:
            place(instruction)
    return list(placed)


class Timing:
    """A block's dependences, each with the cycles that must pass, in both directions.

    The schedulers' heaps hold `priority * size + position`, which compares much faster than a pair.
    """

    def __init__(self, block: list[Instruction], earlier: list[list[Instruction]]) -> None:
        checkpoint()
        self.block = block
        self.fences = [each.position for each in block if each.value.op.kind in _FENCES]
        self.latencies = latencies = [latency(each.value) for each in block]
        self.leaders: list[list[tuple[int, int]]] = []
        self.followers: list[list[tuple[int, int]]] = [[] for _ in block]
        for instruction, others in zip(block, earlier, strict=True):
            at, operands, leaders = instruction.position, len(instruction.needs), []
            for other in others:
                before = other.position
                delay = latencies[before] if operands > 0 else ISSUE
                operands -= 1
                leaders.append((before, delay))
                self.followers[before].append((at, delay))
            self.leaders.append(leaders)

    def eager_order(self) -> list[Instruction]:
        """List scheduling by critical path, between one fence and the next."""
        order: list[Instruction] = []
        for fence, end in pairwise((-1, *self.fences, len(self.block))):
            start = fence + 1
            order += self.block[start:end] if end - start < 3 else self._by_critical_path(start, end)
            order += self.block[end : end + 1]
        return order

    def _by_critical_path(self, start: int, end: int) -> list[Instruction]:
        checkpoint()
        size, followers = end - start, self.followers
        path, blockers = self.latencies[start:end], [0] * size
        for at in reversed(range(size)):
            for follower, delay in followers[start + at]:
                if follower < end:
                    blockers[follower - start] += 1
                    if path[follower - start] + delay > path[at]:
                        path[at] = path[follower - start] + delay
        ready_at, pending = [0] * size, [at for at in range(size) if not blockers[at]]
        ready: list[int] = []
        order, clock = [], 0
        for _ in range(size):
            if not ready and pending[0] // size > clock:
                clock = pending[0] // size
            while pending and pending[0] // size <= clock:
                at = heappop(pending) % size
                heappush(ready, at - path[at] * size)
            at = heappop(ready) % size + start
            order.append(self.block[at])
            for follower, delay in followers[at]:
                if follower < end:
                    at = follower - start
                    if clock + delay > ready_at[at]:
                        ready_at[at] = clock + delay
                    blockers[at] -= 1
                    if not blockers[at]:
                        heappush(pending, ready_at[at] * size + at)
            clock += ISSUE
        return order

    def timely_order(self) -> list[Instruction]:
        """List scheduling from the end: everything as late as it can be without making its users wait."""
        checkpoint()
        size, leaders = len(self.block), self.leaders
        blockers, due = list(map(len, self.followers)), [0] * size
        order, clock = [], 0
        for fence, end in reversed(list(pairwise((-1, *self.fences, size)))):
            pending = sorted(due[at] * size + at for at in range(fence + 1, end) if not blockers[at])
            ready: list[int] = []
            for _ in range(max(fence, 0), end):
                if not ready and pending and pending[0] // size > clock:
                    clock = pending[0] // size
                while pending and pending[0] // size <= clock:
                    heappush(ready, -(heappop(pending) % size))
                at = -heappop(ready) if ready else fence
                order.append(self.block[at])
                for before, delay in leaders[at]:
                    if clock + delay > due[before]:
                        due[before] = clock + delay
                    blockers[before] -= 1
                    if not blockers[before] and before > fence:
                        heappush(pending, due[before] * size + before)
                if at != fence:
                    clock += ISSUE
        order.reverse()
        return order
