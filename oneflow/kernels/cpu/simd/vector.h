#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#if !__has_builtin(__builtin_shufflevector)  // GCC 11, which takes the lanes as a vector
#define __builtin_shufflevector(a, b, ...) __builtin_shuffle(a, b, decltype((a) == (b)){__VA_ARGS__})
#endif

// Every file in kernels/cpu is compiled once per instruction set, with ONEFLOW_ISA naming its namespace. Nothing
// here may run at load time, when the CPU has not been asked yet what it supports.
namespace oneflow::kernels::ONEFLOW_ISA {

#ifdef __AVX512F__
inline constexpr int kVectorBytes = 64;
inline constexpr int kVectorRegisters = 32;
#elif defined(__AVX2__)
inline constexpr int kVectorBytes = 32;
inline constexpr int kVectorRegisters = 16;
#elif defined(__aarch64__)
inline constexpr int kVectorBytes = 16;
inline constexpr int kVectorRegisters = 32;
#else
inline constexpr int kVectorBytes = 16;
inline constexpr int kVectorRegisters = 16;
#endif

template <class T>
struct VectorOf {
  using Type [[gnu::vector_size(kVectorBytes)]] = T;
};

// Arithmetic, comparisons, `mask ? a : b` and `v[lane]` come with the compiler's vector extensions.
template <class T>
using Vec = VectorOf<T>::Type;

template <class V>
using LaneOf = std::remove_cvref_t<decltype(std::declval<V>()[0])>;

template <class T>
inline constexpr int64_t kLanes = kVectorBytes / sizeof(T);

template <class T>
inline Vec<T> splat(T value) {
  return value - Vec<T>{};  // subtracting keeps the sign of -0.0
}

template <class T>
inline Vec<T> load(const T* source) {
  Vec<T> vector;
  std::memcpy(&vector, source, sizeof(vector));
  return vector;
}

template <class T>
inline void store(T* target, Vec<T> vector) {
  std::memcpy(target, &vector, sizeof(vector));
}

// Reads the first `count` lanes, from none to all, and zeroes the rest.
template <class T>
inline Vec<T> load_first(const T* source, int64_t count) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  [[maybe_unused]] const auto floats = static_cast<int32_t>(sizeof(T) == 8 ? 2 * count : count);
#ifdef __AVX512F__
  return std::bit_cast<Vec<T>>(_mm512_maskz_loadu_ps((1U << floats) - 1, source));
#elif defined(__AVX2__)
  const auto wanted = Vec<int32_t>{0, 1, 2, 3, 4, 5, 6, 7} < floats;
  return std::bit_cast<Vec<T>>(_mm256_maskload_ps(reinterpret_cast<const float*>(source), __m256i(wanted)));
#else
  Vec<T> vector{};
  for (int64_t lane = 0; lane < count; ++lane) vector[lane] = source[lane];
  return vector;
#endif
}

template <class T>
inline void store_first(T* target, Vec<T> vector, int64_t count) {
#ifdef __AVX512F__
  if constexpr (std::is_same_v<T, float>) return _mm512_mask_storeu_ps(target, (1U << count) - 1, vector);
#endif
  for (int64_t lane = 0; lane < count; ++lane) target[lane] = vector[lane];
}

// Folds the lanes pairwise with combine(V, V) -> V.
template <class V, class Combine>
inline LaneOf<V> fold_lanes(V vector, const Combine& combine) {
  constexpr int64_t kCount = kLanes<LaneOf<V>>;
  const auto swapped = []<size_t Distance, size_t... Lane>(V v, std::index_sequence<Lane...>) {
    return __builtin_shufflevector(v, v, ((Lane ^ Distance) % kCount)...);
  };
  constexpr auto kAll = std::make_index_sequence<kCount>();
  if constexpr (kCount > 8) vector = combine(vector, swapped.template operator()<8>(vector, kAll));
  if constexpr (kCount > 4) vector = combine(vector, swapped.template operator()<4>(vector, kAll));
  if constexpr (kCount > 2) vector = combine(vector, swapped.template operator()<2>(vector, kAll));
  return combine(vector, swapped.template operator()<1>(vector, kAll))[0];
}

template <class V>
inline LaneOf<V> sum_lanes(V vector) {
  return fold_lanes(vector, [](V a, V b) { return a + b; });
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
