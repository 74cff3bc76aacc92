"""What the two back ends share: the job that they are given, and how a build is cached."""

import base64
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from cuda_lsp.compiler.cache import Cache
from cuda_lsp.compiler.results import Compiled, Unavailable
from cuda_lsp.report import Function
from cuda_lsp.settings import Settings

_FAILURES_KEPT = 256

# Appended to the macros, this frees every kernel from its own cap, so that `-maxrregcount` decides.
UNCAP = "".join(f"#undef {name}\n#define {name}(...)\n" for name in ("__launch_bounds__", "__maxnreg__"))


@dataclass(frozen=True, slots=True)
class Job:
    """One translation unit for one target."""

    root: str
    sources: Mapping[str, str]
    settings: Settings
    target: str
    kernels: Sequence[Function]  # all that it has on that target
    cancelled: Callable[[], bool]
    uncapped: bool = False
    cached_only: bool = False  # nvcc: only look for an earlier build of this text


class Compiler(Protocol):
    def compile(self, job: Job, wanted: Sequence[Function]) -> Sequence[Compiled | str]:
        """For each kernel, its build or why there is none. Raises `Unavailable` if one reason holds for all."""


@dataclass(frozen=True, slots=True)
class Build:
    log: str
    cubin: bytes
    symbols: Sequence[str] = ()  # NVRTC: of the kernels asked for
    headers: Sequence[str] = ()  # nvcc: what it read from the disk besides the job's sources


class Builds:
    """Successes on disk. Failures only in memory, since installing a header or a host compiler may mend them."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._failures: dict[str, str] = {}

    def get(self, key: str) -> Build | None:
        entry = self._cache.get(key)
        if entry is None or _stamps(entry["headers"]) != entry["stamps"]:
            return None
        return Build(entry["log"], base64.b64decode(entry["cubin"]), entry["symbols"], entry["headers"])

    def make(self, key: str, build: Callable[[], Build]) -> Build:
        if key in self._failures:
            raise Unavailable(self._failures[key])
        if known := self.get(key):
            return known
        try:
            built = build()
        except Unavailable as failure:
            if len(self._failures) >= _FAILURES_KEPT:
                self.forget_failures()
            self._failures[key] = str(failure)
            raise
        entry = {"log": built.log, "cubin": base64.b64encode(built.cubin).decode(), "symbols": built.symbols}
        self._cache.put(key, entry | {"headers": built.headers, "stamps": _stamps(built.headers)})
        return built

    def forget_failures(self) -> None:
        self._failures.clear()


def _stamps(paths: Sequence[str]) -> list[list[int] | None]:
    def stamp(path: str) -> list[int] | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        return [status.st_size, status.st_mtime_ns]

    return [stamp(path) for path in paths]
