"""Compiles one kernel under a series of register caps."""

from collections.abc import Sequence
from dataclasses import replace

from cuda_lsp.compiler.backend import Compiler, Job
from cuda_lsp.compiler.results import Compiled, Sweep, SweepRow, Unavailable, Usage
from cuda_lsp.hardware import architecture, occupancy, register_limit
from cuda_lsp.report import Function

_LOWEST_CAP = 24  # ptxas raises a lower one to this
_ASSUMED_BLOCK_SIZE = 256
_MOST_DEFAULT_CAPS = 10


def sweep_caps(compiler: Compiler, job: Job, kernel: Function, caps: Sequence[int], block_size: int | None) -> Sweep:
    figures = kernel.targets[job.target]
    limits = architecture(job.target)
    if any(not _LOWEST_CAP <= cap <= limits.max_registers_per_thread for cap in caps):
        raise Unavailable(f"A cap must be from {_LOWEST_CAP} to {limits.max_registers_per_thread} registers.")
    threads = block_size or figures.block_size or _ASSUMED_BLOCK_SIZE

    def compile_under(cap: int | None) -> Compiled:
        capped = job if cap is None else replace(job, settings=replace(job.settings, max_registers=cap), uncapped=True)
        (result,) = compiler.compile(capped, [kernel])
        if isinstance(result, str):
            raise Unavailable(result)
        return result

    def row(cap: int | None, usage: Usage) -> SweepRow:
        shared = usage.shared_bytes + figures.dynamic_shared_bytes
        fit = occupancy(job.target, registers=usage.registers, block_size=threads, shared_bytes=shared)
        local = usage.stack_bytes, usage.spill_store_bytes, usage.spill_load_bytes
        return SweepRow(cap, usage.registers, *local, fit.blocks_per_sm, fit.occupancy)

    written = compile_under(None)
    if not caps:
        # A kernel that is held to a cap may do better with more, so the sweep starts from what it would like.
        held = figures.cap.origin != "hardware"
        free = compile_under(limits.max_registers_per_thread) if held else written
        shared = written.usage.shared_bytes + figures.dynamic_shared_bytes
        caps = _steps(job.target, threads, shared, free.usage.registers)
        caps = [limits.max_registers_per_thread, *caps] if held else caps
    rows = [row(cap, compile_under(cap).usage) for cap in sorted(set(caps), reverse=True)]
    assumed = not (block_size or figures.block_size)
    name = f"{written.backend} {written.version}"
    return Sweep(kernel.instance, job.target, name, threads, assumed, (row(None, written.usage), *rows))


def _steps(target: str, threads: int, shared_bytes: int, registers: int) -> list[int]:
    """The highest cap for each number of resident blocks that fewer registers would reach."""
    most = occupancy(target, registers=_LOWEST_CAP, block_size=threads, shared_bytes=shared_bytes).blocks_per_sm
    caps = {register_limit(target, threads, blocks) for blocks in range(1, most + 1)}
    return sorted((cap for cap in caps if _LOWEST_CAP <= cap < registers), reverse=True)[:_MOST_DEFAULT_CAPS]
