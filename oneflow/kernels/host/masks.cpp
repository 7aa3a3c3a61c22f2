#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/portable/views.h"

// The portable scans keep to one thread, and branch on every element. These count the true elements of each block
// first, so that the blocks are independent.
namespace oneflow::kernels::host {
namespace {

constexpr int64_t kBlock = 2048;

// Lists value_at(place) for the first `count` true elements, and calls use(values, how many came before) for each
// block. With too few of them, all of `out` is first set to `missing`.
template <class ValueAt, class Use>
void list_true(const View& mask, int64_t count, const View& out, int64_t missing, const ValueAt& value_at,
               const Use& use) {
  const auto* truths = mask.data<uint8_t>();
  const int64_t size = mask.numel();
  const int64_t blocks = ceil_div(size, kBlock);
  const auto for_each_block = [&](const auto& body) {
    parallel_for(blocks, grain_for(kBlock), [&](int64_t first, int64_t last) {
      for (int64_t block = first; block < last; ++block)
        body(block, block * kBlock, std::min(size, (block + 1) * kBlock));
    });
  };
  std::vector<int64_t> starts(blocks + 1);
  for_each_block([&](int64_t block, int64_t begin, int64_t end) {
    uint16_t found = 0;
    for (int64_t at = begin; at < end; ++at) found += truths[at] != 0 ? 1 : 0;
    starts[block + 1] = found;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  if (starts.back() < count) fill(out, missing);
  for_each_block([&, truths, value_at](int64_t block, int64_t begin, int64_t end) {
    const int64_t wanted = std::min(starts[block + 1], count) - starts[block];
    if (wanted <= 0) return;
    std::array<decltype(value_at(0)), kBlock> values;  // NOLINT(cppcoreguidelines-pro-type-member-init)
#pragma GCC unroll 4
    for (int64_t at = begin, found = 0; at < end; found += truths[at++] != 0 ? 1 : 0) values[found] = value_at(at);
    use(std::span(values.data(), wanted), starts[block]);
  });
}

}  // namespace

void find_true(const View& mask, int64_t count, const View& out) {
  const std::vector<Divisor> shape(mask.shape.begin(), mask.shape.end());
  const auto write_coordinates = [&, rank = mask.ndim()](std::span<int64_t> places, int64_t before) {
    int64_t* rows = out.data<int64_t>() + before * rank;
    for (int64_t dim = rank - 1; dim > 0; --dim) {
      const Divisor size = shape[dim];
      for (int64_t i = 0; i < std::ssize(places); ++i) rows[i * rank + dim] = size.peel(places[i]);
    }
    for (int64_t i = 0; i < std::ssize(places); ++i) rows[i * rank] = places[i];
  };
  list_true(mask, count, out, -1, [](int64_t at) { return at; }, write_coordinates);
}

void take_masked(const View& input, const View& mask, int64_t count, const View& out) {
  visit_bits(out.dtype, [&]<class T> {
    list_true(
        mask, count, out, 0, [elements = input.data<T>()](int64_t at) { return elements[at]; },
        [&](std::span<T> values, int64_t before) { std::ranges::copy(values, out.data<T>() + before); });
  });
}

}  // namespace oneflow::kernels::host
