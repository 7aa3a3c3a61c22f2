#include "oneflow/base/shape.h"

#include <algorithm>
#include <array>

#include "oneflow/base/error.h"

namespace oneflow {
namespace {

constexpr std::array<int64_t, 4> kChannelsLastOrder = {1, 3, 2, 0};

// No tensor may come near this, which leaves room to multiply by the element size and to add offsets.
constexpr int64_t kMaxElements = int64_t{1} << 59;

bool is_empty(Ints shape) { return std::ranges::find(shape, 0) != shape.end(); }

bool is_gapless_in_order(Ints shape, Ints strides, Ints order) {
  int64_t expected = 1;
  for (const int64_t dim : order) {
    if (shape[dim] != 1 && strides[dim] != expected) return false;
    expected *= shape[dim];
  }
  return true;
}

}  // namespace

int64_t checked_numel(Ints shape) {
  require(std::ssize(shape) <= kMaxRank, "a tensor has at most ", kMaxRank, " dimensions, got ", shape.size());
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    require(size >= 0, "sizes cannot be negative, got ", shape);
    empty |= size == 0;
    const bool overflow = __builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count);
    require(!overflow && count < kMaxElements, "the element count of shape ", shape, " overflows");
  }
  return empty ? 0 : count;
}

int64_t wrap_dim(int64_t dim, int64_t rank) {
  const int64_t bound = std::max<int64_t>(rank, 1);
  require<ErrorKind::IndexError>(-bound <= dim && dim < bound, "dimension ", dim, " is out of range [", -bound, ", ",
                                 bound - 1, "]");
  return dim < 0 ? dim + bound : dim;
}

uint64_t dim_mask(Ints dims, int64_t rank) {
  require(rank <= kMaxRank, "a tensor has at most ", kMaxRank, " dimensions, got ", rank);
  uint64_t mask = 0;
  for (const int64_t dim : dims) {
    const uint64_t bit = uint64_t{1} << wrap_dim(dim, rank);
    require((mask & bit) == 0, "dimension ", dim, " appears twice in ", dims);
    mask |= bit;
  }
  return mask;
}

Dims broadcast_shapes(Ints a, Ints b) {
  const Ints shorter = a.size() < b.size() ? a : b;
  Dims shape = a.size() < b.size() ? b : a;
  const size_t lead = shape.size() - shorter.size();
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& size = shape[lead + i];
    if (size == 1) size = shorter[i];
    require(shorter[i] == size || shorter[i] == 1, "shapes ", a, " and ", b, " do not broadcast at dimension ",
            lead + i);
  }
  return shape;
}

bool is_broadcastable_to(Ints shape, Ints target) {
  return shape.size() <= target.size() &&
         std::ranges::equal(shape, target.last(shape.size()), [](int64_t a, int64_t b) { return a == b || a == 1; });
}

Dims broadcast_strides(Ints shape, Ints strides, Ints target) {
  Dims result(target.size(), 0);
  const size_t lead = target.size() - shape.size();
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == target[lead + i]) result[lead + i] = strides[i];
  }
  return result;
}

Dims contiguous_strides(Ints shape) {
  Dims strides(shape.size(), 1);
  for (size_t i = shape.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * std::max<int64_t>(shape[i - 1], 1);
  return strides;
}

Dims channels_last_strides(Ints shape) {
  require(shape.size() == 4, "channels_last needs 4 dimensions, got shape ", shape);
  return strides_in_order(shape, kChannelsLastOrder);
}

Dims strides_in_order(Ints shape, Ints order) {
  Dims strides(shape.size());
  int64_t stride = 1;
  for (const int64_t dim : order) {
    strides[dim] = stride;
    stride *= std::max<int64_t>(shape[dim], 1);
  }
  return strides;
}

Dims stride_order(Ints strides) {
  Dims order;
  for (int64_t dim = std::ssize(strides) - 1; dim >= 0; --dim) {
    size_t place = order.size();
    while (place > 0 && strides[order[place - 1]] > strides[dim]) --place;
    order.insert(place, dim);
  }
  return order;
}

bool is_contiguous(Ints shape, Ints strides) {
  int64_t expected = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    if (shape[i] != 1 && strides[i] != expected) return is_empty(shape);
    expected *= shape[i];
  }
  return true;
}

bool is_channels_last(Ints shape, Ints strides) {
  return shape.size() == 4 && is_gapless_in_order(shape, strides, kChannelsLastOrder);
}

bool is_dense(Ints shape, Ints strides) {
  return is_contiguous(shape, strides) || is_gapless_in_order(shape, strides, stride_order(strides));
}

bool may_overlap_itself(Ints shape, Ints strides) {
  if (is_contiguous(shape, strides)) return false;
  int64_t reach = 0;
  for (const int64_t dim : stride_order(strides)) {
    if (shape[dim] > 1 && strides[dim] <= reach) return true;
    reach += (shape[dim] - 1) * strides[dim];
  }
  return false;
}

int64_t extent_of(Ints shape, Ints strides) {
  if (is_empty(shape)) return 0;
  int64_t extent = 1;
  for (size_t i = 0; i < shape.size(); ++i) {
    int64_t reach = 0;
    const bool overflow = __builtin_mul_overflow(shape[i] - 1, strides[i], &reach);
    require(!overflow && reach < kMaxElements - extent, "shape ", shape, " with strides ", strides, " overflows");
    extent += reach;
  }
  return extent;
}

}  // namespace oneflow
