"""How figures are spelled. An estimate carries a tilde; a compiler's figure is plain and names the compiler."""

from collections.abc import Sequence

from cuda_lsp.report import Figures

UPDATING = "updating"  # the figures are for text that has since been edited
LAST_GOOD = "last good"  # the function is half-typed


def tilde(figures: Figures) -> str:
    return "~" if figures.source == "estimate" else ""


def registers(figures: Figures) -> str:
    """`~72 (60-88)`, or `72` from a compiler."""
    ranged = figures.source == "estimate" and figures.registers_low != figures.registers_high
    return f"{tilde(figures)}{figures.registers}" + (
        f" ({figures.registers_low}-{figures.registers_high})" if ranged else ""
    )


def origin(figures: Figures) -> str:
    return " ".join(filter(None, (figures.source, figures.compiler_version)))


def size(count: int) -> str:
    """Exact, since a few bytes can cost a block."""
    return f"{count // 1024:,} KB" if count and count % 1024 == 0 else f"{count:,} B"


def guessed_size(figures: Figures, count: int) -> str:
    """Stack or spilled bytes; empty for none."""
    return tilde(figures) + size(count) if count else ""


def static_shared(figures: Figures) -> str:
    if not figures.shared_bytes:
        return ""
    return ("" if figures.details.shared_is_exact else tilde(figures)) + size(figures.shared_bytes)


def percent(occupancy: float) -> str:
    return f"{occupancy:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def limits(limited_by: Sequence[str]) -> str:
    return ", ".join(resource.replace("_", " ") for resource in limited_by)


def listed(items: Sequence[str], most: int) -> str:
    rest = len(items) - most
    return ", ".join(items[:most]) + (f" and {rest} more" if rest > 0 else "")


def marked(label: str, mark: str) -> str:
    return f"{label} ({mark})" if mark else label
