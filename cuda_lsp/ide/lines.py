"""A text's lines by number. It knows no offsets, which makes it far quicker to build than a `LineIndex`."""


class Lines:
    def __init__(self, text: str) -> None:
        self._lines = (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).split("\n")

    def line(self, line: int) -> str:
        """Without its ending; empty past the last one."""
        return self._lines[line - 1] if line <= len(self._lines) else ""
