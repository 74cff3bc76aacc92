"""Tables and paragraphs that fit a terminal, and that leave no trailing spaces in a log."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from rich.console import Console
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_WIDEST = 120
_GAP = 2
_ROOM_FOR_NAMES = 12


def open_console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = min(console.width, _WIDEST) if console.is_terminal else _WIDEST
    return console


def inert(text: str, style: str = "") -> Text:
    """Text from a user's files, which must not drive the terminal."""
    return Text(_CONTROL.sub(" ", text), style)


def print_lines(console: Console, lines: Iterable[Text]) -> None:
    trimmed = list(lines)
    for line in trimmed:
        line.rstrip()
    if trimmed:
        console.print(Text("\n").join(trimmed), soft_wrap=True)


def print_prose(console: Console, label: Text, message: str, style: str = "") -> None:
    """Wrapped, and hanging from its label."""
    text = inert(message, style)
    text.highlight_regex(r"`[^`]+`", "bold")
    lines = text.wrap(console, max(console.width - len(label), 20))
    print_lines(console, (Text.assemble(" " * len(label) if n else label, line) for n, line in enumerate(lines)))


def print_table(
    console: Console,
    titles: Sequence[str],
    rows: Iterable[Sequence[Text | str]],
    *,
    numeric: Collection[str] = (),
    spare: Sequence[str] = (),
) -> None:
    """No cell is ever broken: a long name in the first column gets a line of its own, as a heading does.

    Empty columns are left out, and the `spare` ones too, in order, for as long as the rest do not fit.
    """
    columns = {
        title: [Text(title, "dim"), *map(Text.assemble, cells)]
        for title, *cells in zip(titles, *rows, strict=True)
        if any(cells)
    }
    names = columns.pop(titles[0])
    widths = {title: max(cell.cell_len for cell in cells) for title, cells in columns.items()}

    def room() -> int:
        return console.width - sum(width + _GAP for width in widths.values())

    for title in spare:
        if room() < min(_ROOM_FOR_NAMES, max(name.cell_len for name in names)):
            widths.pop(title, None)
    headings = {row for row in range(len(names)) if not any(cells[row] for cells in columns.values())}
    fitting = (name for row, name in enumerate(names) if row not in headings and name.cell_len <= room())
    first = max(name.cell_len for name in (names[0], *fitting))

    def lines() -> Iterator[Text]:
        for row, name in enumerate(names):
            if row in headings:
                yield name
                continue
            if name.cell_len > first:
                yield name
                name = Text()
            line = Text.assemble(name, " " * (first - name.cell_len))
            for title, width in widths.items():
                cell = columns[title][row]
                padding = " " * (width - cell.cell_len)
                line = Text.assemble(line, " " * _GAP, *((padding, cell) if title in numeric else (cell, padding)))
            yield line
            if row == 0:
                yield Text(("-" if console.options.ascii_only else "─") * min(line.cell_len, console.width), "dim")

    print_lines(console, lines())
