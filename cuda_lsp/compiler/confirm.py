"""Lays measurements over a report."""

from dataclasses import replace

from cuda_lsp.compiler.results import Measurement, Measurements, Usage, key_of
from cuda_lsp.report import Figures, Function, Report

# The range of a moved figure: this share of it on each side, and this share of the distance that it was moved.
_DOUBT = 0.1
_DOUBT_OF_CHANGE = 0.5
_LEAST_DOUBT = 2
_SHOWN_KEPT = 256


def confirm(report: Report, measurements: Measurements) -> Report:
    """The report with all that is known of its kernels. Occupancy and diagnostics are left for the caller to redo.

    A measurement replaces the estimate of a kernel that no edit has touched since. Any other is carried over the
    edit: moved by the estimate's change, and marked as an estimate. A kernel that was not compiled gets a remark.
    """
    if not (measurements.kernels or measurements.reasons):
        return report
    if len(measurements.shown) > _SHOWN_KEPT + 4 * len(report.functions):
        measurements.shown.clear()
    return replace(report, functions=tuple(_shown(function, report, measurements) for function in report.functions))


def _shown(function: Function, report: Report, measurements: Measurements) -> Function:
    if function.kind != "kernel":
        return function
    exact = {target: measurements.kernels.get(key_of(function, target)) for target in function.targets}
    current = tuple(target for target, found in exact.items() if found and found.holds_for(function, report))
    memo = id(function), current
    if memo not in measurements.shown:
        targets = {}
        for target, figures in function.targets.items():
            figures = figures.estimate or figures
            measurement = exact[target] or _before_parameters_changed(function, target, report, measurements)
            if measurement and target in current:
                figures = _measured(figures, measurement, function)
            elif measurement:
                figures = _moved(figures, measurement, target)
            reason = measurements.reasons.get(key_of(function, target))
            remarks = (*figures.remarks, *([reason] if reason else ()), *measurements.warnings)
            targets[target] = replace(figures, remarks=tuple(dict.fromkeys(remarks)))
        measurements.shown[memo] = function, replace(function, targets=targets)  # holding it keeps its id its own
    return measurements.shown[memo][1]


def _before_parameters_changed(
    function: Function, target: str, report: Report, measurements: Measurements
) -> Measurement | None:
    for (path, instance, parameters, measured_on), measurement in measurements.kernels.items():
        if (path, instance, measured_on) == (function.span.path, function.instance, target) and not any(
            (other.instance, other.parameters) == (instance, parameters) for other in report.functions
        ):
            return measurement
    return None


def _measured(estimate: Figures, measurement: Measurement, kernel: Function) -> Figures:
    usage = measurement.compiled.usage
    shift = kernel.span.line - measurement.line
    lines = range(kernel.extent.line, kernel.extent.end_line + 1)
    pressure = tuple((line + shift, live) for line, live in measurement.pressure or () if line + shift in lines)
    details, interior = estimate.details, estimate.details.interior
    if pressure:
        interior = replace(interior, pressure=tuple((line - details.origin, live) for line, live in pressure))
    return replace(
        estimate,
        registers=usage.registers,
        registers_low=usage.registers,
        registers_high=usage.registers,
        needed=_needed(usage, estimate),
        stack_bytes=usage.stack_bytes,
        spill_store_bytes=usage.spill_store_bytes,
        shared_bytes=usage.shared_bytes,
        peak_line=max(pressure, key=lambda entry: entry[1])[0] if pressure else estimate.peak_line,
        details=replace(details, shared_is_exact=True, interior=interior),
        source=measurement.compiled.backend,
        compiler_version=measurement.compiled.version,
        estimate=estimate,
        remarks=(),  # they qualify the estimate
    )


def _moved(estimate: Figures, measurement: Measurement, target: str) -> Figures:
    usage, before = measurement.compiled.usage, measurement.kernel.targets[target]
    cap, change = estimate.cap.registers, estimate.registers - before.registers
    needed = max(1, _needed(usage, before) + estimate.needed - before.needed)
    if needed > cap:
        registers = cap
    elif estimate.registers == cap < before.registers:  # a new cap cut the estimate; the code is no lighter
        registers = min(cap, usage.registers)
    else:  # an estimate that was far too high could fall by more than there is
        registers = min(cap, max(usage.registers + change, min(usage.registers, estimate.registers) // 2, 1))
    doubt = max(_LEAST_DOUBT, round(_DOUBT * registers + _DOUBT_OF_CHANGE * abs(change)))
    spills = _move(usage.spill_store_bytes, before.spill_store_bytes, estimate.spill_store_bytes)
    last = f"{usage.registers} registers that {measurement.compiled.backend} {measurement.compiled.version} measured"
    return replace(
        estimate,
        registers=registers,
        registers_low=max(1, registers - doubt),
        registers_high=min(cap, registers + doubt),
        needed=needed,
        stack_bytes=_move(usage.stack_bytes, before.stack_bytes, estimate.stack_bytes),
        spill_store_bytes=spills if needed > cap else 0,
        shared_bytes=max(0, usage.shared_bytes + estimate.shared_bytes - before.shared_bytes),
        estimate=estimate,
        remarks=(*estimate.remarks, f"Estimated from the {last} before the last edits."),
    )


def _move(measured: int, before: int, now: int) -> int:
    """Bytes of local memory; none once the edit has removed all that the estimate knew of."""
    return 0 if before and not now else max(0, measured + now - before)


def _needed(usage: Usage, estimate: Figures) -> int:
    """The estimated need, put on the side of the cap that the compiler found it to be."""
    if usage.spill_store_bytes:
        return max(estimate.needed, estimate.cap.registers + 1)
    return min(estimate.needed, usage.registers)
