from pathlib import Path

import pytest
from cuda.pathfinder import find_nvidia_binary_utility

from cuda_lsp.compiler import Compilers
from cuda_lsp.report import Argument, Cap, Details, Figures, Function, Interior
from cuda_lsp.settings import Settings
from cuda_lsp.text import Span


@pytest.fixture(scope="session")
def wheel_nvcc():
    """Not the machine's own, so that the figures are the same everywhere."""
    return find_nvidia_binary_utility("nvcc")


@pytest.fixture(scope="session")
def compilers(tmp_path_factory):
    compilers = Compilers(tmp_path_factory.mktemp("cache"))
    yield compilers
    compilers.close()


@pytest.fixture
def analyse(tmp_path, wheel_nvcc):
    """The report and settings of a buffer that has never been saved. `unsaved` holds headers by name."""
    from cuda_lsp.analysis import Analyzer

    def analyse(text, *, name="main.cu", unsaved=None, context=None, **options):
        buffers = {str(tmp_path / file): content for file, content in (unsaved or {}).items()}

        def read(path):
            return buffers.get(path, Path(path).read_text() if Path(path).is_file() else None)

        settings = Settings(**{"nvcc": wheel_nvcc} | options)
        return Analyzer().analyze(str(tmp_path / name), text, settings, read, context=context), settings

    return analyse


@pytest.fixture
def kernel():
    """A kernel with made-up figures, for what needs no compiler."""

    def kernel(instance="k", parameters=(), *, line=3, registers=40, cap=255, instantiated=True, **changes):
        span = Span("/main.cu", line, 17, line, 18)
        fields = {"needed": registers - 4, "stack_bytes": 0, "spill_store_bytes": 0, "shared_bytes": 0} | changes
        figures = Figures(
            registers=registers,
            registers_low=registers - 8,
            registers_high=registers + 12,
            cap=Cap(cap, "hardware"),
            instructions=100,
            peak_line=line + 1,
            details=Details(origin=line, interior=Interior(pressure=((1, 30),))),
            **fields,
        )
        extent = Span("/main.cu", line, 1, line + 4, 2)
        site = Argument(span.start(), False)
        return Function("k", instance, "kernel", span, extent, site, {"sm_86": figures}, (), parameters, instantiated)

    return kernel
