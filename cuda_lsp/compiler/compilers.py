"""Chooses a compiler for each kernel and runs it."""

from collections.abc import Callable, Sequence

from cuda_lsp.compiler.results import Measurements, Sweep, Unavailable
from cuda_lsp.report import Function, Report
from cuda_lsp.settings import Settings


class Compilers:
    """Owns the compilers' processes and the cache. Making one starts nothing.

    Its calls block and may be made from any thread; they take turns, so one compile runs at a time.
    Each polls `cancelled` (on the calling thread) and raises `Cancelled` once it is true.
    """

    def available(self, settings: Settings) -> bool:
        """Whether `settings.compiler` allows a compiler that is installed."""
        return False

    def measure(
        self,
        report: Report,
        settings: Settings,
        *,
        earlier: Measurements | None = None,
        typing: bool = False,
        pressure: bool = True,
        context: str | None = None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Measurements:
        """Compile the kernels of an unconfirmed report, from `report.sources`, for each of its targets.

        The result holds `earlier` too, brought up to date. What cannot be compiled gets a reason, never an exception.
        Under `auto`, `typing` puts NVRTC first, for the kernels that the edits touched; otherwise nvcc comes first.
        `pressure` also runs nvdisasm, for the live registers of each line; leave it off where nothing shows them.
        `context` is the source file that includes this header, as given to the analyser.
        """
        return earlier or Measurements()

    def sweep(
        self,
        report: Report,
        settings: Settings,
        kernel: Function,
        target: str,
        *,
        caps: Sequence[int] = (),
        block_size: int | None = None,
        context: str | None = None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Sweep:
        """Compile one kernel as written and under each register cap. Raises `Unavailable` with the reason.

        The default caps are the occupancy steps below its count; the default block size is that of its launch.
        """
        raise Unavailable("No compiler was found.")

    def close(self) -> None:
        """End the warm process. It also ends by itself when this process dies."""
