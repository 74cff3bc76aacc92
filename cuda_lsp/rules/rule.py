"""What a rule is."""

from dataclasses import dataclass

from cuda_lsp.report import Severity


@dataclass(frozen=True, slots=True)
class Rule:
    code: str
    severity: Severity  # the worst that it reports
    explanation: str  # Markdown; its first line is the summary

    @property
    def summary(self) -> str:
        return self.explanation.partition("\n")[0]
