#pragma once

#include <algorithm>
#include <cstdint>

#include "oneflow/device/cuda/context.h"
#include "oneflow/device/cuda/launch.h"
#include "oneflow/kernels/cuda/norm/slices.cuh"
#include "oneflow/kernels/cuda/packet.h"

// The host's side of slices.cuh.
namespace oneflow::cuda {

// A thread has one round of loads, unless the slice is too long for that.
inline Slices slices_of(int64_t count, int64_t length, int64_t stride, int lanes) {
  int threads = power_of_two_from(ceil_div(length, lanes * kLoadsInFlight), kMostThreads);
  if (stride > 1) {
    // Neighbouring slices share sectors of memory, so a warp should span as many as leaves the GPU busy.
    const Properties& device = *running_op().properties;
    const int64_t enough = int64_t{device.multiprocessors} * device.threads_per_multiprocessor / 2;
    threads = power_of_two_from(ceil_div(enough, count), threads);
  } else {
    // Neighbouring threads should fill a line of the cache.
    threads = std::max(threads, power_of_two_from(ceil_div(length, lanes), lanes == 1 ? 32 : 8));
  }
  return {count, length, stride, threads};
}

template <class Body>
void launch_on_slices(const Body& body) {
  constexpr int64_t kThreads = 128;
  const Slices& slices = body.slices;
  const int64_t threads = std::clamp<int64_t>(round_up(slices.count * slices.threads, kWarpSize), slices.threads,
                                              std::max<int64_t>(kThreads, slices.threads));
  launch({.blocks = {ceil_div(slices.count, threads / slices.threads)}, .threads = {threads}}, body);
}

}  // namespace oneflow::cuda
