"""Trees, against the cases in trees/: each is source, a line with `=>`, and the tree as `support.show` prints it."""

from pathlib import Path

import pytest

from cuda_lsp.syntax import ast
from cuda_lsp.text import LineIndex
from tests.syntax.support import read, show, walk

FUNCTION = "void f(int i, int n, int w, int h, float *p) {{\n  {}\n}}"


def cases(name):
    text = (Path(__file__).parent / "trees" / f"{name}.txt").read_text(encoding="utf-8")
    return [case.strip().split("\n=> ") for case in text.split("\n\n")]


def body(source, before=""):
    item = read(before + FUNCTION.format(source)).items[-1]
    return item, item.declarations()[0].body.statements


def described(item, nodes):
    return "broken: " * item.broken + "; ".join(map(show, nodes))


def expression(source, before=""):
    item, (statement,) = body(f"return {source};", before)
    return described(item, [statement.value])


def statements(source):
    return described(*body(source))


def declarations(source):
    return "\n".join(described(item, item.declarations()) or "nothing" for item in read(source).items)


@pytest.mark.parametrize(("source", "tree"), cases("expressions"))
def test_expressions(source, tree):
    assert expression(source) == tree


@pytest.mark.parametrize(("source", "tree"), cases("statements"))
def test_statements(source, tree):
    assert statements(source) == tree


@pytest.mark.parametrize(("source", "tree"), cases("declarations"))
def test_declarations(source, tree):
    assert declarations(source) == tree


def test_a_type_from_another_item_makes_a_cast():
    assert expression("(real)-1") == "(real - 1)"
    assert expression("(real)-1", "typedef float real;") == "Cast(type real, Unary(-, 1))"
    assert expression("(n)-1", "typedef float n;") == "(n - 1)"


@pytest.mark.parametrize(
    ("literal", "value", "type_"),
    [
        ("1'000", 1000, "int"),
        ("017", 15, "int"),
        ("0b11u", 3, "unsigned int"),
        ("2147483648", 2**31, "long"),
        ("0x80000000", 2**31, "unsigned int"),
        ("0xffffffffffffffff", 2**64 - 1, "unsigned long"),
        ("1LLU", 1, "unsigned long long"),
        ("0x1f", 31, "int"),
        ("1.", 1.0, "double"),
        (".5e1f", 5.0, "float"),
        ("0x1.8p1F", 3.0, "float"),
        ("1e999", float("inf"), "double"),
        ("'\\n'", 10, "char"),
        ("'\\''", 39, "char"),
        ("'\"'", 34, "char"),
        ("'ab'", 0x6162, "int"),
        ("true", 1, "bool"),
    ],
)
def test_literals(literal, value, type_):
    _, (statement,) = body(f"return {literal};")
    assert (statement.value.value, statement.value.type) == (value, type_)


def test_strings_are_joined_and_unescaped():
    _, (statement,) = body(r'return "a\t\x41\101" "b" R"x(\n")x";')
    assert statement.value.text == 'a\tAAb\\n"'


def test_nodes_stand_where_they_are_written():
    source = (
        "template <int N> __global__ void __launch_bounds__(N) k(const float *p) {\n"
        "  static A<B<N>> a[2] = {};\n  #pragma unroll\n  for (;;) x = (p[0] + 1) >> operator+(2);\n}"
    )
    unit = read(source)
    index = LineIndex(source)
    written = {(type(node), index.slice(unit.span(node.at))) for node in walk(unit.items[0].declarations())}
    assert written >= {
        (ast.Function, source),
        (ast.Attribute, "__launch_bounds__(N)"),
        (ast.Name, "k"),
        (ast.Parameter, "const float *p"),
        (ast.Variable, "static A<B<N>> a[2] = {}"),
        (ast.Unroll, "#pragma unroll"),
        (ast.Binary, "p[0] + 1"),
        (ast.Binary, "(p[0] + 1) >> operator+(2)"),
        (ast.Name, "operator+"),
        (ast.Loop, "for (;;) x = (p[0] + 1) >> operator+(2);"),
    }
