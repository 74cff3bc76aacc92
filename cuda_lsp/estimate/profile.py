"""Measures a graph once, for all targets."""

from collections import Counter
from dataclasses import dataclass, field

from cuda_lsp.estimate import liveness, schedule
from cuda_lsp.estimate.machine import Machine
from cuda_lsp.ir.simplify import optimise
from cuda_lsp.ir.values import Graph, Op


@dataclass(slots=True)
class Profile:
    least: int = 0  # live words at the peak, in the better order of each block
    eager: int = 0  # the same, once loads have been hoisted
    by_site: dict[object, int] = field(default_factory=dict)
    peak_site: object = None
    at_peak: Counter[object] = field(default_factory=Counter)  # words, by variable
    held: Counter[object] = field(default_factory=Counter)  # the most words of each variable


def profile(graph: Graph) -> Profile:
    optimise(graph)
    machine, found = Machine(graph), Profile()
    callees: dict[Graph, int] = {}

    def scratch(op: Op) -> int:
        for callee in op.callees:
            if callee not in callees:
                callees[callee] = 0
                callees[callee] = profile(callee).least
        return op.scratch + max((callees[callee] for callee in op.callees), default=0)

    peak_words = 0
    for block, live in zip(machine.blocks, liveness.live_out(machine), strict=True):
        if not block:
            continue
        earlier = schedule.orderings(block)
        orders = (block, schedule.frugal_order(block, earlier, live))
        measured = [(order, liveness.pressures(reversed(order), live, scratch)) for order in orders]
        order, pressures = min(measured, key=lambda pair: max(count for count, _ in pair[1]))
        for instruction, (count, words) in zip(reversed(order), pressures, strict=True):
            site = instruction.value.site
            found.by_site[site] = max(found.by_site.get(site, 0), count)
            if count > found.least:
                found.least, found.peak_site, peak_words = count, site, words
        eager = liveness.pressures(reversed(schedule.eager_order(block, earlier)), live, scratch)
        found.eager = max(found.eager, *(count for count, _ in eager))
    for value, mask in machine.masks.items():
        if value.variable is not None and mask:
            found.held[value.variable] += mask.bit_count()
            if mask & peak_words:
                found.at_peak[value.variable] += (mask & peak_words).bit_count()
                peak_words &= ~mask
    return found
