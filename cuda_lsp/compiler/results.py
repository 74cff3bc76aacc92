"""What the compilers hand back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from cuda_lsp.report import Function, Report

Backend = Literal["nvcc", "nvrtc"]
Key = tuple[str, str, tuple[str, ...], str]  # path, instance, parameters, target
Pressure = tuple[tuple[int, int], ...]  # (line, live registers)


class Cancelled(Exception):
    """The caller's `cancelled` returned true. The compiler has been killed."""


class Unavailable(Exception):
    """There is no figure. The message is a sentence for the user that says why."""


@dataclass(frozen=True, slots=True)
class Usage:
    """What ptxas says of one kernel."""

    registers: int
    stack_bytes: int
    spill_store_bytes: int
    spill_load_bytes: int
    shared_bytes: int


@dataclass(frozen=True, slots=True)
class Compiled:
    """One kernel as a compiler built it."""

    usage: Usage
    backend: Backend
    version: str
    symbol: str
    cubin: bytes = field(repr=False)  # shared with the other kernels of its compile; kept for nvdisasm


@dataclass(frozen=True, slots=True)
class Measurement:
    """One kernel on one target, with the text that it was measured on."""

    compiled: Compiled
    line: int  # of the kernel's name in the text that was compiled, which may since have moved
    sources: Mapping[str, str] = field(repr=False)  # the newest text that it is known to be true of
    kernel: Function = field(repr=False)  # as estimated from that text
    fingerprint: str | None  # of the code that the kernel depends on
    pressure: Pressure | None = None  # None: nvdisasm has not been asked

    def holds_for(self, kernel: Function, report: Report) -> bool:
        """The analyser hands back the same interior only for a kernel whose code, callees included, is unchanged."""
        then, now = (next(iter(each.targets.values())).details.interior for each in (self.kernel, kernel))
        return (then is now and not kernel.stale) or report.sources == self.sources


@dataclass(frozen=True, slots=True)
class Measurements:
    """The newest that is known of each kernel of one file."""

    kernels: Mapping[Key, Measurement] = field(default_factory=dict)
    reasons: Mapping[Key, str] = field(default_factory=dict)  # why the last attempt gave no figure
    warnings: tuple[str, ...] = ()  # true of the whole file, such as a flag that was left out
    # What `confirm` last made of each Function, so that one which an edit did not touch keeps its identity.
    shown: dict[tuple[int, tuple[str, ...]], tuple[Function, Function]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )


@dataclass(frozen=True, slots=True)
class SweepRow:
    cap: int | None  # None: the kernel as written
    registers: int
    stack_bytes: int
    spill_store_bytes: int
    spill_load_bytes: int
    blocks_per_sm: int
    occupancy: float


@dataclass(frozen=True, slots=True)
class Sweep:
    instance: str
    target: str
    compiler: str  # name and version, such as "nvcc 13.0.88"
    block_size: int
    block_size_assumed: bool  # no launch or bound gives one
    rows: tuple[SweepRow, ...]  # as written first, then falling caps


def key_of(function: Function, target: str) -> Key:
    return function.span.path, function.instance, function.parameters, target
