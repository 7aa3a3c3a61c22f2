#pragma once

#include "oneflow/kernels/cuda/frame.cuh"

namespace oneflow::cuda {

inline constexpr int kMostReducingThreads = 256;

// The kept dimensions of a reduction, or the folded ones, as rows of packs. On one side the packs have a single lane.
template <class Index>
struct ReduceSide {
  struct Place {
    Index position;
    Index number;  // of its first element among this side's
    int lanes;
  };

  Index packs;
  Level<Index> row;  // of packs
  Index row_length;
  Path<Index> rows;
  uint32_t width;
  uint32_t threads;  // of a block; a power of two

  template <class Frame>
  Place find(const Frame& frame, Index pack) const {
    const Index above = row.divide(pack);
    const Index within = pack - above * row.size;
    const Index left = row_length - within * width;
    return {within * row.stride + frame.offset(rows, above), above * row_length + within * width,
            static_cast<int>(left < width ? left : width)};
  }
};

// Too few outputs cannot keep a GPU busy. Then each row of blocks folds a share into partial totals, and a second
// launch folds those. Nothing is atomic, so the order of the sums depends on the shape and the strides alone.
template <class Frame>
struct ReduceArguments {
  using Index = Frame::Index;

  ReduceSide<Index> kept;
  ReduceSide<Index> folded;
  Index step;  // between a pack's positions
  Index outputs;
  int64_t count;  // of the elements in a total
  bool across;    // packs and neighbouring threads lie along the kept dimensions
  bool reads_partials;
  Frame frame;  // the program's operands, then the partial totals, and then the result
};

template <class Program>
struct ReduceKernel : ReduceArguments<typename Program::Frame> {
  using Index = Program::Frame::Index;
  using Total = Program::Total;
  static constexpr int kWidth = Program::kWidth;
  static constexpr int kPartials = Program::kOperands;
  static constexpr int kResult = Program::kOperands + 1;

  void operator()() const {
    const uint32_t kept_thread = this->across ? threadIdx.x : threadIdx.y;
    const uint32_t folded_thread = this->across ? threadIdx.y : threadIdx.x;
    const Index pack = static_cast<Index>(blockIdx.x) * this->kept.threads + kept_thread;
    const bool has_output = pack < this->kept.packs;
    const auto output = this->kept.find(this->frame, pack);

    Total totals[kWidth];
    ONEFLOW_UNROLL
    for (Total& total : totals) total = Program::identity();
    if (has_output) fold(output.position, output.lanes, blockIdx.y * this->folded.threads + folded_thread, totals);
    if (!this->across) {
      ONEFLOW_UNROLL
      for (int i = 1; i < kWidth; ++i) totals[0] = Program::combine(totals[0], totals[i]);
    }
    gather(folded_thread, totals);
    if (has_output && folded_thread == 0) deliver({output.number, 1, output.lanes}, totals);
  }

  void fold(Index position, int kept_lanes, Index first, Total (&totals)[kWidth]) const {
    ONEFLOW_ROLLED
    for (Index pack = first; pack < this->folded.packs; pack += gridDim.y * this->folded.threads) {
      const auto place = this->folded.find(this->frame, pack);
      const Lanes<Index> lanes = {position + place.position, this->step, this->across ? kept_lanes : place.lanes};
      const Pack<Total, kWidth> terms = this->reads_partials
                                            ? this->frame.template load<Total, kWidth>(kPartials, lanes)
                                            : Program::run(this->frame, lanes);
      ONEFLOW_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        if (i < lanes.count) totals[i] = Program::combine(totals[i], terms[i]);
      }
    }
  }

  // Brings the totals of the threads that share an output to the first of them.
  void gather(uint32_t folded_thread, Total (&totals)[kWidth]) const {
    __shared__ Total shared[kWidth][kMostReducingThreads];
    const uint32_t thread = threadIdx.y * blockDim.x + threadIdx.x;
    const uint32_t spacing = this->across ? blockDim.x : 1;
    // Each thread writes once, in the round that is its last, so one barrier a round is enough.
    for (uint32_t half = this->folded.threads / 2; half > 0; half /= 2) {
      ONEFLOW_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        if ((i == 0 || this->across) && folded_thread >= half && folded_thread < 2 * half)
          shared[i][thread] = totals[i];
      }
      __syncthreads();
      ONEFLOW_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        if ((i == 0 || this->across) && folded_thread < half) {
          totals[i] = Program::combine(totals[i], shared[i][thread + half * spacing]);
        }
      }
    }
  }

  void deliver(Lanes<Index> lanes, const Total (&totals)[kWidth]) const {
    if (gridDim.y > 1) {
      Pack<Total, kWidth> partials;
      ONEFLOW_UNROLL
      for (int i = 0; i < kWidth; ++i) partials.set(i, totals[i]);
      lanes.first += blockIdx.y * this->outputs;
      return this->frame.store(kPartials, lanes, partials);
    }
    using Result = Program::Result;
    Pack<Result, kWidth> results;
    ONEFLOW_UNROLL
    for (int i = 0; i < kWidth; ++i) {
      results.set(i, convert<Result>(Program::finish(totals[i], static_cast<Total>(this->count))));
    }
    this->frame.store(kResult, lanes, results);
  }
};

}  // namespace oneflow::cuda
