"""Lays measurements over a report."""

from dataclasses import replace

from cuda_lsp.compiler.results import Key, Measurement, Measurements, key_of
from cuda_lsp.report import Figures, Function, Report

# The range of a moved figure: this share of it on each side, and this share of the distance that it was moved.
_DOUBT = 0.1
_DOUBT_OF_CHANGE = 0.5
_LEAST_DOUBT = 2


def confirm(report: Report, measurements: Measurements) -> Report:
    """The report with all that is known of its kernels. Occupancy and diagnostics are left for the caller to redo.

    A measurement of this very text replaces the estimate. One of older text is carried over the edit: it is moved
    by the estimate's change and stays marked as an estimate. A kernel that was not compiled gets a remark.
    """
    if not (measurements.kernels or measurements.reasons):
        return report
    present = {key_of(function, target) for function in report.functions for target in function.targets}
    # An edit to its parameters leaves a kernel's measurement under a key that no kernel has any more.
    orphans = {_without_parameters(key): old for key, old in measurements.kernels.items() if key not in present}

    def confirm_figures(function: Function, target: str) -> Figures:
        key = key_of(function, target)
        figures = function.targets[target].estimate or function.targets[target]
        exact = measurements.kernels.get(key)
        if exact and exact.sources == report.sources:
            figures = _measured(figures, exact, function)
        elif older := exact or orphans.get(_without_parameters(key)):
            figures = _moved(figures, older)
        reason = measurements.reasons.get(key)
        remarks = (*figures.remarks, *([reason] if reason else ()), *measurements.warnings)
        return figures if remarks == figures.remarks else replace(figures, remarks=remarks)

    functions = (
        replace(function, targets={target: confirm_figures(function, target) for target in function.targets})
        if function.kind == "kernel"
        else function
        for function in report.functions
    )
    return replace(report, functions=tuple(functions))


def _measured(estimate: Figures, measurement: Measurement, kernel: Function) -> Figures:
    usage = measurement.compiled.usage
    shift = kernel.span.line - measurement.line
    lines = range(kernel.extent.line, kernel.extent.end_line + 1)
    pressure = tuple((line + shift, live) for line, live in measurement.pressure or () if line + shift in lines)
    return replace(
        estimate,
        registers=usage.registers,
        registers_low=usage.registers,
        registers_high=usage.registers,
        needed=_needed(measurement),
        stack_bytes=usage.stack_bytes,
        spill_store_bytes=usage.spill_store_bytes,
        shared_bytes=usage.shared_bytes,
        peak_line=max(pressure, key=lambda entry: entry[1])[0] if pressure else estimate.peak_line,
        details=replace(estimate.details, shared_is_exact=True, pressure=pressure or estimate.details.pressure),
        source=measurement.compiled.backend,
        compiler_version=measurement.compiled.version,
        estimate=estimate,
        remarks=(),  # they qualify the estimate
    )


def _moved(estimate: Figures, measurement: Measurement) -> Figures:
    usage, before = measurement.compiled.usage, measurement.estimate
    cap, change = estimate.cap.registers, estimate.registers - before.registers
    # An estimate that was far too high could fall by more than there is, so a fall is held to its proportion.
    registers = min(cap, max(usage.registers + change, min(usage.registers, estimate.registers) // 2, 1))
    doubt = max(_LEAST_DOUBT, round(_DOUBT * registers + _DOUBT_OF_CHANGE * abs(change)))
    needed = max(1, _needed(measurement) + estimate.needed - before.needed)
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


def _needed(measurement: Measurement) -> int:
    """The estimated need, put on the side of the cap that the compiler found it to be."""
    usage, estimate = measurement.compiled.usage, measurement.estimate
    if usage.spill_store_bytes:
        return max(estimate.needed, estimate.cap.registers + 1)
    return min(estimate.needed, usage.registers)


def _without_parameters(key: Key) -> tuple[str, str, str]:
    path, instance, _, target = key
    return path, instance, target
