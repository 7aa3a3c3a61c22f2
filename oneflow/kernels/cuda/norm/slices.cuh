#pragma once

#include <cstdint>

#include "oneflow/kernels/cuda/block.cuh"
#include "oneflow/kernels/cuda/packet.cuh"

// The slices of a contiguous tensor along one dimension, each the work of a group of threads. A kernel passes over its
// slice a few times, and only the first pass goes to memory: the others find it in the caches.
namespace oneflow::cuda {

struct Slices {
  int64_t count;
  int64_t length;
  kernels::Divisor stride;  // packets need it to be 1
  int threads;              // for each slice
};

// What one thread sees of its slice. Threads beyond the last slice have an empty one, since reductions need them.
template <class T, int N>
class Slice {
 public:
  using Number = Wide<T>;
  using Values = Packet<T, N>;

  explicit Slice(const Slices& slices)
      : threads_(slices.threads),
        index_(int64_t{blockIdx.x} * (blockDim.x / threads_) + threadIdx.x / threads_),
        exists_(index_ < slices.count),
        stride_(slices.stride),
        columns_{threadIdx.x % threads_ * N, exists_ ? slices.length : 0, int64_t{threads_} * N} {
    if (!exists_) index_ = 0;
    int64_t outer = index_;
    const int64_t inner = slices.stride.peel(outer);
    start_ = outer * slices.length * stride_ + inner;
  }

  int64_t index() const { return index_; }
  bool leads() const { return exists_ && columns_.first == 0; }
  int64_t offset_of(int64_t column) const { return start_ + (N == 1 ? column * stride_ : column); }

  // Calls use(column, values) for each of this thread's packets.
  template <class Use>
  void read(const T* x, const Use& use) const {
    for_each_loaded(columns_, [&](int64_t column) { return Values::at(x + offset_of(column)); }, use);
  }

  template <class Use>
  void read(const T* x, const T* y, const Use& use) const {
    struct Both {
      Values x, y;
    };
    for_each_loaded(
        columns_,
        [&](int64_t column) { return Both{Values::at(x + offset_of(column)), Values::at(y + offset_of(column))}; },
        [&](int64_t column, const Both& both) { use(column, both.x, both.y); });
  }

  template <class Value>
  void write(T* out, int64_t column, const Value& value_of_lane) const {
    Values::of(value_of_lane).store(out + offset_of(column));
  }

  template <class Value, class Combine = Plus>
  Value reduce(const Value& value, const Combine& combine = {}) const {
    return group_reduce(value, combine, threads_);
  }

  // Of term(element) over the whole slice.
  template <class Term>
  Number sum(const T* x, const Term& term) const {
    Number total = 0;
    read(x, [&](int64_t, const Values& values) { for_each_lane<N>([&](int lane) { total += term(values[lane]); }); });
    return reduce(total);
  }

 private:
  int threads_;
  int64_t index_;
  bool exists_;
  int64_t stride_;
  kernels::Range columns_;
  int64_t start_;
};

}  // namespace oneflow::cuda
