"""Which items a change can reach, told from names alone: no item is parsed."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from cuda_lsp.syntax import Item


class Impact(NamedTuple):
    items: set[Item]  # those added or removed, and those whose meaning may differ
    is_total: bool = False  # it acts on code that never names it, as an operator or a using-directive does


def impact(items: Sequence[Item], added: Collection[Item], removed: Collection[Item]) -> Impact:
    """An item is reached if it mentions a name that a reached item declares. `items` includes those `added`."""
    reached = {*added, *removed}
    edited = _edited_bodies(added, removed)
    dirty = {name for item in reached - edited for name in item.names}
    spent = reached - edited
    is_growing = bool(dirty)
    while is_growing:  # most uses follow their declarations, so this takes few sweeps
        is_growing = False
        for item in items:
            if item not in spent and not dirty.isdisjoint(item.identifiers):
                reached.add(item)
                if not (item.is_kernel and dirty.isdisjoint(item.head)):
                    spent.add(item)
                    is_growing |= not item.names <= dirty
                    dirty |= item.names
    if any(map(_is_operator, dirty)) or any(item.is_using_directive for item in reached):
        return Impact({*items, *removed}, is_total=True)
    return Impact(reached)


def _edited_bodies(added: Collection[Item], removed: Collection[Item]) -> set[Item]:
    """Nothing inlines a kernel, so only a change to its head can matter to other items."""
    new, old = (
        {(item.namespace, item.head): item for item in side if item.is_kernel and item.content.body is not None}
        for side in (added, removed)
    )
    return {side[head] for head in new.keys() & old.keys() for side in (new, old)}


def _is_operator(name: str) -> bool:
    return name.startswith("operator") and not name.isidentifier()
