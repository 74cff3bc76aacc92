"""`check`'s text output: a table for each file, then its diagnostics with their source."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cuda_lsp.cli.results import Change, Results, shown_path
from cuda_lsp.ide import wording
from cuda_lsp.ide.headroom import best_fit
from cuda_lsp.report import Diagnostic, Figures, Function, Report
from cuda_lsp.text import LineIndex, Span

_COLOURS = {"error": "red", "warning": "yellow", "information": "blue", "hint": "cyan"}
_FIGURES = ("Registers", "Spilled", "Stack", "Shared", "Block", "Occupancy")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_WIDEST = 120
_MOST_REMARKS = 6


def open_console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = min(console.width, _WIDEST) if console.is_terminal else _WIDEST
    return console


def inert(text: str, style: str = "") -> Text:
    """Text from a user's files, which must not drive the terminal."""
    return Text(_CONTROL.sub(" ", text), style)


def print_table(
    console: Console, columns: Sequence[str], rows: Iterable[Sequence[Text | str]], numeric: Sequence[str] = ()
) -> None:
    """Leaves out the columns that are empty in every row. Only words are wrapped to fit, never figures."""
    kept = [(title, cells) for title, *cells in zip(columns, *rows, strict=True) if any(cells)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), border_style="dim")
    for title, _ in kept:
        is_figure = title in numeric
        table.add_column(title, justify="right" if is_figure else "left", no_wrap=is_figure, overflow="fold")
    for row in zip(*(cells for _, cells in kept), strict=True):
        table.add_row(*row)
    _print_lines(
        console, (Text.assemble(*((s.text, s.style or "") for s in line)) for line in console.render_lines(table))
    )


def print_results(results: Results) -> None:
    console = open_console()
    for checked, diagnostics in results.diagnostics():
        report = checked.report
        remarks = _remarks(report)
        if not (report.functions or diagnostics) and len(results.files) > 1:
            continue
        console.print(inert(shown_path(report.path), "bold underline"), soft_wrap=True)
        if rows := [row for function in _in_order(report) for row in _rows(function, report)]:
            print_table(console, ("Function", "Line", "Target", *_FIGURES, "Limited by"), rows, ("Line", *_FIGURES))
        for remark in remarks:
            _print_prose(console, Text("note: ", "dim"), remark, "dim")
        console.print()
        lines = {path: LineIndex(text) for path, text in report.sources.items()} if diagnostics else {}
        for diagnostic in diagnostics:
            _print_diagnostic(console, diagnostic, lines)
    if results.changes is not None:
        _print_changes(console, results.changes)
    if results.files:
        console.print(results.summary(), style="bold")
        for footnote in results.footnotes():
            console.print(inert(footnote, "dim"))


def _in_order(report: Report) -> list[Function]:
    return sorted(report.functions, key=lambda f: (f.kind != "kernel", f.span.path != report.path, f.span))


def _rows(function: Function, report: Report) -> Iterator[list[Text | str]]:
    name = inert(function.instance, "bold" if function.kind == "kernel" else "")
    if function.kind == "device":
        name.append(" (device)", "dim")
    elif function.span.path != report.path:
        name.append_text(inert(f" ({os.path.basename(function.span.path)})", "not bold dim"))
    heading: list[Text | str] = [name, Text(str(function.span.line), "dim")]
    for target, figures in function.targets.items():
        yield [
            *heading,
            target,
            wording.registers(figures),
            Text(wording.guessed_size(figures, figures.spill_store_bytes), "yellow"),
            wording.guessed_size(figures, figures.stack_bytes),
            wording.static_shared(figures),
            str(figures.block_size or ""),
            _occupancy(target, figures) if function.kind == "kernel" else "",
            wording.limits(figures.limited_by) if figures.occupancy != 1 else "",
        ]
        heading = ["", ""]


def _occupancy(target: str, figures: Figures) -> Text:
    if figures.occupancy is None:
        return Text(f"up to {wording.percent(best_fit(target, figures.registers, figures.shared_bytes)[1])}", "dim")
    colour = "green" if figures.occupancy >= 0.5 else "yellow" if figures.occupancy else "bold red"
    return Text(wording.percent(figures.occupancy), colour)


def _remarks(report: Report) -> list[str]:
    """What limited the analysis."""
    remarks = []
    if report.missing_headers and report.functions:
        remarks.append(f"Headers not found: {wording.listed(report.missing_headers, 5)}. Name their folders with -I.")
    if unknowns := list(dict.fromkeys(name for function in report.functions for name in function.unknowns)):
        remarks.append(f"Not understood, so the ranges are wider: {wording.listed(unknowns, 8)}.")
    about: dict[str, dict[str, None]] = {}
    for function in report.functions:
        for figures in function.targets.values():
            for remark in figures.remarks:
                about.setdefault(remark, {})[function.name] = None
    remarks += (f"{wording.listed(list(names), 3)}: {remark}" for remark, names in about.items())
    rest = len(remarks) - _MOST_REMARKS
    return [*remarks[:_MOST_REMARKS], f"and {rest} more."] if rest > 1 else remarks


def _print_diagnostic(console: Console, diagnostic: Diagnostic, lines: Mapping[str, LineIndex]) -> None:
    colour = _COLOURS[diagnostic.severity]
    label = Text(f" {diagnostic.severity}[{diagnostic.code}]", f"bold {colour}")
    console.print(Text.assemble(inert(_place(diagnostic.span) + ":", "bold"), label), soft_wrap=True)
    _print_prose(console, Text("  "), diagnostic.message)
    _print_lines(console, _excerpt(diagnostic.span, lines.get(diagnostic.span.path), colour, console.width))
    for span, message in diagnostic.related:
        _print_prose(console, Text("  see: ", "dim"), f"{_place(span)}: {message}", "dim")
    for fix in diagnostic.fixes:
        if fix.kind != "suppress":
            _print_prose(console, Text("  fix: ", "bold green"), fix.title)
    console.print()


def _excerpt(span: Span, lines: LineIndex | None, colour: str, width: int) -> Iterator[Text]:
    """The span's first line and its underline. A long line is cut down to the part around the span."""
    if lines is None or not (line := lines.line(span.line)):
        return
    end = span.end_column - 1 if span.end_line == span.line else len(line)
    before, marked, after = (
        inert(part.replace("\t", "    ")).plain
        for part in (line[: span.column - 1], line[span.column - 1 : end], line[end:])
    )
    room = max(width - 12, 20)
    if len(before) + len(marked) > room and len(before) > room // 3:
        before = "..." + before[-room // 3 :]
    marked = marked[: room - len(before)]
    after = after[: room - len(before) - len(marked)]
    yield Text.assemble((f"{span.line:>7} | ", "dim"), before, (marked, colour), after)
    yield Text.assemble((f"{'':7} | ", "dim"), " " * cell_len(before), ("^" * max(cell_len(marked), 1), colour))


def _print_changes(console: Console, changes: Sequence[Change]) -> None:
    console.print("Changes from the baseline" if changes else "No changes from the baseline.", style="bold")
    rows = [
        (inert(c.instance), inert(shown_path(c.path)), c.target, Text(c.description, "red" if c.regression else ""))
        for c in changes
    ]
    if rows:
        print_table(console, ("Kernel", "File", "Target", "Change"), rows)
    console.print()


def _print_prose(console: Console, label: Text, message: str, style: str = "") -> None:
    """Wrapped, and hanging from its label."""
    text = inert(message, style)
    text.highlight_regex(r"`[^`]+`", "bold")
    lines = text.wrap(console, max(console.width - len(label), 20))
    _print_lines(console, (Text.assemble(" " * len(label) if n else label, line) for n, line in enumerate(lines)))


def _print_lines(console: Console, lines: Iterable[Text]) -> None:
    """Without the spaces that rich pads them with, which would litter a log."""
    trimmed = list(lines)
    for line in trimmed:
        line.rstrip()
    if trimmed:
        console.print(Text("\n").join(trimmed), soft_wrap=True)


def _place(span: Span) -> str:
    return f"{shown_path(span.path)}:{span.line}:{span.column}"
