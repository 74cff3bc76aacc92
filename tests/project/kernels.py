"""A kernel whose registers can be dialled: all of its cells are live round the loop."""

BODY = """(float *state, int steps)
{
    float cell[CELLS];
#pragma unroll
    for (int k = 0; k < CELLS; ++k) cell[k] = state[threadIdx.x + k * 4096];

#pragma unroll 1
    for (int s = 0; s < steps; ++s) {
#pragma unroll
        for (int k = 0; k < CELLS; ++k) cell[k] = cell[k] * cell[(k + 1) % CELLS] + 0.25f;
    }

#pragma unroll
    for (int k = 0; k < CELLS; ++k) state[threadIdx.x + k * 4096] = cell[k];
}
"""
RING = "__global__ void ring" + BODY
DECLARATION = "__global__ void ring(float *state, int steps);\n"
LAUNCH = "void run(float *state) { ring<<<4, 1024>>>(state, 4); }\n"
LIGHT, HEAVY = 8, 112  # cells with which a block of 1,024 threads surely fits, and surely does not


def ring(cells):
    return f"#define CELLS {cells}\n\n{RING}"
