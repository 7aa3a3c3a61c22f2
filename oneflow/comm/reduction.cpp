#include "oneflow/comm/reduction.h"

#include <algorithm>
#include <array>

namespace oneflow::comm {
namespace {

constexpr std::array<std::string_view, 8> kNames = {"sum", "avg", "product", "min", "max", "band", "bor", "bxor"};

template <Reduction kReduction, class T>
T combine(T a, T b) {
  using enum Reduction;
  constexpr bool kIsBool = std::is_same_v<T, bool>;
  if constexpr (kReduction == Min) {
    return b < a || b != b ? b : a;  // NOLINT(misc-redundant-expression): a NaN wins
  } else if constexpr (kReduction == Max) {
    return b > a || b != b ? b : a;  // NOLINT(misc-redundant-expression)
  } else if constexpr (kReduction == BitwiseAnd || (kReduction == Product && kIsBool)) {
    return a & b;
  } else if constexpr (kReduction == BitwiseOr) {
    return a | b;
  } else if constexpr (kReduction == BitwiseXor) {
    return a ^ b;
  } else if constexpr (kReduction == Product) {
    return a * b;
  } else {
    return a + b;
  }
}

// A fixed width lets the compiler keep the totals in vector registers.
template <Reduction kReduction, class T, int kWidth>
void reduce_block(std::span<const std::byte* const> terms, int64_t first, T* out) {
  using Total = std::conditional_t<kIsHalf<T>, float, T>;
  const auto at = [&](const std::byte* term, int i) {
    return convert<Total>(reinterpret_cast<const T*>(term)[first + i]);
  };
  std::array<Total, kWidth> totals;
  for (int i = 0; i < kWidth; ++i) totals[i] = at(terms[0], i);
  for (const std::byte* term : terms.subspan(1)) {
    for (int i = 0; i < kWidth; ++i) totals[i] = combine<kReduction>(totals[i], at(term, i));
  }
  if constexpr (kReduction == Reduction::Mean) {
    for (int i = 0; i < kWidth; ++i) totals[i] /= static_cast<Total>(terms.size());
  }
  for (int i = 0; i < kWidth; ++i) out[first + i] = convert<T>(totals[i]);
}

template <Reduction kReduction, class T>
void reduce_all(std::span<const std::byte* const> terms, int64_t count, std::byte* out) {
  constexpr int kWidth = 64;
  int64_t done = 0;
  for (; done + kWidth <= count; done += kWidth) {
    reduce_block<kReduction, T, kWidth>(terms, done, reinterpret_cast<T*>(out));
  }
  for (; done < count; ++done) reduce_block<kReduction, T, 1>(terms, done, reinterpret_cast<T*>(out));
}

}  // namespace

Reduction reduction_named(std::string_view name, DType dtype) {
  const auto* found = std::ranges::find(kNames, name);
  require<ErrorKind::ValueError>(found != kNames.end(), "the reduction must be sum, avg, product, min, max, band, bor ",
                                 "or bxor, got '", name, "'");
  const auto reduction = static_cast<Reduction>(found - kNames.begin());
  const bool suits = is_floating(dtype) ? reduction < Reduction::BitwiseAnd : reduction != Reduction::Mean;
  require(suits, "the reduction '", name, "' cannot take ", dtype);
  return reduction;
}

void reduce(Reduction reduction, DType dtype, std::span<const std::byte* const> terms, int64_t count, std::byte* out) {
  using enum Reduction;
  const int64_t bytes = count * size_of(dtype);
  switch (reduction) {
    case BitwiseAnd: return reduce_all<BitwiseAnd, uint8_t>(terms, bytes, out);
    case BitwiseOr: return reduce_all<BitwiseOr, uint8_t>(terms, bytes, out);
    case BitwiseXor: return reduce_all<BitwiseXor, uint8_t>(terms, bytes, out);
    default: break;
  }
  visit_dtype(dtype, [&]<class T> {
    if constexpr (!std::is_integral_v<T>) {
      if (reduction == Mean) return reduce_all<Mean, T>(terms, count, out);
    }
    if (reduction == Product) return reduce_all<Product, T>(terms, count, out);
    if (reduction == Min) return reduce_all<Min, T>(terms, count, out);
    if (reduction == Max) return reduce_all<Max, T>(terms, count, out);
    reduce_all<Sum, T>(terms, count, out);
  });
}

}  // namespace oneflow::comm
