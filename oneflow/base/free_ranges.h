#pragma once

#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace oneflow {

// The free parts of an address space, for allocation by best fit. An address is a pointer to bytes, or an offset.
template <class Address, class Size>
class FreeRanges {
 public:
  // The size of each, by its start.
  const std::map<Address, Size>& ranges() const { return by_start_; }
  Size total() const { return total_; }
  bool has(Address start, Size size) const { return by_size_.contains({size, start}); }

  // From the start of the shortest range that is long enough.
  std::optional<Address> take(Size wanted) {
    const auto best = by_size_.lower_bound({wanted, Address()});
    if (best == by_size_.end()) return std::nullopt;
    const auto [size, start] = *best;
    remove(start, size);
    if (size > wanted) add(start + wanted, size - wanted);
    return start;
  }

  // Joins the range to free neighbours, except at an address that `is_border`.
  template <class Predicate>
  void give_back(Address start, Size size, const Predicate& is_border) {
    if (const auto next = by_start_.find(start + size); next != by_start_.end() && !is_border(next->first)) {
      size += next->second;
      remove(next->first, next->second);
    }
    if (const auto next = by_start_.lower_bound(start); next != by_start_.begin() && !is_border(start)) {
      if (const auto [previous, previous_size] = *std::prev(next); previous + previous_size == start) {
        remove(previous, previous_size);
        start = previous;
        size += previous_size;
      }
    }
    add(start, size);
  }

  // These two take a whole range, and neither join nor split any.
  void add(Address start, Size size) {
    by_start_.emplace(start, size);
    by_size_.emplace(size, start);
    total_ += size;
  }
  void remove(Address start, Size size) {
    by_start_.erase(start);
    by_size_.erase({size, start});
    total_ -= size;
  }

 private:
  std::map<Address, Size> by_start_;
  std::set<std::pair<Size, Address>> by_size_;
  Size total_ = 0;
};

}  // namespace oneflow
