"""Cuts the expanded tokens into top-level items, opening up namespaces and `extern "C"` blocks.

An item ends at its semicolon or at the end of its function body. A half-typed one would run on, so the scan also
stops at what cannot be inside it: a kernel, or a function definition at the margin. It is then cut back to where its
author's layout says that it ends. The splitter notes how far it had to look, since an edit there can move the cut.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import compress, count
from typing import NamedTuple

from cuda_lsp.syntax import limits, literals
from cuda_lsp.syntax.outline import after_angles, after_group, opens_function
from cuda_lsp.syntax.stream import FILE_BITS, MAIN_LIMIT, PACK, Event, Inclusion, Kind, Stream, indentation
from cuda_lsp.syntax.words import (
    ATTRIBUTES,
    BUILTIN_TYPES,
    CLASS_KEYS,
    CLOSER,
    SPECIFIERS,
    STATEMENT_KEYWORDS,
    is_name,
    words,
)

_STRUCTURE = words("( ) { } ; __global__")
_DECLARATION_STARTS = CLASS_KEYS | BUILTIN_TYPES | {*SPECIFIERS, "template", "namespace", "using"}
_LONGEST_HEAD = 400  # tokens; how far back the start of a definition is sought


class Scope(NamedTuple):
    """The state between two items."""

    blocks: tuple[tuple[str, ...], ...] = ()  # the namespaces that each open brace entered
    packing: tuple[int | None, ...] = (None,)  # the stack of `#pragma pack`

    @property
    def namespace(self) -> tuple[str, ...]:
        return sum(self.blocks, ())


class Cut(NamedTuple):
    """One item's tokens."""

    stream: Stream
    first: int
    stop: int
    body: int | None  # the `{` of a function definition
    scope: Scope
    begin: int  # in the main file: where it begins, or where its header is included
    end: int
    opens: bool  # reading can start here, knowing nothing but the scope
    closes: bool  # nothing later had a say in this cut or an earlier one


class Splitter:
    def __init__(self, stream: Stream, files: list[Inclusion], events: list[Event], scope: Scope) -> None:
        self.stream = stream
        self.texts = stream.texts
        self.files = files
        self.events = events
        self.scope = scope
        self._structure = list(compress(count(), map(_STRUCTURE.__contains__, stream.texts)))
        self._horizon = 0  # the tokens before it have been looked at

    def cuts(self) -> Iterator[Cut]:
        first = 0
        while first < len(self.texts):
            after = self._between_items(first)
            if after == first:
                opens = self._horizon <= first
                after, body = self._item(first)
                self._horizon = max(self._horizon, after)
                yield self._cut(first, after, body, opens)
            first = after

    def _cut(self, first: int, stop: int, body: int | None, opens: bool) -> Cut:
        stream = self.stream
        begin, end = stream.starts[first], stream.ends[stop - 1]
        closes = self._horizon == stop
        if stream.uses and (uses := stream.uses_within(first, stop)):
            if uses[0].first <= first:
                begin, opens = uses[0].start, opens and uses[0].first == first
            if uses[-1].stop >= stop:
                end, closes = uses[-1].end, closes and uses[-1].stop == stop
        if begin >= MAIN_LIMIT:
            begin, opens = self.files[begin >> FILE_BITS].entry, False
        return Cut(stream, first, stop, body, self.scope, begin, end, opens, closes and end < MAIN_LIMIT)

    def _between_items(self, index: int) -> int:
        """Pass one thing that is no item, if one stands there."""
        texts, (blocks, packing) = self.texts, self.scope
        token = texts[index]
        if token in (";", ")", "]"):
            return index + 1
        if token == "}":
            self.scope = Scope(blocks[:-1], packing)
            return index + 1
        if token[0] == "#" and texts[index + 1 : index + 2] == ["("]:
            after = after_group(texts, index + 1)
            self._horizon = max(self._horizon, after + (after == len(texts)))
            if token == PACK:
                self.scope = Scope(blocks, _repack(packing, texts[index + 2 : after]))
            return after
        if token in ("namespace", "inline", "extern") and len(blocks) < limits.MAX_NESTING:
            opened = self._block(index)
            if opened is not None:
                self.scope = Scope((*blocks, opened[0]), packing)
                return opened[1]
        return index

    def _block(self, first: int) -> tuple[tuple[str, ...], int] | None:
        """The namespaces that a block starting there enters, and where its contents begin."""
        texts = self.texts
        head = texts[first : first + 3]
        if head[0] == "extern":
            return ((), first + 3) if head[2:] == ["{"] and literals.is_string(head[1]) else None
        if "namespace" not in head[:2]:
            return None
        names: list[str] = []
        inline = False
        index = first
        while index < min(len(texts), first + _LONGEST_HEAD):
            token = texts[index]
            if token == "{":
                return tuple(names or ([] if head[0] == "inline" else [""])), index + 1
            if token in ("(", "["):
                index = after_group(texts, index) - 1
            elif is_name(token):
                if not inline and (not names or texts[index - 1] == "::"):
                    names.append(token)
            elif token in ("inline", "::"):
                inline = token == "inline"
            elif token not in ATTRIBUTES and (token != "namespace" or index > first + 1):
                break
            index += 1
        self._horizon = max(self._horizon, index + 1)
        return None

    def _item(self, first: int) -> tuple[int, int | None]:
        """Where the item ends, and where its function body opens."""
        texts, structure = self.texts, self._structure
        opened: list[int] = []
        braces = 0
        body = None
        parameters = first  # the opener of the latest closed parentheses
        for position in range(bisect_left(structure, first), len(structure)):
            index = structure[position]
            token = texts[index]
            if token == ";":
                if not opened:
                    return index + 1, body
            elif token == ")":
                if opened and texts[opened[-1]] == "(":
                    parameters = opened.pop()
            elif token == "}":
                if not braces:
                    return self._cut_back(first, index, index), body
                while texts[opened.pop()] != "{":
                    pass
                braces -= 1
                if not opened and body is not None:
                    return self._after_body(first, index), body
            elif token == "__global__":
                start = self._kernel_start(first, index, nested=bool(opened)) if index > first else first
                if start > first:
                    return self._cut_back(first, start, index), body
            else:
                if token == "{":
                    if not opened:
                        body = index if opens_function(texts[max(first, index - 10 * _LONGEST_HEAD) : index]) else None
                    elif body is not None or not braces:
                        start = self._definition_start(first, parameters, index)
                        if start > first:
                            return self._cut_back(first, start, index), body
                    braces += 1
                opened.append(index)
                if len(opened) == limits.MAX_NESTING + 1:
                    self._note_nesting(index)
        return self._cut_back(first, len(texts), len(texts)), body

    def _after_body(self, first: int, brace: int) -> int:
        """After the body's `}`, unless that is one too many: it is indented, and indented statements follow it."""
        texts = self.texts
        if not self._indent(brace) or self._at_margin(brace, first) or self._repeats_place(brace):
            return brace + 1
        has_statement = False
        index = brace + 1
        while index < len(texts) and texts[index] not in ("}", "__global__") and not self._at_margin(index, first):
            assigns = texts[index] in ("=", "[", "+=") and texts[index - 2] in (";", "}")
            has_statement |= assigns or texts[index] in STATEMENT_KEYWORDS
            if texts[index] == "{" and not has_statement:
                break
            index = after_group(texts, index) if texts[index] in CLOSER else index + 1
        self._horizon = max(self._horizon, index + 1)
        return index + 1 if has_statement and texts[index : index + 1] == ["}"] else brace + 1

    def _repeats_place(self, index: int) -> bool:
        """As the tokens of a macro's body do."""
        return self.stream.starts[index] == self.stream.starts[index - 1]

    def _note_nesting(self, index: int) -> None:
        note = f"What is nested in more than {limits.MAX_NESTING} brackets is not read."
        self.events.append(Event(self.stream.starts[index], self.stream.ends[index], Kind.NOTE, note))

    def _indent(self, index: int) -> int | None:
        place = self.stream.starts[index]
        return indentation(self.files[place >> FILE_BITS].source.text, place % MAIN_LIMIT)

    def _at_margin(self, index: int, first: int) -> bool:
        """Whether a later token begins a line, no further in than the item's first line."""
        indent = self._indent(index)
        if indent is None or self._repeats_place(index):
            return False
        return indent <= (self._indent(first) or 0)

    def _kernel_start(self, first: int, index: int, *, nested: bool) -> int:
        """Where the declaration with this `__global__` begins; `first` if it is the item itself."""
        start = self._line_start(first, index)
        if not nested:
            return first if start is None else self._with_preamble(first, start)
        if start is None:
            start = index
            while start > first and self.texts[start - 1] in SPECIFIERS:
                start -= 1
        start = self._with_preamble(first, start)
        if self.texts[index - 1] == "friend" or "friend" in self.texts[start : index + 2]:
            self._horizon = max(self._horizon, index + 2)
            return first
        return start

    def _definition_start(self, first: int, parameters: int, brace: int) -> int:
        """Where a function definition with this `{` begins at the margin; `first` if there is none."""
        texts = self.texts
        if texts[brace - 1] not in (")", "const", "noexcept") or parameters < first + 2:
            return first
        before = texts[parameters - 2]
        if not is_name(texts[parameters - 1]) or before in STATEMENT_KEYWORDS:
            return first
        if not before.isidentifier() and before not in ("*", "&", ">", "::"):
            return first
        start = self._line_start(first, parameters - 2)
        return first if start is None else self._with_preamble(first, start)

    def _line_start(self, first: int, index: int) -> int | None:
        """The nearest token at the margin, from `index` back to the start of its statement."""
        for start in range(index, max(first, index - _LONGEST_HEAD), -1):
            if self.texts[start] in (";", "{", "}"):
                return None
            if self._at_margin(start, first):
                return start
        return None

    def _with_preamble(self, first: int, start: int) -> int:
        """Take in earlier lines that hold only a template header, specifiers and attributes."""
        earliest = line = start
        while line > first:
            found = self._line_start(first, line - 1)
            line = first if found is None else found
            if start - line <= _LONGEST_HEAD and _is_preamble(self.texts[line:start]):
                earliest = line
        return earliest

    def _cut_back(self, first: int, limit: int, seen: int) -> int:
        """Where a half-typed item ends: at `limit`, or before it if the layout says so."""
        texts = self.texts
        self._horizon = max(self._horizon, seen + 1)
        inside = False
        declaration = limit
        for index in range(first, limit):
            token = texts[index]
            if not inside:
                inside = token in CLOSER
            elif token == "}":
                if self._at_margin(index, first):
                    return index + 1
            elif declaration == limit and token in _DECLARATION_STARTS and self._at_margin(index, first):
                declaration = index
        return declaration


def _is_preamble(tokens: list[str]) -> bool:
    index = 0
    while index < len(tokens):
        token, following = tokens[index], tokens[index + 1 : index + 2]
        if token == "template" and following == ["<"]:
            index = after_angles([*tokens, ",", ";"], index + 1)
        elif token in ATTRIBUTES and following == ["("]:
            index = after_group([*tokens, ";"], index + 1)
        elif token == "[":
            index = after_group([*tokens, ";"], index)
        elif token == "template" or (token in SPECIFIERS and token != "__global__") or literals.is_string(token):
            index += 1
        else:
            return tokens[index:] == ["void"]
    return index == len(tokens)


def _repack(packing: tuple[int | None, ...], arguments: list[str]) -> tuple[int | None, ...]:
    sizes = [int(argument) for argument in arguments if argument in ("1", "2", "4", "8", "16")]
    if "pop" in arguments:
        return packing[:-1] or (None,)
    if "push" in arguments:
        return (*packing[-limits.MAX_NESTING :], sizes[0] if sizes else packing[-1])
    return (*packing[:-1], sizes[0] if sizes else None)
