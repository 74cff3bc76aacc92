"""Finds arrays whose loads only read back what was just stored, as `t[k] = f(); use(t[k]);` in a loop does."""

import sys
from collections import defaultdict
from collections.abc import Sequence, Set

from cuda_lsp.budget import checkpoint
from cuda_lsp.ir.simplify import accessed
from cuda_lsp.ir.values import Block, Operand, Region, Value

_MOST_PAIRS = 10_000  # of a load and a store, to compare


def forwarded(values: Sequence[Value], arrays: Set[Region]) -> set[Region]:
    """Those in which each load finds what was last stored at that very address, so that the compiler needs none."""
    accesses: dict[str, dict[Region | None, list[Value]]] = {"load": defaultdict(list), "store": defaultdict(list)}
    passed_on: set[Region | None] = set()
    for value in values if arrays else ():
        args = value.args
        if value.op.kind in accesses:
            accesses[value.op.kind][accessed(value)].append(value)
            args = args[1:]
        for arg in args:
            if type(arg) is Value and arg.region is not value.region:
                passed_on.add(arg.region)
    loads, stores = accesses.values()
    return {
        array
        for array in arrays - passed_on
        if len(loads[array]) * len(stores[array]) <= _MOST_PAIRS
        if all(_follows_its_store(load, stores[array]) for load in loads[array])
    }


def _follows_its_store(load: Value, stores: list[Value]) -> bool:
    """Whether each path back from the load meets a store to its address first."""
    inputs: list[Value] = []
    base = _expression(load.args[0], inputs)
    is_beside = {store: _expression(store.args[0], []) == base for store in stores}
    pending, seen = [(load.block, load.index)], set[Block]()
    while pending:
        checkpoint()
        block, end = pending.pop()
        earlier = (store for store in reversed(stores) if store.block is block and store.index < end)
        last = next((store for store in earlier if not is_beside[store] or store.offset == load.offset), None)
        if last is not None and is_beside[last]:
            continue
        if last is not None or not block.predecessors or any(value.block is block for value in inputs):
            return False
        pending += ((other, sys.maxsize) for other in block.predecessors if other not in seen)
        seen.update(block.predecessors)
    return True


def _expression(value: Operand, inputs: list[Value], depth: int = 4) -> object:
    """Equal for equal addresses, which the arms of a branch compute apart. Collects what they are computed from."""
    if type(value) is not Value:
        return value
    if depth and value.op.kind in ("pure", "offset"):
        return value.op, *(_expression(arg, inputs, depth - 1) for arg in value.args)
    inputs.append(value)
    return value
