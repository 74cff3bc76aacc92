// C = A * B, with each thread keeping a TILE x TILE patch of C in registers.
// A larger patch reuses more of what it loads, until the registers run out.
constexpr int SIDE = 16;  // a block is SIDE x SIDE threads
constexpr int DEPTH = 8;  // columns of A staged at a time

template <int TILE>
__global__ void matmul(const float *a, const float *b, float *c, int n)
{
    constexpr int SPAN = SIDE * TILE;
    __shared__ float as[DEPTH][SPAN], bs[DEPTH][SPAN];
    const int top = blockIdx.y * SPAN, left = blockIdx.x * SPAN;
    float sum[TILE][TILE] = {};

    for (int start = 0; start < n; start += DEPTH) {
#pragma unroll 1
        for (int i = threadIdx.y * SIDE + threadIdx.x; i < DEPTH * SPAN; i += SIDE * SIDE) {
            as[i % DEPTH][i / DEPTH] = a[(top + i / DEPTH) * n + start + i % DEPTH];
            bs[i / SPAN][i % SPAN] = b[(start + i / SPAN) * n + left + i % SPAN];
        }
        __syncthreads();
#pragma unroll 1
        for (int k = 0; k < DEPTH; ++k)
#pragma unroll
            for (int y = 0; y < TILE; ++y)
#pragma unroll
                for (int x = 0; x < TILE; ++x)
                    sum[y][x] += as[k][y * SIDE + threadIdx.y] * bs[k][x * SIDE + threadIdx.x];
        __syncthreads();
    }
#pragma unroll
    for (int y = 0; y < TILE; ++y)
#pragma unroll
        for (int x = 0; x < TILE; ++x)
            c[(top + y * SIDE + threadIdx.y) * n + left + x * SIDE + threadIdx.x] = sum[y][x];
}

__global__ void leaky_relu(float *c)
{
    float &value = c[blockIdx.x * blockDim.x + threadIdx.x];
    if (value < 0) value = value * 0.01;
}

// n is a multiple of 256.
void layer(const float *a, const float *b, float *c, int n)
{
    const dim3 block(SIDE, SIDE);
    if (n <= 512)
        matmul<4><<<dim3(n / 64, n / 64), block>>>(a, b, c, n);
    else if (n <= 2048)
        matmul<8><<<dim3(n / 128, n / 128), block>>>(a, b, c, n);
    else
        matmul<16><<<dim3(n / 256, n / 256), block>>>(a, b, c, n);
    leaky_relu<<<n * n / 256, 256>>>(c);
}
