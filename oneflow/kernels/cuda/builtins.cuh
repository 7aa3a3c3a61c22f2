#pragma once

#include <cstdint>

// What NVRTC knows without being told. The host's compiler reads kernels only for the layout of their structs, so for
// it a declaration is enough. `__CUDACC_RTC__` marks code that runs as a kernel, and `__CUDA_ARCH__` guards assembly.
// A built-in that is added here needs a definition in tests/cuda/standin/prelude.h.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#ifndef __CUDACC_RTC__

#ifndef __shared__
#define __shared__
#endif

extern const struct ThreadCoordinates {
  unsigned x, y, z;
} threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads();
int __syncthreads_or(int predicate);
void __threadfence_system();

template <class T>
T __shfl_xor_sync(unsigned lanes, T value, int flipped);

// Of int, unsigned and unsigned long long, which is not uint64_t. Floats can be added too.
template <class T>
T atomicAdd(T* target, decltype(+*target) value);
template <class T>
T atomicCAS(T* target, decltype(+*target) expected, decltype(+*target) value);

unsigned __umulhi(unsigned left, unsigned right);
unsigned long long __umul64hi(unsigned long long left, unsigned long long right);

extern "C" float __expf(float x) noexcept;

#endif
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

#ifdef __CUDA_ARCH__
#define ONEFLOW_UNROLL _Pragma("unroll")
#define ONEFLOW_ROLLED _Pragma("unroll 1")
#else
#define ONEFLOW_UNROLL
#define ONEFLOW_ROLLED
#endif

namespace oneflow::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kAllLanes = ~0U;

// For grid-stride loops along x.
inline int64_t thread_in_grid() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
inline int64_t threads_in_grid() { return int64_t{gridDim.x} * blockDim.x; }

}  // namespace oneflow::cuda
