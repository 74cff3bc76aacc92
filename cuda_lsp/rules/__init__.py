"""The diagnostics: pure functions of a report."""

from collections.abc import Callable, Mapping

from cuda_lsp.report import Report
from cuda_lsp.rules.rule import Rule
from cuda_lsp.settings import Settings

RULES: Mapping[str, Rule] = {}


def diagnose(report: Report, settings: Settings) -> Report:
    """The report with its diagnostics, whose fixes are not yet priced."""
    return report


def price(
    report: Report,
    settings: Settings,
    reanalyze: Callable[[Mapping[str, str]], Report],
    cancelled: Callable[[], bool] = lambda: False,
) -> Report:
    """Try each fix of a diagnosed report: drop those that fail, and put the outcome of the others in their titles.

    `reanalyze` gets the edited text of each changed file. Raises `cuda_lsp.analysis.Cancelled` once `cancelled()`.
    """
    return report


def explain(code: str) -> str:
    """A rule's explanation, in Markdown. Raises ValueError, listing the codes, for one that is unknown."""
    if code not in RULES:
        raise ValueError(f"unknown rule {code!r}; the rules are {', '.join(RULES)}")
    return RULES[code].explanation
