#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/portable/order.cuh"
#include "oneflow/kernels/portable/views.h"
#include "oneflow/kernels/scratch.h"

// A thread sorts whole lines, by radix. The GPU has a merge sort of its own.
namespace oneflow::kernels::host {
namespace {

struct Keyed {
  int64_t key;
  int64_t index;
};

// `flip` is -1 to reverse the order, and otherwise 0.
void read_line(const View& input, const Lines& lines, int64_t line, int64_t flip, Keyed* items) {
  visit_dtype(input.dtype, [&]<class T> {
    const T* value = input.data<T>() + lines.start_of(line);
    for (int64_t i = 0, length = lines.length, stride = lines.inner; i < length; ++i, value += stride) {
      items[i] = {sort_key(*value) ^ flip, i};
    }
  });
}

// Moves an item back past those with a higher key.
void insert(Keyed item, Keyed* begin, Keyed* place) {
  for (; place != begin && item.key < place[-1].key; --place) *place = place[-1];
  *place = item;
}

// Up to this many items, insertion beats dealing them out.
constexpr int64_t kFew = 24;

// Gives the places from `first` up to `last` the items that a stable sort would. It deals the items out to buckets
// by the leading bits in which their keys differ, and goes on with only the buckets that reach those places.
void sort_places(Keyed* items, Keyed* spare, int64_t count, int64_t first, int64_t last) {
  if (count <= kFew) {
    for (int64_t i = 1; i < count; ++i) insert(items[i], items, items + i);
    return;
  }
  int64_t least = INT64_MAX;
  int64_t most = INT64_MIN;
  for (int64_t i = 0; i < count; ++i) {
    least = std::min(least, items[i].key);
    most = std::max(most, items[i].key);
  }
  if (least == most) return;
  constexpr int kMostBits = 11;
  const int bits = std::min<int>(std::bit_width(static_cast<uint64_t>(count)), kMostBits);
  const int shift = std::max<int>(std::bit_width(static_cast<uint64_t>(most - least)), bits) - bits;
  const auto bucket_of = [=](int64_t key) { return static_cast<uint64_t>(key - least) >> shift; };

  std::array<int64_t, 1 << kMostBits> room;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::span cursors(room.data(), bucket_of(most) + 1);
  std::ranges::fill(cursors, 0);
  for (int64_t i = 0; i < count; ++i) ++cursors[bucket_of(items[i].key)];
  std::exclusive_scan(cursors.begin(), cursors.end(), cursors.begin(), int64_t{0});
  for (int64_t i = 0; i < count; ++i) spare[cursors[bucket_of(items[i].key)]++] = items[i];
  std::copy_n(spare, count, items);

  const auto sort_buckets = [&](int64_t from, int64_t to) {
    for (int64_t begin = from == 0 ? 0 : cursors[from - 1]; const int64_t end : cursors.subspan(from, to - from)) {
      if (end - begin > 1 && begin < last && first < end) {
        sort_places(items + begin, spare + begin, end - begin, first - begin, last - begin);
      }
      begin = end;
    }
  };
  const int64_t buckets = std::ssize(cursors);
  if (count < kParallelGrain) return sort_buckets(0, buckets);
  constexpr int64_t kAtOnce = 8;  // few, since most items may lie in a few neighbours
  parallel_tasks(ceil_div(buckets, kAtOnce),
                 [&](int64_t task) { sort_buckets(task * kAtOnce, std::min(buckets, (task + 1) * kAtOnce)); });
}

// Calls offer(item) for each item from `first` on that may come before the one that bar() gives. It seldom has to do
// more than compare.
template <class T, class Bar, class Offer>
void offer_contenders(const T* values, const Lines& lines, int64_t flip, int64_t first, const Bar& bar,
                      const Offer& offer) {
  const int64_t stride = lines.inner;
  for (int64_t i = first, length = lines.length; i < length; ++i) {
    const T limit = values[bar().index * stride];
    if (flip == 0) {
      while (i < length - 1 && values[i * stride] >= limit) ++i;
    } else {
      while (i < length - 1 && values[i * stride] <= limit) ++i;
    }
    if (const int64_t key = sort_key(values[i * stride]) ^ flip; key < bar().key) offer(Keyed{key, i});
  }
}

// On a short line the lead changes too often for a branch to be foreseen. So a narrow key and its place go into one
// integer, of which only the least is kept.
template <class T>
int64_t find_leader(const T* values, int64_t length, int64_t stride, int64_t flip) {
  int64_t least = INT64_MAX;
  for (int64_t i = 0; i < length; ++i)
    least = std::min(least, (sort_key<int32_t>(values[i * stride]) ^ flip) << 32 | i);
  return least & UINT32_MAX;
}

// Finds the first k items of a line's order, for a few.
template <class T>
void insert_leaders(const T* values, const Lines& lines, int64_t flip, int64_t k, Keyed* items) {
  for (int64_t i = 0; i < k; ++i) insert({sort_key(values[i * lines.inner]) ^ flip, i}, items, items + i);
  offer_contenders(
      values, lines, flip, k, [=] { return items[k - 1]; }, [=](Keyed item) { insert(item, items, items + k - 1); });
}

// The same for more, with room for 4 k items. Whenever 2 k have gathered, the worse half goes.
template <class T>
void sift_leaders(const T* values, const Lines& lines, int64_t flip, int64_t k, Keyed* items) {
  int64_t count = 0;
  const auto keep = [&](Keyed item) {
    items[count++] = item;
    if (count == 2 * k) sort_places(items, items + 2 * k, std::exchange(count, k), k - 1, k);
  };
  for (int64_t i = 0; i < 2 * k; ++i) keep({sort_key(values[i * lines.inner]) ^ flip, i});
  offer_contenders(values, lines, flip, 2 * k, [=] { return items[k - 1]; }, keep);
  sort_places(items, items + 2 * k, count, 0, k);
}

}  // namespace

void rank_elements(const View& input, int64_t k, int64_t dim, bool largest, const View& out) {
  const Lines lines = lines_along(input, dim);
  const Lines out_lines = lines_along(out, dim);
  const int64_t flip = largest ? -1 : 0;
  const bool sifts = k < lines.length / 32;
  parallel_for(lines.count(), grain_for(4 * lines.length), [&](int64_t begin, int64_t end) {
    const Scratch<Keyed> items(k <= kFew || sifts ? 4 * k : 2 * lines.length);
    visit_dtype(input.dtype, [&]<class T> {
      for (int64_t line = begin; line < end; ++line) {
        if (const T* values = input.data<T>() + lines.start_of(line);
            sizeof(T) <= 4 && k == 1 && lines.length <= kFew) {
          items[0].index = find_leader(values, lines.length, lines.inner, flip);
        } else if (k <= kFew) {
          insert_leaders(values, lines, flip, k, items.data());
        } else if (sifts) {
          sift_leaders(values, lines, flip, k, items.data());
        } else {
          read_line(input, lines, line, flip, items.data());
          sort_places(items.data(), items.data() + lines.length, lines.length, 0, k);
        }
        int64_t* indices = out.data<int64_t>() + out_lines.start_of(line);
        for (int64_t i = 0; i < k; ++i) indices[i * lines.inner] = items[i].index;
      }
    });
  });
}

void find_ranked(const View& input, const View& ranks, int64_t dim, const View& out) {
  const Lines lines = lines_along(input, dim);
  require(ranks.size(dim) == 1 && lines.length > 0, "expected one rank for each line, and lines that have elements");
  parallel_for(lines.count(), grain_for(4 * lines.length), [&](int64_t begin, int64_t end) {
    const Scratch<Keyed> items(2 * lines.length);
    for (int64_t line = begin; line < end; ++line) {
      const int64_t rank = ranks.data<int64_t>()[line];
      require(0 <= rank && rank < lines.length, "rank ", rank, " is out of range for ", lines.length, " elements");
      read_line(input, lines, line, 0, items.data());
      sort_places(items.data(), items.data() + lines.length, lines.length, rank, rank + 1);
      out.data<int64_t>()[line] = items[rank].index;
    }
  });
}

}  // namespace oneflow::kernels::host
