"""Puts what host code does into the report's terms."""

from collections.abc import Mapping, Sequence
from typing import Literal

from cuda_lsp.analysis.describe import argument
from cuda_lsp.lower.host import BadAllocation, Finding, HostLaunch, OptIn
from cuda_lsp.report import Allocation, Function, Launch
from cuda_lsp.syntax import Unit, ast


def launches(
    unit: Unit, findings: Sequence[Finding], kernels: Mapping[tuple[str, tuple[str, ...]], Function]
) -> list[Launch]:
    opt_ins = [finding for finding in findings if type(finding) is OptIn]
    by_place: dict[object, dict[HostLaunch, None]] = {}
    for finding in findings:
        if type(finding) is HostLaunch and finding.at.item in unit:
            by_place.setdefault((finding.at, finding.kernel.spelling), {})[finding] = None
    found = []
    for variants in by_place.values():
        for launch in variants:
            if not any(_says_more(other, launch) for other in variants):
                kernel = kernels.get((launch.kernel.spelling, launch.kernel.parameters))
                found.append(_launch(unit, launch, kernel, _opt_in(launch, opt_ins)))
    return found


def _sizes(launch: HostLaunch) -> tuple[int | None, ...]:
    return *launch.grid, *launch.block, launch.shared_bytes


def _says_more(one: HostLaunch, other: HostLaunch) -> bool:
    return _sizes(one) != _sizes(other) and all(b in (None, a) for a, b in zip(_sizes(one), _sizes(other), strict=True))


def _opt_in(launch: HostLaunch, opt_ins: Sequence[OptIn]) -> int | Literal["unknown"] | None:
    made = [opt_in for opt_in in opt_ins if opt_in.kernel is None or opt_in.kernel.spelling == launch.kernel.spelling]
    if any(opt_in.kernel is None or opt_in.size is None for opt_in in made):
        return "unknown"
    return max((opt_in.size or 0 for opt_in in made), default=None)


def _launch(unit: Unit, launch: HostLaunch, kernel: Function | None, opt_in: int | Literal["unknown"] | None) -> Launch:
    return Launch(
        name=launch.kernel.name,
        instance=launch.kernel.spelling,
        kernel=kernel.span if kernel else None,
        parameters=launch.kernel.parameters,
        span=unit.span(launch.at),
        statement=argument(unit, launch.statement),
        callee=argument(unit, launch.callee),
        grid=launch.grid,
        block=launch.block,
        shared_bytes=launch.shared_bytes,
        opt_in=opt_in,
        arguments=tuple(argument(unit, at) for at in launch.arguments),
        sole_statement=_is_sole(launch.statement),
    )


def _is_sole(statement: ast.Tokens) -> bool:
    return statement.item.tokens[statement.first - 1] in (")", "else", "do")


def allocations(unit: Unit, findings: Sequence[Finding]) -> list[Allocation]:
    faults = dict.fromkeys(
        finding for finding in findings if type(finding) is BadAllocation and finding.at.item in unit
    )
    return [
        Allocation(
            fault.function,
            unit.span(fault.at),
            fault.target,
            fault.type,
            fault.fault,
            fault.declaration and unit.span(fault.declaration),
        )
        for fault in faults
    ]
