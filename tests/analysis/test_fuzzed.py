"""One input for each kind of fault that benchmarks/fuzz_lowering.py has found. None need compile."""

import pytest

from benchmarks.hostile import kernel
from tests.analysis.support import Buffer, figures

FOUND = {
    "a bit-field's width is negative or huge": kernel(
        "S s{1, 2, 3}; *p = s.a + s.b;", "struct S { int a : -1; int b : 1000000000; int c[0] : 3; };"
    ),
    "an index is infinite": kernel("p[1e308 * 1e308] = *(p + 1e308 * 1e308 * 0) + (n << 1e308 * 1e308);"),
    "a template argument is infinite": kernel(
        "*p = S<1e308 * 1e308>::v;", "template <int N> struct S { enum { v = N }; };"
    ),
}


@pytest.mark.parametrize("text", FOUND.values(), ids=FOUND)
def test_it_is_estimated(text):
    report = Buffer(text).report()
    assert "k" in figures(report)
    assert report.notes == ()


def test_a_kernel_that_is_called_like_a_function_is_edited():
    buffer = Buffer(kernel("other(p);", "__global__ void other(int *p) { *p = 1; }"))
    buffer.report()
    buffer.edit("*p = 1;", "*p = p[1] + 2;")
    buffer.assert_fresh()
