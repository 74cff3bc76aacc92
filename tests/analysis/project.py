"""A small project in which every `«a¦b»` is a choice. Each combination parses, though not each would compile."""

import re

from cuda_lsp.settings import Settings

CHOICE = re.compile("«(.*?)»", re.DOTALL)

HEADER_TEXT = """#pragma once
«¦// a comment\n¦\n\n»#define TILE «4¦2¦3»
«¦#pragma pack(1)»
struct Particle { «float¦double¦char» mass; float at[«2¦3»]; __device__ float energy() const; };
«¦  »inline __device__ float Particle::energy() const { return mass * at[«0¦1»]«¦ * 0.5¦ + at[0]»; }
typedef struct { «int¦long» key; } Cell, *CellPointer;
typedef enum { SLOW, FAST «¦= 5» } Mode;
namespace a { constexpr int depth = «1¦2»; __device__ inline float pick(float x) { return x«¦ * x»; } }
namespace b { constexpr int depth = 3; __device__ inline float pick(float x) { return sqrtf(x); } }
namespace chosen = «a¦b»;
«using namespace chosen;¦using namespace b;¦using chosen::pick; using chosen::depth;»
template <class T> struct Width { static const int value = «1¦2»; };
«¦template <> struct Width<double> { static const int value = 3; };»
__device__ inline float wave(float x) {
#if «0¦__CUDA_ARCH__ >= 900¦defined(__CUDA_ARCH__)¦defined(PRECISE)»
    x = x * x + 1;
#endif
    return x«¦ * 3»;
}
template <class T, int N «¦= 2»> __global__ void fill(T *out) {
    __shared__ T tile[N * Width<T>::value];
    tile[threadIdx.x] = out[0];«¦\n    __syncthreads();»
    out[1] = tile[1];
}
"""

MAIN_TEXT = """«¦// Copyright\n¦/* two\nlines */ »#include "shapes.cuh"
«¦#undef TILE\n#define TILE 5\n»const «double¦float» half_of = «0.5¦2.0»;
«¦\n»__device__ float scale(float x«¦, float by = 3»);
«¦__device__ float scale(int x) { return x << 2; }»
«¦\n»__device__ «¦__noinline__ »float twice(float x) { «¦\n»float spare[«2¦4»] = {x}; return «x + x¦spare[int(x)]»; }
struct Vector { float x, y; };
«¦__device__ Vector operator+(Vector p, Vector q) { return {p.x + q.x, twice(q.y)}; }»
struct Shape { __device__ virtual float area(float x) { return x; } };
«¦struct Disc : Shape { __device__ float area(float x) { return x * x * x; } };¦
struct Disc : Shape { __device__ float area(float x) { return twice(x) / x; } };»
struct Add { __device__ float operator()(float x) const { return «x + 1¦twice(x)¦wave(x)»; } };
template <class T> __device__ T square(T x) { return x * x«¦ * x»; }
«¦template <class F> __global__ void __launch_bounds__(128) apply(F f, float *p);¦
template <class F> __global__ void __launch_bounds__(64, 2) apply(F f, float *p);»
«¦__global__ void __launch_bounds__(256) step(Particle *p, Vector *v);»
«¦\n\n»__global__ void step(Particle *p, Vector *v) {«¦\n»
    float sum = «0¦square(p->at[0])¦square(int(p->mass))»;
«¦#pragma unroll\n»    for (int i = 0; i < TILE; ++i) sum += p[i].energy() * half_of;
    v[0] = v[1] + v[2];
    p->at[0] = «scale(sum)¦twice(sum)¦pick(sum) + depth¦wave(sum)»;
}«\n¦ ¦\n// between\n»__global__ void «paint¦draw»(Shape *s, «CellPointer¦Cell *» c) {
    «¦extern __shared__ int extra[]; c->key = extra[0];»
    c[1].key = s->area(c->key)«¦ + FAST»;
}
template <class F> __global__ void apply(F f, float *p) { *p = f(*p)«¦ + 1¦ * p[1]»; }
«¦// cuda-lsp: instantiate <Cell, FAST>\n¦// cuda-lsp: instantiate <Vector, SLOW>\n»\
template <class T, Mode M «¦= SLOW»> __global__ void copy(T *p) { __shared__ char c[3]; c[threadIdx.x] = M; \
p[c[0]] = p[1]; }
«¦__device__ float one(float x) { return x / 3; } __device__ float (*table[])(float) = {one};»
__global__ void jump(float (*f)(float), float *p) { *p = f(«*p¦p[1] * p[2]»); }
__device__ float scale(float x«¦, float by») { return x * «2¦twice(x)»; }
«¦\n»int threads() { return «128¦512¦TILE * 32»; }
template <class T> void clear(T *p) { fill<T, «2¦TILE»><<<1, threads()>>>(p); }
«¦void allow() { cudaFuncSetAttribute(step, cudaFuncAttributeMaxDynamicSharedMemorySize, 70000); }»
«¦\n»void with(Particle *q, int size) { step<<<1, size, «0¦60000»>>>(q, 0); }
void run(float *p, double *d, Particle *q) {«¦ with(q, 96);¦ if (*p) with(q, 96);»«¦\n    int unused = 0;»
    «clear(p);¦clear(d);¦clear(p); clear(d);¦»
    «step<<<1, threads()>>>(q, 0);¦¦cudaMalloc((void **)*p, 4);»
#if «1¦!defined(__CUDA_ARCH__)»
    apply<<<1, «64¦256»>>>(Add(), p);
#endif
    «¦apply<<<1, 32>>>([] __device__ (float x) { return x * x; }, p);»
    «¦apply<<<1, 32>>>([] __device__ (float x) { return twice(x) / 3; }, p);»
}
"""

SETTINGS = [
    Settings(arch=("sm_86",)),
    Settings(arch=("sm_86", "sm_90", "sm_120")),
    Settings(arch=("sm_90", "sm_75"), define=("PRECISE",)),
    Settings(arch=("sm_86",), max_registers=24),
    Settings(arch=("sm_86",), debug=True),
]


class Choices:
    def __init__(self, template, chance):
        self.chance = chance
        self.parts = CHOICE.split(template)  # choices are at the odd places
        self.chosen = [chance.choice(part.split("¦")) for part in self.parts]

    def change(self):
        at = self.chance.randrange(1, len(self.parts), 2)
        self.chosen[at] = self.chance.choice([x for x in self.parts[at].split("¦") if x != self.chosen[at]])

    @property
    def text(self):
        return "".join(self.chosen)
