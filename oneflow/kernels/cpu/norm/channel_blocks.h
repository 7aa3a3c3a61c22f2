#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/cpu/norm/moments.h"
#include "oneflow/kernels/cpu/simd/loop.h"
#include "oneflow/kernels/scratch.h"
#include "oneflow/kernels/view.h"

namespace oneflow::kernels::ONEFLOW_ISA {

struct ChannelBlock {
  int64_t begin;
  int64_t end;
};

// Walks tensors of shape n c *spatial a few channels at a time, so that a second pass finds them in cache.
// Each pass also prefetches what the next one will miss, which keeps memory busy throughout.
//
// Both memory formats are rows x channels x plane. Vectors run along the plane, or else, where that is one element as
// in channels-last, across the channels. Bodies serve both: they are called as body(lanes, spread), and spread(array)
// gives the per-channel values that belong to the lanes.
template <class T>
class ChannelBlocks {
 public:
  ChannelBlocks(const View& input, bool channels_last)
      : channels_(input.size(1)),
        plane_(channels_last ? 1 : product(Ints(input.shape).subspan(2))),
        rows_(input.numel() / (channels_ * plane_)),
        chunk_rows_(std::clamp<int64_t>(kChunkElements / plane_, 1, kMostChunkRows)),
        chunks_(ceil_div(rows_, chunk_rows_)),
        chunk_sums_(chunks_ * channels_) {}

  int64_t elements_per_channel() const { return rows_ * plane_; }
  int64_t first_element_of(int64_t channel) const { return channel * plane_; }

  // Threads share out either the blocks, or else the rows within each call of sum() and map().
  void for_each(FunctionRef<void(ChannelBlock)> body) const {
    const int64_t width = plane_ == 1 ? kSlots * kLanes<T> : std::min(kSlots, ceil_div(kRunElements, plane_));
    const auto run = [&](int64_t begin, int64_t end) {
      for (; begin < end; begin += width) body({begin, std::min(end, begin + width)});
    };
    const int64_t threads = thread_count();
    if (chunks_ >= 2 * threads && (plane_ == 1 || channels_ < 4 * threads)) return run(0, channels_);
    const int64_t step = plane_ == 1 ? kLanes<T> : 1;
    parallel_for(ceil_div(channels_, step), grain_for(step * (2 * elements_per_channel() + kChannelCost)),
                 [&](int64_t begin, int64_t end) { run(begin * step, std::min(channels_, end * step)); });
  }

  // Called for each row of a block, if given: before sum() reads it, or after map() has written it.
  using RowHook = std::optional<FunctionRef<void(ChannelBlock, int64_t row)>>;

  // The positions in memory of a row of a block.
  std::pair<int64_t, int64_t> span_of(ChannelBlock block, int64_t row) const {
    return {(row * channels_ + block.begin) * plane_, (row * channels_ + block.end) * plane_};
  }

  // Adds up the Sums of vectors that `term` returns, for total() to read. `out` is what map() fills next.
  template <class Term>
  void sum(ChannelBlock block, const T* out, const Term& term, const RowHook& before = {}) const {
    parallel_for(chunks_, grain_for(chunk_rows_ * elements_per_row(block)), [&](int64_t begin, int64_t end) {
      for (int64_t chunk = begin; chunk < end; ++chunk) sum_chunk(block, chunk, out, term, before);
    });
  }

  Sums<double> total(int64_t channel) const {
    Sums<double> sums{};
    for (int64_t chunk = 0; chunk < chunks_; ++chunk) sums = sums + chunk_sums_[chunk * channels_ + channel];
    return sums;
  }

  // Fills the block of `out` with the vectors that `value` computes from `inputs`, of which `out` may be one.
  template <size_t N, class Value>
  void map(ChannelBlock block, std::array<const T*, N> inputs, T* out, const Value& value,
           const RowHook& after = {}) const {
    parallel_for(rows_, grain_for(elements_per_row(block)), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        map_row(block, row, inputs, out, value);
        if (after) (*after)(block, row);
      }
    });
  }

  template <size_t N, class Value>
  void map_row(ChannelBlock block, int64_t row, std::array<const T*, N> inputs, T* out, const Value value) const {
    if (plane_ == 1) {
      const int64_t start = row * channels_;
      return fill(start + block.begin, start + block.end, out,
                  [&](auto lanes) { return value(lanes, spread_across(lanes, start)); });
    }
    const int64_t next_block = std::min(block.end - block.begin, channels_ - block.end) * plane_;
    for (int64_t channel = block.begin; channel < block.end; ++channel) {
      const int64_t start = (row * channels_ + channel) * plane_;
      fill(start, start + plane_, out, [&](auto lanes) {
        for (const T* input : inputs) prefetch(input + next_block + lanes.start);
        return value(lanes, spread_one(channel));
      });
    }
  }

 private:
  static constexpr int64_t kSlots = 32;          // vector accumulators in a block
  static constexpr int64_t kRunElements = 2048;  // adjacent elements that keep the hardware prefetcher busy
  static constexpr int64_t kChannelCost = 256;   // the scalar work for one channel, in elements

  // Sums move from T to double after each chunk of rows.
  static constexpr int64_t kChunkElements = 65536;
  static constexpr int64_t kMostChunkRows = 128;

  int64_t elements_per_row(ChannelBlock block) const { return (block.end - block.begin) * plane_; }

  static void prefetch(const T* address) { __builtin_prefetch(address, 0, /*into L2*/ 2); }

  static auto spread_one(int64_t channel) {
    return [channel](const T* array) { return splat(array[channel]); };
  }
  template <class Lanes>
  static auto spread_across(Lanes lanes, int64_t row_start) {
    lanes.start -= row_start;
    return [lanes](const T* array) { return lanes.load(array); };
  }

  // Bodies come by value, so that the compiler can see that no store changes what they captured.
  template <class Term>
  void sum_chunk(ChannelBlock block, int64_t chunk, const T* out, const Term term, const RowHook& before) const {
    const int64_t width = block.end - block.begin;
    std::array<Sums<Vec<T>>, kSlots> slots;
    std::fill_n(slots.begin(), plane_ == 1 ? ceil_div(width, kLanes<T>) : width, Sums<Vec<T>>{});
    for (int64_t row = chunk * chunk_rows_; row < std::min(rows_, (chunk + 1) * chunk_rows_); ++row) {
      if (before) (*before)(block, row);
      Sums<Vec<T>>* slot = slots.data();
      if (plane_ == 1) {
        const int64_t start = row * channels_;
        for_each_vector<T>(start + block.begin, start + block.end, [&](auto lanes) {
          *slot = *slot + term(lanes, spread_across(lanes, start));
          ++slot;
        });
        continue;
      }
      for (int64_t channel = block.begin; channel < block.end; ++channel, ++slot) {
        const int64_t start = (row * channels_ + channel) * plane_;
        *slot = *slot + sum_vectors<T>(start, start + plane_, [&](auto lanes) {
          prefetch(out + lanes.start);
          return term(lanes, spread_one(channel));
        });
      }
    }
    Sums<double>* sums = &chunk_sums_[chunk * channels_ + block.begin];
    const auto in_lane = [&](int64_t i) {
      return Sums<double>{slots[i / kLanes<T>].plain[i % kLanes<T>], slots[i / kLanes<T>].weighted[i % kLanes<T>]};
    };
    for (int64_t i = 0; i < width; ++i) sums[i] = plane_ == 1 ? in_lane(i) : total_of(slots[i]);
  }

  // It ends on a whole vector, since partial stores can be slow. That overlaps others, so it is computed before them.
  template <class Value>
  [[gnu::always_inline, gnu::flatten]] static void fill(int64_t begin, int64_t end, T* out, const Value& value) {
    if (end - begin < kLanes<T>) {
      const FirstLanes<T> lanes = {begin, end - begin};
      return lanes.store(out, value(lanes));
    }
    const Vec<T> last = value(AllLanes<T>{end - kLanes<T>});
    for (; begin + kLanes<T> < end; begin += kLanes<T>) store(out + begin, value(AllLanes<T>{begin}));
    store(out + end - kLanes<T>, last);
  }

  int64_t channels_;
  int64_t plane_;
  int64_t rows_;
  int64_t chunk_rows_;
  int64_t chunks_;
  Scratch<Sums<double>> chunk_sums_;
};

}  // namespace oneflow::kernels::ONEFLOW_ISA
