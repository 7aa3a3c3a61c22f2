#include "oneflow/kernels/cuda/copy_batch.h"

#include <algorithm>
#include <bit>

#include "oneflow/device/cuda/launch.h"
#include "oneflow/kernels/copy.h"
#include "oneflow/kernels/cuda/shared_axes.h"

namespace oneflow::cuda {

void CopyBatch::add(const kernels::View& target, const kernels::View& source) {
  if (target.numel() == 0) return;
  auto axes = kernels::shared_axes(target, source);
  if (axes.empty() || axes[0].to != 1) axes.insert(0, {.size = 1, .to = 1, .from = 1});
  const kernels::SharedAxis row = axes[0];
  const int64_t item = size_of(target.dtype);
  const int64_t pitch = axes.size() == 2 ? axes[1].to * item : 0;
  const int64_t bytes = target.numel() * item;
  const bool goes_by_rows = row.from == 1 && (axes.size() < 2 || (axes.size() == 2 && axes[1].from == row.size));
  if (!goes_by_rows || source.dtype != target.dtype || source.device != target.device ||
      std::max(bytes, pitch) > INT32_MAX) {
    return kernels::copy(target, source);
  }
  const uint64_t multiples = reinterpret_cast<uintptr_t>(source.bytes) | reinterpret_cast<uintptr_t>(target.bytes) |
                             static_cast<uint64_t>(pitch | row.size * item);
  const uint32_t word = multiples % kWidestAccess == 0 ? kWidestAccess : 1U << std::countr_zero(multiples | 4);
  join_.pieces[count_++] = {.source = source.bytes,
                            .target = target.bytes,
                            .row = Level<uint32_t>::of(row.size * item / word, pitch / word),
                            .words = static_cast<uint32_t>(bytes / word),
                            .word_bytes = word};
  most_words_ = std::max(most_words_, bytes / word);
  if (count_ == Join::kMostPieces) flush();
}

void CopyBatch::flush() {
  constexpr int64_t kThreads = 256;
  constexpr int64_t kEnoughBlocks = 1024;
  if (count_ == 0) return;
  const int64_t threads = std::min(kThreads, round_up(most_words_, kWarpSize));
  launch({.blocks = {std::min(ceil_div(most_words_, threads), kEnoughBlocks), count_}, .threads = {threads}}, join_);
  count_ = most_words_ = 0;
}

}  // namespace oneflow::cuda
