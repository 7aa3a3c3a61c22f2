#include "oneflow/kernels/cuda/sort.cuh"

#include <memory>

#include "oneflow/kernels/portable/for_each.h"
#include "oneflow/kernels/scratch.h"

namespace oneflow::kernels {
namespace {

Tiling tiling_for(const Lines& lines, int64_t k) {
  if (k > 1) {
    const int tile = cuda::power_of_two_from(lines.length, Tiling::kMostItems);
    return {tile, tile};
  }
  // The search for the least needs little sorting. With a thread for each line, neighbours read neighbouring memory.
  constexpr int64_t kEnoughThreads = 1 << 15;
  if (lines.inner > 1 && lines.count() >= kEnoughThreads) return {1, lines.length};
  const int tile = cuda::power_of_two_from(ceil_div(lines.length, 16), Tiling::kThreads);
  const int64_t tiles = std::min(ceil_div(lines.length, 64 * tile), ceil_div(8 * kEnoughThreads, lines.count() * tile));
  return {tile, ceil_div(lines.length, tiles)};
}

// Finds the first `wanted` items of each line, and writes out their places, or the place of the one that `ranks` names.
template <class Item>
void sort_with(const View& input, int64_t dim, bool descending, int64_t wanted, const View& ranks, const View& out) {
  const Lines lines = lines_along(input, dim);
  const Tiling tiling = tiling_for(lines, wanted);
  std::unique_ptr<Scratch<Item>> memory;
  const auto make_runs = [&](int64_t in_line, int64_t length) {
    length = std::min(length, wanted);
    memory = std::make_unique<Scratch<Item>>(lines.count() * in_line * length);
    return Runs<Item>{memory->data(), in_line, length};
  };

  Runs<Item> runs = make_runs(ceil_div(lines.length, tiling.reach), tiling.tile);
  const int64_t blocks = ceil_div(lines.count() * runs.in_line * tiling.tile, tiling.items_in_block());
  cuda::launch({.blocks = {std::min<int64_t>(blocks, INT32_MAX)}, .threads = {Tiling::kThreads}},
               SortTiles<Item>{input.bytes, input.dtype, descending, lines, tiling, runs});

  while (runs.in_line > 1) {
    const auto earlier_memory = std::move(memory);
    const Runs<Item> merged = make_runs(ceil_div(runs.in_line, 2), 2 * runs.length);
    const int64_t even_runs = 2 * merged.in_line;
    for_each(lines.count() * even_runs * runs.length, MergeRuns<Item>{runs, merged, runs.length, even_runs});
    runs = merged;
  }

  const Fault fault = ranks ? make_fault("rank {} is out of range for {} elements") : Fault{};
  for_each(out.numel(), WritePlaces<Item>{runs, out.size(dim), lines.inner, lines.length, ranks.data<int64_t>(), fault,
                                          out.data<int64_t>()});
}

void sort_lines(const View& input, int64_t dim, bool descending, int64_t wanted, const View& ranks, const View& out) {
  const bool fits = size_of(input.dtype) <= 4 && input.size(dim) <= INT32_MAX;
  (fits ? sort_with<PackedItem> : sort_with<WideItem>)(input, dim, descending, wanted, ranks, out);
}

}  // namespace

void rank_elements(const View& input, int64_t k, int64_t dim, bool largest, const View& out) {
  sort_lines(input, dim, largest, k, {}, out);
}

void find_ranked(const View& input, const View& ranks, int64_t dim, const View& out) {
  require(ranks.size(dim) == 1 && input.size(dim) > 0, "expected one rank for each line, and lines that have elements");
  sort_lines(input, dim, /*descending=*/false, input.size(dim), ranks, out);
}

}  // namespace oneflow::kernels
