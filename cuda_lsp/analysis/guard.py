"""Keeps one function's trouble from costing the rest of the file."""

import logging
import sys
from collections.abc import Callable
from typing import TypeVar

from cuda_lsp.lower.context import Cancelled, TooComplex

# Python calls take no C stack, so this only bounds how deep templates, calls and expressions may nest together.
RECURSION_LIMIT = 12_000
RERAISE = False  # the tests set this, so that a fault of ours cannot hide behind a note

_Result = TypeVar("_Result")
_log = logging.getLogger(__name__)


class Failure(str):
    """Why something could not be analysed."""


def guarded(work: Callable[[], _Result]) -> _Result | Failure:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    try:
        return work()
    except Cancelled:
        raise
    except TooComplex as limit:
        return Failure(limit)
    except RecursionError:
        return Failure("its templates, calls or expressions nest too deeply")
    except Exception as error:
        if RERAISE:
            raise
        _log.debug("analysis failed", exc_info=True)
        return Failure(f"cuda-lsp met a fault of its own ({type(error).__name__})")
