// Just enough for clangd to parse gemm.cu without a CUDA toolkit.
#define __global__ __attribute__((global))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1);
};
extern const __attribute__((device)) dim3 threadIdx, blockIdx, blockDim;

// Which of these a launch calls depends on the version of clang.
int cudaConfigureCall(dim3 grid, dim3 block, unsigned long shared = 0, void* stream = 0);
int __cudaPushCallConfiguration(dim3 grid, dim3 block, unsigned long shared = 0, void* stream = 0);
