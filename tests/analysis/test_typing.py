"""Half-typed code costs no function its figures."""

import random

import pytest

from cuda_lsp.settings import Settings
from tests.analysis.project import HEADER_TEXT, MAIN_TEXT, SETTINGS, Choices
from tests.analysis.support import HEADER, MAIN, Buffer, figures, stale

TEXT = """
struct Scale { float by; __device__ float operator()(float x) const { return x * by; } };
__device__ float helper(float x) { return x * x + 1; }
__global__ void __launch_bounds__(128) first(float *p) { *p = helper(*p); }
@
template <int N, class F> __global__ void second(F f, float *p) { p[N] = f(p[0]); }
__global__ void third(int *p) { p[threadIdx.x] = p[0] * p[1]; }
void run(float *p) { second<4><<<1, 32>>>(Scale{2}, p); }
"""
CLEAN = TEXT.replace("@", "")
ADDITIONS = [
    """template <typename T, int N = 4>
__global__ void __launch_bounds__(256) added(const T *__restrict__ in, T *out) {
    __shared__ T tile[N][2];
#pragma unroll
    for (int i = 0; i < N; ++i) { if (in[i] > 0) tile[i][0] += helper(in[i]); else break; }
    asm volatile("membar.gl;" ::: "memory");
    *out = [&](int k) { return tile[k][0]; }(1);
}""",
    "namespace n { struct S : Scale { enum { K = 2 }; float v[K]; __device__ S() : v{} {} }; }",
    '#define TWICE(x) ((x) + (x))\nvoid more(int *p) { dim3 b(8, TWICE(2)); third<<<1, b>>>(p); puts("}"); }',
]


@pytest.mark.parametrize("addition", ADDITIONS, ids=["kernel", "class", "host"])
def test_the_others_keep_their_figures_while_code_is_typed_between_them(addition):
    buffer = Buffer(CLEAN)
    expected = figures(buffer.report())
    for length in range(1, len(addition) + 1):
        buffer.files[MAIN] = TEXT.replace("@", addition[:length])
        # Until the namespace is closed, all that follows is in it.
        now = {name.removeprefix("n::"): found for name, found in figures(buffer.report()).items()}
        assert {name: now.get(name) for name in expected} == expected, addition[:length]
    buffer.assert_fresh()


def test_a_whole_file_is_typed_from_nothing():
    chance = random.Random(1)
    text, buffer = Choices(MAIN_TEXT, chance).text, Buffer("", header=Choices(HEADER_TEXT, chance).text)
    for length in range(len(text) + 1):
        buffer.files[MAIN] = text[:length]
        buffer.report()
    buffer.assert_fresh()


@pytest.mark.parametrize("targets", [("sm_86",), ("sm_86", "sm_90")])
@pytest.mark.parametrize(
    ("whole", "half", "affected"),
    [
        ("p[0] * p[1]", "p[0] * ", {"third"}),
        ("p[0] * p[1]; }", "p[0] * p[1]; if (p) {", {"third"}),
        ("third(int *p)", "third(int *p, ", {"third"}),
        ("third(int *p)", "third(int *p, float *q = )", {"third"}),
        ("x * x + 1", "x * (x + 1", {"helper", "first"}),
        ("helper(float x)", "helper(float x,", {"helper", "first"}),
        ("x * by", "x * ", {"Scale::operator()", "second<4, Scale>"}),
        ("f(p[0])", "f(p[0", {"second<4, Scale>"}),
        ("second<4><<<1, 32>>>(Scale{2}, p);", "second<4><<<1, ", {"second<4, Scale>"}),
    ],
)
def test_what_half_typed_code_affects_keeps_its_last_good_figures(lowered, targets, whole, half, affected):
    text = CLEAN + "#if __CUDA_ARCH__ >= 900\n__global__ void newer() {}\n#endif\n"
    buffer = Buffer(text, settings=Settings(arch=targets))
    good = figures(buffer.report())
    lowered.clear()
    buffer.edit(whole, half)
    report = buffer.edit("\n", "\n\n\n")
    assert stale(report) == affected
    assert figures(report) == good
    assert lowered == []
    lines = buffer.files[MAIN].split("\n")
    assert all(lines[f.span.line - 1][f.span.column - 1 :].startswith(f.name[:8]) for f in report.functions)
    assert stale(buffer.edit(half, whole)) == set()
    buffer.assert_fresh()


def test_other_functions_follow_their_edits_meanwhile():
    buffer = Buffer(CLEAN)
    before = figures(buffer.report())
    buffer.edit("x * x + 1", "x * ")
    report = buffer.edit("p[0] * p[1]", "p[0] * p[1] * p[2]")
    assert stale(report) == {"helper", "first"}
    assert figures(report)["third"] > before["third"]


def test_code_that_never_parsed_still_follows_its_edits():
    buffer = Buffer(CLEAN.replace("{ p[threadIdx.x]", "{ p[9] = ; p[threadIdx.x]"))
    before = figures(buffer.report())
    report = buffer.edit("p[0] * p[1]", "p[0] * p[1] * p[2]")
    assert stale(report) == set()
    assert figures(report)["third"] > before["third"]


@pytest.mark.parametrize("seed", range(4))
def test_once_typing_stops_text_that_does_not_parse_is_estimated_as_on_opening(seed):
    chance = random.Random(seed)
    buffer = Buffer(Choices(MAIN_TEXT, chance).text, header=Choices(HEADER_TEXT, chance).text, settings=SETTINGS[seed])
    buffer.report()
    for _ in range(6):
        path = chance.choice([MAIN, MAIN, HEADER])
        text = buffer.files[path]
        at = chance.randrange(len(text))
        buffer.files[path] = text[:at] + text[at + chance.randint(1, 9) :]
        buffer.report()
        buffer.analyzer.settle(MAIN)
        buffer.assert_fresh()


def test_a_header_being_typed_keeps_the_instances_of_its_includer():
    header = "template <int N> __global__ void k(int *p) { p[N] = p[0] + 1; }"
    text = '#include "shapes.cuh"\nvoid run() { k<3><<<1, 32>>>(0); }'
    buffer = Buffer(text, header=header, path=HEADER, context=MAIN)
    good = figures(buffer.report())
    report = buffer.edit("+ 1", "+", HEADER)
    assert (figures(report), stale(report)) == (good, {"k<3>"})
