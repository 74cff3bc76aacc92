"""Source that several tests build on."""

import pytest

TRIVIAL = "__global__ void k(float *v) { v[threadIdx.x] += 1.0f; }\n"
STAGED = """\
__global__ void k(float *v) {
    extern __shared__ float stage[];
    stage[threadIdx.x] = v[threadIdx.x];
    __syncthreads();
    v[threadIdx.x] = stage[threadIdx.x ^ 1];
}
"""


def ring(head="__global__ void k(float *v)", cells=112):
    """A kernel that carries `cells` floats round a loop, and so needs about 6 registers more than that."""
    return f"""\
{head} {{
    float cell[{cells}];
    for (int i = 0; i < {cells}; ++i) cell[i] = v[threadIdx.x + i * 4096];
#pragma unroll 1
    for (int step = 0; step < (int)v[0]; ++step) {{
#pragma unroll
        for (int i = 0; i < {cells}; ++i) cell[i] = cell[i] * cell[(i + 1) % {cells}] + 0.25f;
    }}
#pragma unroll
    for (int i = 0; i < {cells}; ++i) v[threadIdx.x + i * 4096] = cell[i];
}}
""".replace("    for (int i = 0;", "#pragma unroll\n    for (int i = 0;", 1)


def run(*lines):
    return "void run(float *v, int n) {\n" + "".join(f"    {line}\n" for line in lines) + "}\n"


def each(**sources):
    """Run a test on each source, under its name."""
    return pytest.mark.parametrize("source", sources.values(), ids=sources.keys())
