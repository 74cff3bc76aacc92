// nvcc compiles this without a word. The launch then fails with "too many resources requested for launch".
constexpr int CELLS = 96;
constexpr int RINGS = 65536;
constexpr int THREADS = 1024;

// Each thread diffuses heat round a ring of its own, which it keeps in registers.
__global__ void diffuse(float *heat, int steps)
{
    heat += blockIdx.x * blockDim.x + threadIdx.x;
    float cell[CELLS];
#pragma unroll
    for (int i = 0; i < CELLS; ++i) cell[i] = heat[i * RINGS];
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
#pragma unroll
        for (int i = 0; i < CELLS; ++i) cell[i] += 0.25f * (cell[(i + 1) % CELLS] - cell[i]);
    }
#pragma unroll
    for (int i = 0; i < CELLS; ++i) heat[i * RINGS] = cell[i];
}

void simulate(float *heat)
{
    diffuse<<<RINGS / THREADS, THREADS>>>(heat, 1000);
}
