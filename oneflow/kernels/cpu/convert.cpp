#include <algorithm>
#include <cstring>

#include "oneflow/kernels/cpu/simd/vector.h"
#include "oneflow/kernels/loops.h"

namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

// Bool memory may come from outside, holding any byte, so it is read as one.
template <class From, class To>
To convert_stored(const std::conditional_t<std::is_same_v<From, bool>, uint8_t, From>& stored) {
  if constexpr (std::is_same_v<From, bool>) {
    return convert<To>(static_cast<uint8_t>(stored != 0));
  } else {
    return convert<To>(stored);
  }
}

// Gathers and scatters gain nothing from vectors, and a hundred vectorized copies of them would slow the build.
template <class Stored, class From, class To>
[[gnu::noinline, gnu::optimize("no-tree-vectorize")]] void convert_strided(const Stored* source, int64_t source_stride,
                                                                           To* target, int64_t target_stride,
                                                                           int64_t count) {
  for (int64_t i = 0; i < count; ++i) target[i * target_stride] = convert_stored<From, To>(source[i * source_stride]);
}

template <class To>
[[gnu::noinline]] void fill(To* target, int64_t count, To value) {
  if constexpr (kIsHalf<To>) {
    for (int64_t i = 0; i < count; ++i) target[i].bits = value.bits;  // whole structs would not vectorize
  } else {
    std::fill_n(target, count, value);
  }
}

#ifdef __AVX2__
// Every CPU with AVX2 has F16C too. These return how many elements they have converted.
[[gnu::target("f16c")]] int64_t convert_in_hardware(const Float16* source, float* target, int64_t count) {
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    _mm256_storeu_ps(target + i, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(source + i))));
  }
  return i;
}

[[gnu::target("f16c")]] int64_t convert_in_hardware(const float* source, Float16* target, int64_t count) {
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(target + i),
                     _mm256_cvtps_ph(_mm256_loadu_ps(source + i), _MM_FROUND_TO_NEAREST_INT));
  }
  return i;
}
#endif

int64_t convert_in_hardware(const void* /*source*/, void* /*target*/, int64_t /*count*/) { return 0; }

template <class From, class To, class Stored>
[[gnu::noinline]] void convert_dense(const Stored* __restrict source, To* __restrict target, int64_t count) {
  if constexpr ((kIsHalf<From> || kIsHalf<To>) && !std::is_same_v<From, float> && !std::is_same_v<To, float>) {
    // Each of the two steps vectorizes, but one loop of both would not.
    constexpr int64_t kStretch = 1024;
    float wide[kStretch];
    for (int64_t done = 0; done < count; done += kStretch) {
      convert_dense<From>(source + done, wide, std::min(kStretch, count - done));
      convert_dense<float>(wide, target + done, std::min(kStretch, count - done));
    }
  } else {
    for (int64_t i = convert_in_hardware(source, target, count); i < count; ++i)
      target[i] = convert_stored<From, To>(source[i]);
  }
}

template <class From, class To>
void convert_elements(const std::byte* source_bytes, int64_t source_stride, std::byte* target_bytes,
                      int64_t target_stride, int64_t count) {
  using Stored = std::conditional_t<std::is_same_v<From, bool>, uint8_t, From>;
  const auto* __restrict source = reinterpret_cast<const Stored*>(source_bytes);
  auto* __restrict target = reinterpret_cast<To*>(target_bytes);
  if (target_stride != 1 || source_stride > 1) {
    convert_strided<Stored, From>(source, source_stride, target, target_stride, count);
  } else if (source_stride == 0) {
    fill(target, count, convert_stored<From, To>(*source));
  } else if constexpr (std::is_same_v<From, To>) {
    std::memcpy(target, source, count * sizeof(To));
  } else {
    convert_dense<From>(source, target, count);
  }
}

}  // namespace

ConvertLoop find_convert_loop(DType from, DType to) {
  return visit_dtype(from, [&]<class From> {
    return visit_dtype(to, []<class To>() -> ConvertLoop { return convert_elements<From, To>; });
  });
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
