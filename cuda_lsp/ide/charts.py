"""A kernel's occupancy against block size, registers and shared memory, as steps."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from cuda_lsp import hardware
from cuda_lsp.ide.headroom import best_fit
from cuda_lsp.report import Figures

Point = tuple[int, float]


class Chart(NamedTuple):
    title: str
    points: list[Point]  # each occupancy holds up to the next point
    current: Point


def charts(target: str, figures: Figures) -> list[Chart]:
    """With no launch or bound to give a block size, the kernel stands at its best one."""
    limits = hardware.architecture(target)
    registers, shared = figures.registers, figures.shared_bytes + figures.dynamic_shared_bytes
    threads = figures.block_size or best_fit(target, registers, shared)[0]

    def at(block_size: int = threads, registers: int = registers, shared_bytes: int = shared) -> float:
        fit = hardware.occupancy(target, registers=registers, block_size=block_size, shared_bytes=shared_bytes)
        return fit.occupancy

    warps = range(hardware.WARP_SIZE, limits.max_threads_per_block + 1, hardware.WARP_SIZE)
    drops = {hardware.shared_limit(target, blocks) + 1 for blocks in range(2, limits.max_blocks_per_sm + 1)}
    sizes = sorted({0, limits.max_shared_per_block} | {size for size in drops if size < limits.max_shared_per_block})
    counts = range(1, limits.max_registers_per_thread + 1)
    return [
        Chart("Threads per block", [(size, at(block_size=size)) for size in warps], (threads, at())),
        Chart("Registers per thread", _steps(counts, lambda n: at(registers=n)), (registers, at())),
        Chart("Shared bytes per block", _steps(sizes, lambda n: at(shared_bytes=n)), (shared, at())),
    ]


def _steps(values: Iterable[int], occupancy: Callable[[int], float]) -> list[Point]:
    """The two ends, and the points at which the occupancy changes."""
    points = [(value, occupancy(value)) for value in values]
    return [p for n, p in enumerate(points) if n in (0, len(points) - 1) or p[1] != points[n - 1][1]]
