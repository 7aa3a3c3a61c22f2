#pragma once

#include "oneflow/base/philox.h"
#include "oneflow/kernels/cpu/simd/exact.h"

namespace oneflow::kernels::ONEFLOW_ISA {

// The products of the lanes' low halves with a factor.
inline Vec<uint64_t> multiply_halves(Vec<uint64_t> x, uint32_t factor) {
  const Vec<uint64_t> y = splat(uint64_t{factor});
#ifdef __AVX512F__
  return Vec<uint64_t>(_mm512_maskz_mul_epu32(math::kAllDoubles, __m512i(x), __m512i(y)));
#elif defined(__AVX2__)
  return Vec<uint64_t>(_mm256_mul_epu32(__m256i(x), __m256i(y)));
#elif defined(__SSE2__)
  return Vec<uint64_t>(_mm_mul_epu32(__m128i(x), __m128i(y)));
#else
  return (x & UINT32_MAX) * y;
#endif
}

// Stores what `bits` gives for Count positions from `first` on, as pairs of words. A lane holds one word of a
// position's state in its low half, and whatever is left over in its high half.
template <int64_t Count>
void philox_blocks(const Philox& bits, uint64_t first, uint64_t* pairs) {
  using V = Vec<uint64_t>;
  constexpr int64_t kWidth = kLanes<uint64_t>;
  constexpr int kChains = 2;  // independent, to hide the latency of multiplying
  static_assert(Count % (kChains * kWidth) == 0);
  constexpr int kRounds = 10;
  constexpr uint32_t kFactors[] = {0xD2511F53, 0xCD9E8D57};
  constexpr uint64_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};
  V keys[kRounds][2];
  for (int round = 0; round < kRounds; ++round) {
    for (int i = 0; i < 2; ++i) keys[round][i] = splat((bits.seed >> (32 * i)) + kKeySteps[i] * round);
  }
  V positions;
  for (int64_t lane = 0; lane < kWidth; ++lane) positions[lane] = first + lane;
  for (int64_t done = 0; done < Count; done += kChains * kWidth) {
    std::array<V, 4> states[kChains];
    for (auto& state : states) {
      state = {positions, positions >> 32, splat(bits.call), splat(bits.call >> 32)};
      positions += kWidth;
    }
#pragma GCC unroll 10
    for (const auto& key : keys) {
      for (auto& state : states) {
        const V a = multiply_halves(state[0], kFactors[0]);
        const V b = multiply_halves(state[2], kFactors[1]);
        state = {(b >> 32) ^ state[1] ^ key[0], b, (a >> 32) ^ state[3] ^ key[1], a};
      }
    }
    for (const auto& state : states) {
      const V low = (state[0] & UINT32_MAX) | (state[1] << 32);
      const V high = (state[2] & UINT32_MAX) | (state[3] << 32);
      [&]<size_t... Lane>(std::index_sequence<Lane...>) {
        store(pairs, __builtin_shufflevector(low, high, (Lane / 2 + Lane % 2 * kWidth)...));
        store(pairs + kWidth, __builtin_shufflevector(low, high, (Lane / 2 + Lane % 2 * kWidth + kWidth / 2)...));
      }(std::make_index_sequence<kWidth>());
      pairs += 2 * kWidth;
    }
  }
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
