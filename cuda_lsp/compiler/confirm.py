"""Lays measurements over a report."""

from dataclasses import replace

from cuda_lsp.compiler.results import Measurement, Measurements, key_of
from cuda_lsp.report import Figures, Function, Report


def confirm(report: Report, measurements: Measurements) -> Report:
    """The report with all that is known of its kernels. Occupancy and diagnostics are left for the caller to redo.

    A measurement of this very text replaces the estimate. One of older text is carried over the edit: it is moved
    by the estimate's change and stays marked as an estimate. A kernel that was not compiled gets a remark.
    """
    if not (measurements.kernels or measurements.reasons):
        return report
    return replace(report, functions=tuple(_confirm_function(f, report, measurements) for f in report.functions))


def _confirm_function(function: Function, report: Report, measurements: Measurements) -> Function:
    if function.kind != "kernel":
        return function
    targets = {}
    for target, shown in function.targets.items():
        key = key_of(function, target)
        figures = shown.estimate or shown
        if measurement := measurements.kernels.get(key):
            if not function.stale and measurement.sources == report.sources:
                figures = _measured(figures, measurement)
        if key in measurements.reasons:
            figures = replace(figures, remarks=(*figures.remarks, measurements.reasons[key]))
        targets[target] = figures
    return replace(function, targets=targets)


def _measured(estimate: Figures, measurement: Measurement) -> Figures:
    usage = measurement.usage
    return replace(
        estimate,
        registers=usage.registers,
        registers_low=usage.registers,
        registers_high=usage.registers,
        stack_bytes=usage.stack_bytes,
        spill_store_bytes=usage.spill_store_bytes,
        shared_bytes=usage.shared_bytes,
        source=measurement.backend,
        compiler_version=measurement.version,
        estimate=estimate,
    )
