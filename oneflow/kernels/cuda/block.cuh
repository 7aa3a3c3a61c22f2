#pragma once

#include <cstdint>

#include "oneflow/kernels/cuda/builtins.cuh"

#ifndef __CUDACC_RTC__
#include <cstring>
#endif

// What the threads of a warp or a block compute together. Every one of them must make the call, and a block must
// consist of whole warps. Values are of any type without a constructor, and are always combined in the same order.
namespace oneflow::cuda {

inline int thread_in_block() {
  return static_cast<int>((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x);
}
inline int threads_in_block() { return static_cast<int>(blockDim.x * blockDim.y * blockDim.z); }
inline int lane_in_warp() { return thread_in_block() % kWarpSize; }
inline int warp_in_block() { return thread_in_block() / kWarpSize; }

struct Plus {
  template <class T>
  T operator()(const T& left, const T& right) const {
    return left + right;
  }
};

// A NaN wins.
struct Larger {
  template <class T>
  T operator()(const T& left, const T& right) const {
    return left > right || left != left ? left : right;  // NOLINT(misc-redundant-expression): a NaN wins
  }
};

// The value of the lane whose number differs in the `flipped` bits. Hardware moves 32 bits at a time, and a union would
// put the value in memory.
template <class T>
T shuffle_xor(T value, int flipped) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
  ONEFLOW_UNROLL
  for (unsigned& word : words) word = __shfl_xor_sync(kAllLanes, word, flipped);
  memcpy(&value, words, sizeof(T));
  return value;
}

// Over each run of `width` lanes, a power of two. All of them get the result, so `combine` must commute.
template <class T, class Combine>
T warp_reduce(T value, const Combine& combine, int width = kWarpSize) {
  ONEFLOW_UNROLL
  for (int flipped = kWarpSize / 2; flipped > 0; flipped /= 2) {
    if (flipped < width) value = combine(value, shuffle_xor(value, flipped));
  }
  return value;
}

// Over each run of `width` threads: a power of two up to a warp, or whole warps. All of them get the result.
template <class T, class Combine>
T group_reduce(T value, const Combine& combine, int width) {
  value = warp_reduce(value, combine, width);
  if (width <= kWarpSize) return value;

  __shared__ T of_warps[kWarpSize];
  if (lane_in_warp() == 0) of_warps[warp_in_block()] = value;
  __syncthreads();
  const int warps = width / kWarpSize;
  const int first = thread_in_block() / width * warps;
  value = of_warps[first];
  for (int warp = 1; warp < warps; ++warp) value = combine(value, of_warps[first + warp]);
  __syncthreads();  // before the next call writes
  return value;
}

template <class T, class Combine>
T block_reduce(const T& value, const Combine& combine) {
  return group_reduce(value, combine, threads_in_block());
}

}  // namespace oneflow::cuda
