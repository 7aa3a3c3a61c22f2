#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/portable/views.h"

// The portable scan keeps to one thread, and branches on every element.
namespace oneflow::kernels::host {
namespace {

constexpr int64_t kBlock = 2048;

// Writes the coordinates of up to `room` true elements, of those from `begin` up to `end`.
void find_in_block(const uint8_t* mask, int64_t begin, int64_t end, std::span<const Divisor> shape, int64_t room,
                   int64_t* out) {
  std::array<int64_t, kBlock> places;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  int64_t found = 0;
  for (int64_t at = begin; at < end; found += mask[at++] != 0 ? 1 : 0) places[found] = at;
  found = std::min(found, room);
  const int64_t rank = std::ssize(shape);
  for (int64_t dim = rank - 1; dim > 0; --dim) {
    const Divisor size = shape[dim];
    for (int64_t i = 0; i < found; ++i) out[i * rank + dim] = size.peel(places[i]);
  }
  for (int64_t i = 0; i < found; ++i) out[i * rank] = places[i];
}

}  // namespace

void find_true(const View& mask, int64_t count, const View& out) {
  const auto* truths = mask.data<uint8_t>();
  const int64_t size = mask.numel();
  const auto for_each_block = [&](const auto& body) {
    parallel_for(ceil_div(size, kBlock), grain_for(kBlock), [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block)
        body(block, block * kBlock, std::min(size, (block + 1) * kBlock));
    });
  };
  std::vector<int64_t> starts(ceil_div(size, kBlock) + 1);
  for_each_block([&](int64_t block, int64_t begin, int64_t end) {
    uint16_t found = 0;
    for (int64_t at = begin; at < end; ++at) found += truths[at] != 0 ? 1 : 0;
    starts[block + 1] = found;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  if (starts.back() < count) fill(out, -1);
  const std::vector<Divisor> shape(mask.shape.begin(), mask.shape.end());
  for_each_block([&](int64_t block, int64_t begin, int64_t end) {
    const int64_t room = std::min(starts[block + 1], count) - starts[block];
    if (room > 0) find_in_block(truths, begin, end, shape, room, out.data<int64_t>() + starts[block] * mask.ndim());
  });
}

}  // namespace oneflow::kernels::host
