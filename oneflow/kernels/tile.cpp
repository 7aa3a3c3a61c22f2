#include "oneflow/kernels/tile.h"

#include <cstring>

namespace oneflow::kernels {
namespace {

// For a stride of 0 or 1.
template <class T>
[[gnu::flatten]] void gather_short_rows(const std::byte* data, const Walk& walk, int64_t begin, int64_t count,
                                        std::byte* lanes) {
  using Chunk [[gnu::vector_size(16)]] = T;  // the width that every CPU has
  constexpr int64_t kInChunk = sizeof(Chunk) / sizeof(T);
  const int64_t stride = walk.stride();
  walk.for_each_run(begin, count, [=](int64_t offset, int64_t done, int64_t length) {
    const T* source = reinterpret_cast<const T*>(data) + offset;
    T* target = reinterpret_cast<T*>(lanes) + done;
    if (length < kInChunk) {
      for (int64_t i = 0; i < length; ++i) target[i] = source[i * stride];
      return;
    }
    Chunk chunk = Chunk{} + *source;
    const auto move = [&](int64_t i) {
      if (stride != 0) std::memcpy(&chunk, source + i, sizeof(chunk));
      std::memcpy(target + i, &chunk, sizeof(chunk));
    };
    for (int64_t i = 0; i < length - kInChunk; i += kInChunk) move(i);
    move(length - kInChunk);
  });
}

}  // namespace

int64_t TileStream::trim(int64_t begin, int64_t count) const {
  constexpr int64_t kLongRow = 128;
  if (walk_.is_one_row() || walk_.row_length() < kLongRow) return count;
  return std::min(count, walk_.row_length() - begin % walk_.row_length());
}

std::byte* TileStream::in_place(int64_t begin, int64_t count, int64_t shift) const {
  return is_native() && is_within_row(begin, count) ? address(walk_.offset_of(begin) + shift) : nullptr;
}

LoopInput TileStream::read(int64_t begin, int64_t count, Tile& tile, int64_t shift) const {
  if (walk_.stride() == 0 && is_within_row(begin, count)) {
    convert_loop(dtype_, lane_)(address(walk_.offset_of(begin) + shift), 0, tile.bytes, 1, kLoopStep);
    return {.data = tile.bytes, .step = 0};
  }
  const int64_t padding = -count & (kLoopStep - 1);
  if (padding == 0) {
    if (const std::byte* own = in_place(begin, count, shift)) return {.data = own, .step = 1};
  }
  gather(begin, count, tile.bytes, shift);
  // Real values, since a loop may reject others: a zero divisor, for one.
  if (padding > 0) convert_loop(lane_, lane_)(tile.bytes, 0, tile.bytes + count * size_of(lane_), 1, padding);
  return {.data = tile.bytes, .step = 1};
}

void TileStream::gather(int64_t begin, int64_t count, std::byte* lanes, int64_t shift) const {
  if (dtype_ == lane_ && walk_.row_length() <= kShortRow && walk_.stride() <= 1 && size_of(lane_) >= 4) {
    const auto gather_rows = size_of(lane_) == 4 ? gather_short_rows<uint32_t> : gather_short_rows<uint64_t>;
    return gather_rows(address(shift), walk_, begin, count, lanes);
  }
  const ConvertLoop convert = convert_loop(dtype_, lane_);
  walk_.for_each_run(begin, count, [&](int64_t offset, int64_t done, int64_t length) {
    convert(address(offset + shift), walk_.stride(), lanes + done * size_of(lane_), 1, length);
  });
}

void TileStream::scatter(int64_t begin, int64_t count, const std::byte* lanes) const {
  const ConvertLoop convert = convert_loop(lane_, dtype_);
  walk_.for_each_run(begin, count, [&](int64_t offset, int64_t done, int64_t length) {
    convert(lanes + done * size_of(lane_), 1, address(offset), walk_.stride(), length);
  });
}

}  // namespace oneflow::kernels
