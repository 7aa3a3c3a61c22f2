#pragma once

#include <cstdint>
#include <utility>

#include "oneflow/kernels/cpu/simd/vector.h"

// Small arrays of vectors that are meant to live in registers. They do so only if every index is a constant.
namespace oneflow::kernels::ONEFLOW_ISA {

using Floats = Vec<float>;
inline constexpr int64_t kWidth = kLanes<float>;

template <int Count, class Body>
[[gnu::always_inline]] inline void unroll(const Body& body) {
#pragma GCC unroll 16
  for (int i = 0; i < Count; ++i) body(i);
}

template <int Rows, int Columns, class Body>
[[gnu::always_inline]] inline void unroll(const Body& body) {
#pragma GCC unroll 16
  for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 16
    for (int column = 0; column < Columns; ++column) body(row, column);
  }
}

// Lane i of the result is lane pick(i) of a and b laid end to end.
template <class Pick>
[[gnu::always_inline]] inline Floats shuffle(Floats a, Floats b, Pick /*pick*/) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
    return __builtin_shufflevector(a, b, Pick()(Lane)...);
  }(std::make_integer_sequence<int, kWidth>());
}

// One step of a transposition, between the rows that lie Distance apart. Within four lanes it interleaves, and beyond
// them it swaps whole groups, because every instruction set does each of those in one instruction.
template <int Distance>
[[gnu::always_inline]] inline void exchange_lanes(Floats (&rows)[kWidth]) {
  constexpr auto kPick = [](int lane, int half) {
    if (Distance < 4) return lane % 2 * kWidth + lane / 4 * 4 + lane % 4 / 2 + 2 * half;
    return lane + lane / Distance % 2 * (kWidth - Distance) + Distance * half;
  };
  unroll<kWidth>([&](int i) {
    if (i / Distance % 2 != 0) return;
    const Floats a = rows[i];
    const Floats b = rows[i + Distance];
    rows[i] = shuffle(a, b, [](int lane) { return decltype(kPick)()(lane, 0); });
    rows[i + Distance] = shuffle(a, b, [](int lane) { return decltype(kPick)()(lane, 1); });
  });
}

[[gnu::always_inline]] inline void transpose_square(Floats (&rows)[kWidth]) {
  exchange_lanes<2>(rows);
  exchange_lanes<1>(rows);
  if constexpr (kWidth > 4) exchange_lanes<4>(rows);
  if constexpr (kWidth > 8) exchange_lanes<8>(rows);
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
