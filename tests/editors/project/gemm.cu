constexpr int TILE = 4;  // each thread computes TILE x TILE results

__global__ void gemm(const float* a, const float* b, float* c, int n) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) * TILE;
    int col = blockIdx.y * TILE;
    float sum[TILE][TILE] = {};
    for (int k = 0; k < n; ++k) {
#pragma unroll
        for (int i = 0; i < TILE; ++i)
            for (int j = 0; j < TILE; ++j)
                sum[i][j] += a[k * n + row + i] * b[k * n + col + j];
    }
#pragma unroll
    for (int i = 0; i < TILE; ++i)
        for (int j = 0; j < TILE; ++j)
            c[(row + i) * n + col + j] = sum[i][j];
}

void multiply(const float* a, const float* b, float* c, int n) {
    int threads = 256;
    dim3 grid(n / TILE / threads, n / TILE);
    gemm<<<grid, threads>>>(a, b, c, n);
}
