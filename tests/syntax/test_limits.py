"""Input of any size or kind ends, with a note if something was left out."""

import random

import pytest

from cuda_lsp.syntax import ast, limits
from tests.syntax.support import read, walk

KERNEL = "\n__global__ void k() {}\n"


def note_and_kernel(source, headers=None):
    unit = read(source + KERNEL, headers)
    assert (unit.items[-1].names, unit.items[-1].broken) == ({"k"}, False)
    for item in unit.items:
        item.declarations()
    return " ".join(text for _, text in unit.notes)


def doubling(levels):
    return "#define M0 x x\n" + "".join(f"#define M{level + 1} M{level} M{level}\n" for level in range(levels))


def test_a_macro_that_doubles_forty_times(monkeypatch):
    monkeypatch.setattr(limits, "MAX_EXPANSION_TOKENS", 5000)
    assert "takes more than 5,000 tokens" in note_and_kernel(doubling(40) + "int a = M40;")


def test_many_large_macros(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNIT_EXPANSION_TOKENS", 5000)
    assert "from here on" in note_and_kernel(doubling(8) + "int a = M8;" * 50)


def test_macro_arguments_nested_too_deep():
    assert "nest more than" in note_and_kernel("#define F(x) x\nint a = " + "F(" * 300 + "1" + ")" * 300 + ";")


@pytest.mark.parametrize("brackets", ["()", "{}", "[]"])
def test_brackets_nested_too_deep(brackets):
    assert "brackets" in note_and_kernel("void f() { a = b" + brackets[0] * 5000 + brackets[1] * 5000 + "; }")


def test_a_header_that_includes_itself_twice():
    assert "includes nest" in note_and_kernel('#include "a.h"', {"a.h": '#include "a.h"\n#include "a.h"\n'})


def test_headers_that_double(monkeypatch):
    monkeypatch.setattr(limits, "MAX_INCLUDES", 500)
    headers = {f"{number}.h": f'#include "{number + 1}.h"\n' * 2 for number in range(60)}
    assert "No more headers" in note_and_kernel('#include "0.h"', headers)


def test_files_too_large(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_CHARACTERS", 100)
    assert "big.h is not read" in note_and_kernel('#include "big.h"', {"big.h": "int a;" * 100})
    unit = read("int a;" * 100)
    assert (unit.items, len(unit.notes)) == ((), 1)


def test_too_many_tokens(monkeypatch):
    read("")  # the toolkit's macros are read under the real limit
    monkeypatch.setattr(limits, "MAX_UNIT_TOKENS", 30)
    unit = read("int a;\n" * 100)
    assert (len(unit.items), [span.line for span, _ in unit.notes]) == (10, [11])


def test_a_declaration_too_long(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BODY_TOKENS", 100)
    source = "void f() {" + "a = 1;" * 100 + "}"
    assert "over 100 tokens" in note_and_kernel(source)
    assert read(source).items[0].broken


@pytest.mark.parametrize("declarator", ["table[] =", "table[][2] =", "table[]"])
def test_a_giant_table_keeps_its_length(declarator):
    (item,) = read(f"__device__ int {declarator} {{" + "{1, 2}," * 6000 + "};").items
    (table,) = item.declarations()
    assert (len(table.value.items), type(table.value.items[0]), item.broken) == (6000, ast.Invalid, False)


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("return a" + " + a" * 3000 + ";", ast.Binary),
        ("return a" + ", a" * 3000 + ";", ast.Binary),
        ("return " + "a ? b : " * 3000 + "c;", ast.Conditional),
        ("if (a) b(); else " * 3000 + ";", ast.If),
    ],
    ids=["sum", "commas", "conditionals", "else if"],
)
def test_long_chains_need_no_stack(body, kind):
    (item,) = read(f"int f() {{ {body} }}").items
    assert not item.broken
    assert sum(isinstance(node, kind) for node in walk(item.declarations())) == 3000


def test_many_comparisons_in_one_list():
    (item,) = read("bool all[] = {" + "a < b, " * 3000 + "};").items
    assert [entry.operator for entry in item.declarations()[0].value.items] == ["<"] * 3000


def test_many_unclosed_classes():
    assert "Too many brackets" in note_and_kernel("struct A {\n" * 3000)


def test_endless_prefixes_cost_only_their_statement():
    (item,) = read("int f() { a = " + "- " * 30000 + "1; return 2; }").items
    (function,) = item.declarations()
    assert item.broken
    assert isinstance(function.body.statements[-1], ast.Return)


@pytest.mark.parametrize("seed", range(3))
def test_binary_junk(seed):
    junk = random.Random(seed).randbytes(20_000).decode(errors="replace")
    unit = read(junk)
    assert any(item.broken for item in unit.items)
    assert all(unit.span(node.at).line >= 1 for item in unit.items for node in walk(item.declarations()))
