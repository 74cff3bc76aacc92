// Calls into each part of the prelude, written as users write them. Both nvcc and the prelude must accept it.
#include <cassert>
#include <cstdio>
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_exchange.cuh>
#include <cuComplex.h>
#include <cuda.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/std/array>
#include <cuda/std/complex>
#include <cuda/std/tuple>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_pipeline.h>
#include <mma.h>
#include <thrust/complex.h>

namespace cg = cooperative_groups;
using namespace nvcuda;

__global__ void math(float *x, double *y, int n) {
    float sine, cosine;
    int exponent;
    sincosf(x[0], &sine, &cosine);
    x[0] = powf(sine, 2) + std::sqrt(cosine) + frexpf(x[1], &exponent) + __fdividef(1, x[2]) + fmaxf(x[3], -INFINITY);
    y[0] = pow(x[0], n) + min(n, threadIdx.x) + max(x[1], y[1]) + std::fabs(y[2]) + fma(y[0], y[2], 1.) + isnan(y[3]);
    y[1] = __double2int_rn(y[1]) + __popc(__float_as_uint(x[4])) + __dp4a(n, exponent, 0) + __vsubss4(n, 1);
    assert(n > 0);
    printf("%d\n", n);
}

__global__ void halves(half *h, half2 *pairs, nv_bfloat162 *wide, __nv_fp8_e4m3 *bytes) {
    half sum = 0;
    sum += __hfma(h[0], h[1], __float2half(2.f)) * hexp(h[2]);
    h[0] = sum > h[3] ? -sum : __hmul(sum, 0.5f);
    float2 both = __half22float2(__hadd2(pairs[0], __shfl_xor_sync(~0u, pairs[1], 1)));
    pairs[0] = __floats2half2_rn(both.x, (float)bytes[0]) * make_half2(1.f, sum);
    wide[0] = __hmax2(wide[1], __float2bfloat162_rn(__bfloat162float(wide[0].x)));
    bytes[0] = __nv_fp8_e4m3(both.y);
}

__global__ void memory(int *counts, float4 *out, cudaTextureObject_t texture, cudaSurfaceObject_t surface) {
    atomicAdd(&out->x, 1);
    atomicCAS(counts, 0, __ballot_sync(~0u, __ldg(counts + 1) > 2));
    cuda::atomic_ref<int, cuda::thread_scope_device> count(counts[2]);
    count.store(count.fetch_add(1, cuda::memory_order_relaxed) + count.load());
    float value;
    surf2Dread(&value, surface, 0, threadIdx.x, cudaBoundaryModeClamp);
    __stcs(out, tex2D<float4>(texture, value, 0.5f));
    surf2Dwrite(value, surface, 4, threadIdx.x);
}

template <class Operand, class Stored, int K> __device__ void multiply(const Stored *in, float *out) {
    wmma::fragment<wmma::matrix_a, 16, 16, K, Operand, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, K, Operand, wmma::col_major> b;
    wmma::fragment<wmma::accumulator, 16, 16, K, float> c;
    wmma::fill_fragment(c, 0);
    wmma::load_matrix_sync(a, in, 16);
    wmma::load_matrix_sync(b, in + 256, 16);
    wmma::mma_sync(c, a, b, c);
    for (int i = 0; i < c.num_elements; ++i) c.x[i] *= 2;
    wmma::store_matrix_sync(out, c, 16, wmma::mem_row_major);
}

__global__ void tensor_cores(const half *h, const float *f, float *out) {
    multiply<half, half, 16>(h, out);
    multiply<wmma::precision::tf32, float, 8>(f, out + 256);
}

__global__ void groups(float *x) {
    __shared__ float staged[256];
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
    cg::memcpy_async(block, staged, x, sizeof(staged));
    cg::wait(block);
    float most = cg::reduce(warp, staged[block.thread_rank()], cg::greater<float>());
    cg::coalesced_group active = cg::coalesced_threads();
    cg::thread_group quad = cg::tiled_partition(block, 4);
    x[warp.meta_group_rank()] = cg::inclusive_scan(warp, most) + active.shfl(most, 0) + quad.thread_rank();
    cg::sync(cg::this_grid());
}

__global__ void pipelines(float *x) {
    __shared__ float staged[256];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    __shared__ cuda::barrier<cuda::thread_scope_block> gate;
    auto block = cg::this_thread_block();
    init(&gate, block.size());
    auto ring = cuda::make_pipeline(block, &state);
    ring.producer_acquire();
    cuda::memcpy_async(block, staged, x, sizeof(staged), ring);
    ring.producer_commit();
    ring.consumer_wait();
    auto own = cuda::make_pipeline();
    cuda::memcpy_async(staged, x, cuda::aligned_size_t<16>(16), own);
    cuda::pipeline_consumer_wait_prior<0>(own);
    gate.arrive_and_wait();
    x[threadIdx.x] = staged[threadIdx.x];
}

__global__ void complexes(cuDoubleComplex *c, thrust::complex<float> *t, cuda::std::complex<double> *s) {
    c[0] = cuCdiv(cuCmul(c[0], c[1]), make_cuDoubleComplex(cuCabs(c[2]), 1));
    t[0] += 2.f * thrust::conj(t[1]) / thrust::exp(t[2]) + thrust::abs(t[3]);
    s[0] *= cuda::std::sqrt(s[1]) - cuda::std::log(s[2]).real();
}

template <size_t... I> __device__ int sum_at(const int *x, cuda::std::index_sequence<I...>) { return (x[I] + ...); }

__global__ void standard(int *x) {
    cuda::std::array<int, 3> row = {x[0], x[1], cuda::std::numeric_limits<int>::max()};
    cuda::std::swap(row[0], row[1]);
    auto [low, high] = cuda::std::make_pair(cuda::std::min(row[0], row[1]), row[2]);
    auto triple = cuda::std::make_tuple(low, high, 1.f);
    cuda::std::tie(x[1], x[2]) = cuda::std::make_tuple(high, low);
    x[0] = cuda::std::get<2>(triple) + sum_at(x, cuda::std::make_index_sequence<4>());
}

__global__ void block_reduce(float *x, int n) {
    typedef cub::BlockReduce<float, 256> Reduce;
    __shared__ Reduce::TempStorage storage;
    float items[2] = {x[threadIdx.x], x[n]};
    float sum = Reduce(storage).Sum(items);
    __syncthreads();
    x[0] = Reduce(storage).Reduce(sum * 2, cuda::maximum<>(), n);
}

__global__ void block_scan(int *x) {
    int items[4], total;
    cub::BlockLoad<int, 128, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>().Load(x, items, x[0], 0);
    cub::BlockScan<int, 128>().ExclusiveSum(items, items, total);
    cub::BlockScan<int, 128, cub::BLOCK_SCAN_WARP_SCANS>().ExclusiveScan(total, items[0], 0, cuda::maximum<>());
    cub::BlockStore<int, 128, 4>().Store(x, items);
}

__global__ void block_sort(unsigned *x, float *y) {
    typedef cub::BlockRadixSort<unsigned, 128, 8, float> Sort;
    __shared__ Sort::TempStorage storage;
    unsigned keys[8];
    float values[8];
    cub::LoadDirectBlocked(threadIdx.x, x, keys);
    cub::LoadDirectStriped<128>(threadIdx.x, y, values);
    Sort(storage).Sort(keys, values);
    cub::StoreDirectBlocked(threadIdx.x, x, keys);
    cub::StoreDirectBlocked(threadIdx.x, y, values);
}

__global__ void one_warp(float *x) {
    __shared__ cub::WarpReduce<float>::TempStorage storage;
    float sum = cub::WarpReduce<float>(storage).Sum(x[threadIdx.x]);
    cub::BlockScan<float, 32>().InclusiveSum(sum, x[threadIdx.x]);
}

__global__ void newer_names(float *x, int *n, __nv_fp8x2_e4m3 *narrow) {
    bool first;
    n[0] = __vibmax_s32(n[0], n[1], &first) + cub::ShuffleIndex<32>(n[2], 0, ~0u) + cub::ThreadLoad<cub::LOAD_CG>(n);
    x[0] = normf(3, x) + remquof(x[1], x[2], n) + cub::KeyValuePair<int, float>(1, x[3]).value;
    x[1] = __low2float(half2(narrow[0]));
}

__global__ void one_warp_block(float *x) { x[0] = cub::BlockReduce<float, 32>().Sum(x[threadIdx.x]); }
