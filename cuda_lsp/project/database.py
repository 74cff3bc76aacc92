"""The CUDA entries of a `compile_commands.json`."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cuda_lsp.project.disk import MAX_DATABASE_BYTES, closeness, identity, read_text
from cuda_lsp.project.flags import absolute, is_glued, is_windows_path, read_flags, split_command
from cuda_lsp.project.layers import Layer
from cuda_lsp.project.problem import Broken, Problem

DATABASE_NAME = "compile_commands.json"
_COMPILED_AS_CUDA = re.compile(r"\s(?:-x|--x)[= ]?cu(?:da)?\b")
_CLANG = re.compile(r"clang[^\\/]*$")


@dataclass(frozen=True, slots=True)
class Entry:
    file: str
    directory: str
    command: str | tuple[str, ...]

    def layer(self, origin: str, read: Callable[[str], str]) -> tuple[Layer, list[str]]:
        """What the command says, and what could not be understood of it."""
        layer = Layer(origin)
        words = self.command
        if isinstance(words, str):
            try:
                words = tuple(split_command(words, windows=is_windows_path(self.directory)))
            except ValueError as error:
                return layer, [str(error).lower()]
        clang = any(_CLANG.search(word) for word in words[:2] if not word.startswith("-"))  # perhaps after ccache
        flags = words if words and is_glued(words[0]) else words[1:]  # then it is more than the compiler's name
        return layer, read_flags(flags, layer, self.directory, clang=clang, read=read)


class Database:
    def __init__(self, path: str) -> None:
        self.path = path
        self._entries: dict[str, Entry] = {}
        try:
            records = json.loads(read_text(path, MAX_DATABASE_BYTES))
        except json.JSONDecodeError as error:
            raise Broken(Problem(path, error.lineno, f"not valid JSON: {error.msg}")) from error
        if not isinstance(records, list):
            raise Broken(Problem(path, 1, "expected a list of compile commands"))
        for number, record in enumerate(records, 1):
            entry = _entry(record, os.path.dirname(path))
            if entry is None:
                message = f"entry {number} needs a 'file', and a 'command' or a list of 'arguments'"
                raise Broken(Problem(path, None, message))
            if _is_cuda(entry):
                self._entries.setdefault(identity(entry.file), entry)
        self.files = {real: entry.file for real, entry in self._entries.items()}

    def entry(self, path: str) -> Entry | None:
        return self._entries.get(identity(path))

    def nearest(self, path: str) -> Entry | None:
        """The entry that a file which the build does not list is most likely to be compiled like."""
        path = identity(path)
        stem = _stem(path)
        best = max(self._entries, key=lambda file: (closeness(path, file), _stem(file) == stem), default=None)
        return None if best is None else self._entries[best]


def _entry(record: Any, home: str) -> Entry | None:
    if not isinstance(record, dict):
        return None
    file, directory = record.get("file"), record.get("directory", "")
    command = record.get("arguments") or record.get("command")
    words: list[Any] = command if isinstance(command, list) else [command]
    if not all(isinstance(text, str) and "\0" not in text for text in (file, directory, *words)):
        return None
    directory = directory if is_windows_path(directory) else absolute(directory, home)
    return Entry(absolute(str(file), directory), directory, command if isinstance(command, str) else tuple(words))


def _is_cuda(entry: Entry) -> bool:
    line = entry.command if isinstance(entry.command, str) else " ".join(entry.command)
    return entry.file.endswith(".cu") or bool(_COMPILED_AS_CUDA.search(line))


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
