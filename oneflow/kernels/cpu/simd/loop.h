#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "oneflow/kernels/cpu/simd/vector.h"

// Loops over arrays of any length. Their bodies are generic in `lanes`, which says where to load and store, so that one
// body serves both the whole vectors and the ragged end.
namespace oneflow::kernels::ONEFLOW_ISA {

// 0, 1, 2 and so on, in integers as wide as T.
template <class T>
inline auto lane_numbers() {
  using Integers = decltype(Vec<T>{} < Vec<T>{});
  return []<int... Lane>(std::integer_sequence<int, Lane...>) {
    return Integers{Lane...};
  }(std::make_integer_sequence<int, kLanes<T>>());
}

template <class T>
struct AllLanes {
  int64_t start;
  static constexpr int64_t count = kLanes<T>;

  Vec<T> load(const T* array) const { return ONEFLOW_ISA::load(array + start); }
  void store(T* array, Vec<T> vector) const { ONEFLOW_ISA::store(array + start, vector); }
  Vec<T> padded(Vec<T> vector, T /*padding*/ = 0) const { return vector; }
};

template <class T>
struct FirstLanes {
  int64_t start;
  int64_t count;

  Vec<T> load(const T* array) const { return load_first(array + start, count); }
  void store(T* array, Vec<T> vector) const { store_first(array + start, vector, count); }
  Vec<T> padded(Vec<T> vector, T padding = 0) const {
    const auto numbers = lane_numbers<T>();
    return numbers < static_cast<LaneOf<decltype(numbers)>>(count) ? vector : splat(padding);
  }
};

// Runs body(lanes) so that it meets each element of [begin, end) once.
template <class T, class Body>
[[gnu::always_inline, gnu::flatten]] inline void for_each_vector(int64_t begin, int64_t end, const Body& body) {
  for (; begin + kLanes<T> <= end; begin += kLanes<T>) body(AllLanes<T>{begin});
  if (begin < end) body(FirstLanes<T>{begin, end - begin});
}

// The same, for a body that may meet an element twice. It ends on a whole vector, since partial stores can be slow.
template <class T, class Body>
[[gnu::always_inline, gnu::flatten]] inline void cover_with_vectors(int64_t begin, int64_t end, const Body& body) {
  if (end - begin < kLanes<T>) return body(FirstLanes<T>{begin, end - begin});
  for (; begin + kLanes<T> < end; begin += kLanes<T>) body(AllLanes<T>{begin});
  body(AllLanes<T>{end - kLanes<T>});
}

// Combines term(lanes) over [begin, end), lane by lane. Terms pad their own unused lanes with the identity.
template <class T, class Value, class Term, class Combine>
[[gnu::always_inline, gnu::flatten]] inline Value fold_vectors(int64_t begin, int64_t end, Value identity,
                                                               const Term& term, const Combine& combine) {
  Value even = identity;  // two chains of results hide the latency of combining
  Value odd = identity;
  for_each_vector<T>(begin, end, [&](auto lanes) { even = std::exchange(odd, combine(even, term(lanes))); });
  return combine(even, odd);
}

// Adds term(lanes) over [begin, end), lane by lane, in stretches that keep rounding errors small.
template <class T, class Term>
[[gnu::always_inline]] inline auto sum_vectors(int64_t begin, int64_t end, const Term& term) {
  using Value = decltype(term(AllLanes<T>{}));
  constexpr int64_t kStretch = 256 * kLanes<T>;
  const auto add = [](const Value& a, const Value& b) { return a + b; };
  Value total{};
  for (; begin < end; begin += kStretch) {
    total = total + fold_vectors<T>(begin, std::min(end, begin + kStretch), Value{}, term, add);
  }
  return total;
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
