"""What the rules about launches share."""

from collections.abc import Callable

from cuda_lsp.hardware import Architecture
from cuda_lsp.report import Bounds, Dim3, Figures, Function, Launch
from cuda_lsp.rules.engine.facts import Facts, Run
from cuda_lsp.rules.engine.wording import quoted, shape
from cuda_lsp.text import Span

INVALID_CONFIGURATION = "cudaErrorInvalidValue (cudaErrorInvalidConfiguration on older runtimes)"


def bad_dimension(what: str, dimensions: Dim3, limits: tuple[int, int, int]) -> str | None:
    """The first known dimension that is zero or over its limit, in words."""
    for axis, extent, limit in zip("xyz", dimensions, limits, strict=True):
        if extent is not None and not 0 < extent <= limit:
            fault = "each dimension must be at least 1" if extent <= 0 else f"{axis} may be at most {limit:,}"
            return f"the {what} is {shape(dimensions)}, and {fault}"
    return None


def least_threads(launch: Launch) -> int:
    """A dimension that is not known is at least 1 in any launch that works."""
    x, y, z = launch.block
    return (x or 1) * (y or 1) * (z or 1)


def block_is_legal(launch: Launch, arch: Architecture) -> bool:
    return least_threads(launch) <= arch.max_threads_per_block and is_within(launch.block, arch.max_block)


def is_within(dimensions: Dim3, limits: tuple[int, int, int]) -> bool:
    x, y, z = dimensions
    return (x is None or 0 < x <= limits[0]) and (y is None or 0 < y <= limits[1]) and (z is None or 0 < z <= limits[2])


def enforced_bounds(figures: Figures, arch: Architecture) -> Bounds | None:
    """ptxas drops bounds of more threads than an SM holds."""
    bounds = figures.details.bounds
    return bounds if bounds and 0 < bounds.threads <= arch.max_threads_per_sm else None


def is_sure(facts: Facts, launch: Launch, works: Callable[[Launch], bool]) -> bool:
    """Whether the program surely makes this launch. It may never take one branch of a choice where another works."""
    if launch.is_broken or launch.stopper:
        return False
    return launch.guard == "none" or not any(x.guard != "none" and works(x) for x in facts.alternatives(launch))


def largest_launch(facts: Facts, kernel: Function, arch: Architecture) -> int | None:
    """The largest legal block of any instance, since they share one attribute; None unless every block is known."""
    # A launch that one caller gives a size may have other callers that we know nothing of.
    sizes = [None if x.caller else x.threads for x in facts.launches_of_any_instance(kernel) if block_is_legal(x, arch)]
    return None if None in sizes else max(filter(None, sizes), default=None)


def places(run: Run, *more: tuple[Span, str]) -> tuple[tuple[Span, str], ...]:
    """The places to link from a launch."""
    related = list(more)
    if run.launch.caller:
        related.append((run.launch.caller, "with the sizes from this call"))
    if run.kernel:
        related.append((run.kernel.span, f"{quoted(run.kernel.instance)} is defined here"))
    return tuple(related)


def fails(certain: bool, error: str) -> str:
    return f"The launch {'fails' if certain else 'is likely to fail'} with {error}."


def peak(function: Function, figures: Figures) -> tuple[tuple[Span, str], ...]:
    if figures.peak_line is None:
        return ()
    line = figures.peak_line
    return ((Span(function.span.path, line, 1, line, 1), "the most values are live here"),)
