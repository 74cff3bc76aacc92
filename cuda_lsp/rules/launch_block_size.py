"""A block has more threads than the target allows, or none.

A block may have 1,024 threads in all (512 on cc 1.x), at most 64 of them along z, and no dimension may be zero. Any
other launch fails with `cudaErrorInvalidValue` (`cudaErrorInvalidConfiguration` on older runtimes) and runs nothing.

```cuda
dim3 block(64, 64);  // 4,096 threads
brighten<<<grid, block>>>(image);
```

A size that can change at run time is not judged.

Fix: swap the grid and the block, offered where the grid would make a good block. The order is `<<<blocks, threads>>>`.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from cuda_lsp.hardware import WARP_SIZE
from cuda_lsp.report import Fix
from cuda_lsp.rules.engine import launches
from cuda_lsp.rules.engine.facts import Facts, Run
from cuda_lsp.rules.engine.rule import Finding, Rule
from cuda_lsp.rules.engine.wording import shape
from cuda_lsp.text import Edit


def check(facts: Facts) -> Iterator[Finding]:
    for run in facts.runs:
        launch, arch = run.launch, run.arch
        if launches.block_is_legal(launch, arch):
            continue
        threads = launches.least_threads(launch)
        if threads > arch.max_threads_per_block and 0 not in launch.block:
            product = "" if launch.block[1:] == (1, 1) else f"{shape(launch.block)} {'=' if launch.threads else '>='} "
            fault = f"the block has {product}{threads:,} threads, and the limit is {arch.max_threads_per_block:,}"
        else:
            fault = launches.bad_dimension("block", launch.block, arch.max_block) or ""
        certain = launches.is_sure(facts, launch, partial(launches.block_is_legal, arch=arch))
        yield Finding(
            launch.span,
            "Invalid block size",
            f"{fault}. {launches.fails(certain, launches.INVALID_CONFIGURATION)}",
            arch.name,
            certain=certain,
            excess=threads,
            brief=f"at most {arch.max_threads_per_block:,} threads",
            related=launches.places(run),
            fixes=partial(_swap, facts, run),
        )


def _swap(facts: Facts, run: Run) -> Iterator[Fix]:
    launch = run.launch
    swapped = replace(launch, grid=launch.block, block=launch.grid)
    if len(launch.arguments) < 2 or not swapped.threads or swapped.threads % WARP_SIZE:
        return
    grid, block = launch.arguments[:2]
    is_legal = launches.block_is_legal(swapped, run.arch) and launches.is_within(swapped.grid, run.arch.max_grid)
    if is_legal and not (grid.in_macro or block.in_macro):
        edits = Edit(grid.span, facts.text(block.span)), Edit(block.span, facts.text(grid.span))
        yield Fix("Swap the grid and the block", "review", edits)


RULE = Rule("launch-block-size", "error", check, __doc__, cured="launch fits")
