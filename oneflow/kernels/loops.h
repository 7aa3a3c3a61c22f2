#pragma once

#include <array>
#include <cstddef>

#include "oneflow/base/dtype.h"

// The contiguous loops that are built for each instruction set. Strides, broadcasting, casts and threads are left
// to the drivers, which feed these loops tile by tile.
namespace oneflow::kernels {

// Every op has loops for those of the first four dtypes that it takes, and narrower ones are widened on the way in. It
// may have loops for the rest too, which spare that step.
inline constexpr std::array kLaneDTypes = {DType::Int32, DType::Int64, DType::Float32, DType::Float64, DType::UInt8,
                                           DType::Int8,  DType::Int16, DType::Float16, DType::BFloat16};

// Of the first four, the one that computes for this dtype.
constexpr int lane_index(DType dtype) {
  if (is_floating(dtype)) return dtype == DType::Float64 ? 3 : 2;
  return dtype == DType::Int64 ? 1 : 0;
}

// The one that stores as this dtype does. Truths are bytes.
constexpr int own_lane_index(DType dtype) {
  int index = 0;
  while (kLaneDTypes[index] != (dtype == DType::Bool ? DType::UInt8 : dtype)) ++index;
  return index;
}

// A map loop's count is a multiple of this, so it needs no tail on any instruction set.
inline constexpr int64_t kLoopStep = 16;

struct LoopInput {
  const std::byte* data;
  int64_t step;  // 1, or 0 to read the same kLoopStep elements throughout
};

using MapLoop = void (*)(const LoopInput* inputs, std::byte* out, int64_t count);
using MapLoops = std::array<MapLoop, kLaneDTypes.size()>;

// Evenly spaced arrays of one length, which may be zero.
struct Runs {
  const std::byte* data;
  int64_t length;
  int64_t count = 1;
  int64_t stride = 0;
};

// Folds each run into one element.
using FoldLoop = void (*)(Runs runs, std::byte* out);

struct ReduceLoops {
  std::array<FoldLoop, kLaneDTypes.size()> fold;
  std::array<FoldLoop, kLaneDTypes.size()> prepare_and_fold;
  MapLoops combine;  // (a, b)
  MapLoops prepare;  // (x), applied to each element first; null if the elements are folded as they are
  MapLoops finish;   // (total, count); null if the total is the result
};

// Strides count elements.
using ConvertLoop = void (*)(const std::byte* source, int64_t source_stride, std::byte* target, int64_t target_stride,
                             int64_t count);

ConvertLoop convert_loop(DType from, DType to);

}  // namespace oneflow::kernels
