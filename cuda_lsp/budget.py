"""Lets long work be cancelled, and bounds its time. Any loop that may run long calls `checkpoint`.

Lowering has limits of its own, which give the same result on every machine. The clock is for whatever they miss.
A checkpoint may raise anywhere, so a cache that holds a placeholder while it is filled must take it back.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from math import inf
from time import monotonic, thread_time

# CPU time. Once a file has had its share, only the quick ones among its functions are still estimated.
FUNCTION_SECONDS = 5.0
FILE_SECONDS = 30.0
QUICK_SECONDS = 0.05
MOST_NESTED_CLASSES = 256  # as bases or members of one another
_POLL_SECONDS = 0.002


class Cancelled(Exception):
    """Newer text has arrived."""


class OverLimit(Exception):
    """The function being analysed is given up. The message says why."""


def never() -> bool:
    """For work that nobody cancels."""
    return False


@dataclass(slots=True)
class _Meter:
    cancelled: Callable[[], bool]
    file_deadline: float
    deadline: float = inf
    next_poll: float = 0
    classes: int = 0

    def poll(self) -> None:
        if self.cancelled():
            raise Cancelled
        now = thread_time()
        if now > self.deadline:
            whole = now > self.file_deadline
            what, seconds = ("the file", FILE_SECONDS) if whole else ("it", FUNCTION_SECONDS)
            raise OverLimit(f"analysing {what} takes over {seconds:g} s")
        self.next_poll = monotonic() + _POLL_SECONDS


_meter: ContextVar[_Meter | None] = ContextVar("meter", default=None)


def checkpoint() -> None:
    """Raises Cancelled or OverLimit. It costs about as much as two calls."""
    meter = _meter.get()
    if meter is not None and monotonic() > meter.next_poll:
        meter.poll()


@contextmanager
def for_file(cancelled: Callable[[], bool]) -> Iterator[None]:
    token = _meter.set(_Meter(cancelled, thread_time() + FILE_SECONDS))
    try:
        yield
    finally:
        _meter.reset(token)


@contextmanager
def for_function() -> Iterator[None]:
    meter = _meter.get() or _Meter(never, inf)
    outer, now = meter.deadline, thread_time()
    meter.deadline = min(outer, now + FUNCTION_SECONDS, max(meter.file_deadline, now + QUICK_SECONDS))
    try:
        yield
    finally:
        meter.deadline = outer


@contextmanager
def for_class() -> Iterator[None]:
    """Classes are completed through descriptors, which take far more C stack than the recursion limit allows for."""
    meter = _meter.get() or _Meter(never, inf)
    if meter.classes >= MOST_NESTED_CLASSES:
        raise OverLimit(f"classes nest over {MOST_NESTED_CLASSES} deep")
    meter.classes += 1
    try:
        yield
    finally:
        meter.classes -= 1
