#pragma once

#include "oneflow/kernels/cuda/frame.cuh"

namespace oneflow::cuda {

template <class Frame>
struct MapArguments {
  Frame::Index count;
  // Without vector stores, a pack's lanes lie a block apart, so that neighbouring threads still write side by side.
  bool spreads;
  Frame frame;
};

// Each thread runs the program, which group_source() prints, on one pack.
template <class Program>
struct MapKernel : MapArguments<typename Program::Frame> {
  void operator()() const {
    using Index = Program::Frame::Index;
    const Index start = static_cast<Index>(blockIdx.x) * blockDim.x * Program::kWidth;
    Lanes<Index> lanes = {start + threadIdx.x * Program::kWidth, 1, 0};
    if (this->spreads) lanes = {start + threadIdx.x, blockDim.x, 0};
    ONEFLOW_UNROLL
    for (int i = 0; i < Program::kWidth; ++i) lanes.count += lanes.first + i * lanes.step < this->count ? 1 : 0;
    if (lanes.count > 0) Program::run(this->frame, lanes);
  }
};

}  // namespace oneflow::cuda
