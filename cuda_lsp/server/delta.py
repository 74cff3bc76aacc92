"""Sends a report to another process as its difference from the last one, so that a keystroke ships one function."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from cuda_lsp.report import Report

EMPTY = Report("", ())
_SEQUENCES = ("functions", "foreign", "launches", "diagnostics")


def difference(old: Report, new: Report) -> dict[str, Any]:
    """The changed fields. An item that both reports share is given as its index in the old one."""
    changes: dict[str, Any] = {}
    for name in (field.name for field in fields(Report)):
        before, after = getattr(old, name), getattr(new, name)
        if before is after:
            continue
        if name in _SEQUENCES:
            indexes = {id(item): index for index, item in enumerate(before)}
            after = [indexes.get(id(item), item) for item in after]
        changes[name] = after
    return changes


def apply(old: Report, changes: Mapping[str, Any]) -> Report:
    values = dict(changes)
    for name in changes.keys() & _SEQUENCES:
        before = getattr(old, name)
        values[name] = tuple(before[item] if isinstance(item, int) else item for item in changes[name])
    return replace(old, **values)
