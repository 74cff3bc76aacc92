"""How figures and lists are spelled in messages."""

from collections.abc import Iterable
from functools import lru_cache

from cuda_lsp.report import Dim3, Figures

_LONGEST_NAME = 80


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def size(size_in_bytes: int) -> str:
    """Whole kilobytes as such, anything else to the byte: one byte can decide a launch."""
    kilobytes, rest = divmod(size_in_bytes, 1024)
    return f"{kilobytes:,} KB" if kilobytes and not rest else f"{size_in_bytes:,} B"


def about(number: int) -> str:
    """An estimate, to two significant digits."""
    digits = len(str(number))
    return f"~{round(number, 2 - digits):,}" if digits < 16 else f"~1e{digits - 1}"


def amount(number: int, figures: Figures) -> str:
    """A figure that the compiler may have measured. Hovers show it unrounded too."""
    return f"{'~' if figures.source == 'estimate' else ''}{number:,}"


def percent(fraction: float) -> str:
    return f"{fraction:.0%}"


def registers(figures: Figures) -> str:
    """The register count with where it came from: its range, or the compiler's name."""
    if figures.source != "estimate":
        return f"{figures.registers} registers ({compiler(figures)})"
    if figures.registers_low == figures.registers_high:
        return f"~{figures.registers} registers"
    return f"~{figures.registers} registers ({figures.registers_low}-{figures.registers_high})"


def compiler(figures: Figures) -> str:
    return f"{'NVRTC' if figures.source == 'nvrtc' else 'nvcc'} {figures.compiler_version or ''}".rstrip()


def shape(dimensions: Dim3) -> str:
    shown = list(dimensions)
    while len(shown) > 1 and shown[-1] == 1:
        shown.pop()
    return " × ".join("?" if extent is None else f"{extent:,}" for extent in shown)


@lru_cache(maxsize=4096)
def quoted(code: str) -> str:
    """Source text on one line, cut if it is long."""
    code = " ".join(code.split())
    return f"`{code}`" if len(code) <= _LONGEST_NAME else f"`{code[: _LONGEST_NAME - 3]}...`"


def listed(items: Iterable[str], most: int = 6) -> str:
    """`a, b and c`, without repeats, and cut to `a, b and 7 more` past `most`."""
    words = list(dict.fromkeys(items))
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)
