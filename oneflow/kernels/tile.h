#pragma once

#include "oneflow/kernels/loops.h"
#include "oneflow/schema/walk.h"

namespace oneflow::kernels {

// Small enough that the tiles of all of a loop's operands stay in the L1 cache.
struct Tile {
  static constexpr int64_t kBytes = 4096;

  static constexpr int64_t capacity(DType lane) { return kBytes / size_of(lane); }

  alignas(64) std::byte bytes[kBytes];
};

// Up to this length, a call for each row costs more than its elements do.
inline constexpr int64_t kShortRow = 32;

// Carries runs of a strided tensor's elements to and from tiles of the lane dtype.
class TileStream {
 public:
  TileStream(std::byte* data, DType dtype, Walk walk, DType lane)
      : data_(data), dtype_(dtype), lane_(lane), walk_(std::move(walk)) {}

  const Walk& walk() const { return walk_; }
  // Whether a loop can use any run at all in place.
  bool needs_no_tile() const { return walk_.is_one_row() && (walk_.stride() == 0 || is_native()); }

  // Shortens a run so that it ends with a row, if rows are long enough for that to beat gathering them.
  int64_t trim(int64_t begin, int64_t count) const;

  // The run's own memory if it is a plain array of lanes, and null otherwise. `shift` is added to every offset.
  std::byte* in_place(int64_t begin, int64_t count, int64_t shift = 0) const;

  // A run in the form that a map loop takes, padded to kLoopStep with copies of its first element.
  LoopInput read(int64_t begin, int64_t count, Tile& tile, int64_t shift = 0) const;

  void gather(int64_t begin, int64_t count, std::byte* lanes, int64_t shift = 0) const;
  void scatter(int64_t begin, int64_t count, const std::byte* lanes) const;

 private:
  bool is_native() const { return dtype_ == lane_ && walk_.stride() == 1; }
  bool is_within_row(int64_t begin, int64_t count) const {
    return walk_.is_one_row() || begin % walk_.row_length() + count <= walk_.row_length();
  }
  std::byte* address(int64_t offset) const { return data_ + offset * size_of(dtype_); }

  std::byte* data_;
  DType dtype_;
  DType lane_;
  Walk walk_;
};

}  // namespace oneflow::kernels
