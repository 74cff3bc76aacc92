"""One input for each kind of fault that benchmarks/fuzz_lowering.py has found. None need compile."""

import pytest

from benchmarks.hostile import kernel
from tests.analysis.support import Buffer, figures

FOUND = {
    "a bit-field's width is negative or huge": kernel(
        "S s{1, 2, 3}; *p = s.a + s.b;", "struct S { int a : -1; int b : 1000000000; int c[0] : 3; };"
    ),
}


@pytest.mark.parametrize("text", FOUND.values(), ids=FOUND)
def test_it_is_estimated(text):
    report = Buffer(text).report()
    assert "k" in figures(report)
    assert report.notes == ()
