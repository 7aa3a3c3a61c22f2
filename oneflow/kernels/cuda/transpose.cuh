#pragma once

#include "oneflow/kernels/cuda/frame.cuh"

namespace oneflow::cuda {

// A copy in which the two sides have different innermost dimensions. It goes through shared memory in squares, so
// that a warp both reads and writes neighbouring elements.
struct TransposeArguments {
  static constexpr uint32_t kSide = 32;
  static constexpr uint32_t kRowsAtOnce = 8;

  struct Edge {
    uint32_t length;
    Level<uint32_t> squares;  // its stride is the one that this edge has on the side where it is not innermost
  };

  Edge written;      // the target's innermost dimension
  Edge read;         // the source's
  SmallFrame frame;  // the target and the source, whose positions count the other dimensions
};

template <class To, class From>
struct Transpose : TransposeArguments {
  static constexpr const char* kHeader = __FILE__;

  void operator()() const {
    __shared__ To square[kSide][kSide + 1];  // the padding spreads a column over all banks
    const uint32_t strip = written.squares.divide(blockIdx.x);
    const uint32_t position = read.squares.divide(strip);
    const uint32_t first_written = (blockIdx.x - strip * written.squares.size) * kSide;
    const uint32_t first_read = (strip - position * read.squares.size) * kSide;
    To* target = static_cast<To*>(frame.operands[0].data) + frame.offset(frame.operands[0].path, position);
    const From* source = static_cast<From*>(frame.operands[1].data) + frame.offset(frame.operands[1].path, position);

    ONEFLOW_UNROLL
    for (uint32_t done = 0; done < kSide; done += kRowsAtOnce) {
      const uint32_t row = first_written + done + threadIdx.y;
      const uint32_t column = first_read + threadIdx.x;
      if (row < written.length && column < read.length) {
        square[done + threadIdx.y][threadIdx.x] = convert<To>(source[row * written.squares.stride + column]);
      }
    }
    __syncthreads();
    ONEFLOW_UNROLL
    for (uint32_t done = 0; done < kSide; done += kRowsAtOnce) {
      const uint32_t row = first_read + done + threadIdx.y;
      const uint32_t column = first_written + threadIdx.x;
      if (row < read.length && column < written.length) {
        target[row * read.squares.stride + column] = square[threadIdx.x][done + threadIdx.y];
      }
    }
  }
};

}  // namespace oneflow::cuda
