"""Gives each kernel its occupancy, at the block size that its launches or its bounds name."""

from collections.abc import Sequence
from dataclasses import replace

from cuda_lsp.hardware import architecture, occupancy
from cuda_lsp.report import Figures, Function, Launch, Report

Shape = tuple[int, int]  # threads, and bytes of dynamic shared memory


def shapes_by_kernel(launches: Sequence[Launch]) -> dict[tuple[str, tuple[str, ...]], tuple[Shape, ...]]:
    found: dict[tuple[str, tuple[str, ...]], dict[Shape, None]] = {}
    for launch in launches:
        if launch.threads:
            found.setdefault((launch.instance, launch.parameters), {})[launch.threads, launch.shared_bytes or 0] = None
    return {kernel: tuple(shapes) for kernel, shapes in found.items()}


def with_occupancy(report: Report) -> Report:
    """Work occupancy out again, after figures or launches have changed."""
    shapes = shapes_by_kernel(report.launches)
    functions, foreign = (
        tuple(occupied(function, shapes.get((function.instance, function.parameters), ())) for function in group)
        for group in (report.functions, report.foreign)
    )
    return replace(report, functions=functions, foreign=foreign)


def occupied(function: Function, shapes: Sequence[Shape]) -> Function:
    """The same object, if nothing changes."""
    if function.kind != "kernel":
        return function
    targets = {arch: _occupied(arch, figures, shapes) for arch, figures in function.targets.items()}
    return (
        function
        if all(targets[arch] is function.targets[arch] for arch in targets)
        else replace(function, targets=targets)
    )


def _occupied(arch: str, figures: Figures, shapes: Sequence[Shape]) -> Figures:
    bounds = figures.details.bounds
    if not shapes and bounds is not None and 0 < bounds.threads <= architecture(arch).max_threads_per_block:
        shapes = [(bounds.threads, 0)]
    if not shapes:
        return figures
    # The largest block is the one that asks most of an SM, and the one that a bound must allow.
    threads, dynamic = max(shapes)
    result = occupancy(
        arch, registers=figures.registers, block_size=threads, shared_bytes=figures.shared_bytes + dynamic
    )
    new = threads, dynamic, result.blocks_per_sm, result.occupancy, result.limited_by
    if new == (
        figures.block_size,
        figures.dynamic_shared_bytes,
        figures.blocks_per_sm,
        figures.occupancy,
        figures.limited_by,
    ):
        return figures
    return replace(
        figures,
        block_size=threads,
        dynamic_shared_bytes=dynamic,
        blocks_per_sm=new[2],
        occupancy=new[3],
        limited_by=new[4],
    )
