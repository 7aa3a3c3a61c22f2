#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "oneflow/base/element.h"
#include "oneflow/kernels/cuda/builtins.cuh"
#include "oneflow/kernels/portable/fault.cuh"

// How pointwise kernels reach their operands. Elements are numbered by position, and each thread takes a pack of a few.
// Strides, alignment and broadcasting are all run-time values on which every thread branches alike. These kernels wait
// for memory, so that costs them little, and one compilation serves all layouts.
namespace oneflow::cuda {

template <int Bytes>
using Word =
    std::conditional_t<Bytes == 1, uint8_t,
                       std::conditional_t<Bytes == 2, uint16_t, std::conditional_t<Bytes == 4, uint32_t, uint64_t>>>;

inline constexpr int kWidestAccess = 16;  // bytes

// It holds whole words, so that nothing waits for a load before the loads of the other operands are under way.
template <class T, int Width>
struct alignas(Width * sizeof(T) < kWidestAccess ? Width * sizeof(T) : kWidestAccess) Pack {
  using Bits = Word<sizeof(T)>;
  static constexpr int kPerWord = Width * sizeof(T) < 4 ? Width : (3 + sizeof(T)) / sizeof(T);
  using Holder = Word<kPerWord * sizeof(T)>;

  Holder words[Width / kPerWord] = {};

  Bits bits(int lane) const { return static_cast<Bits>(words[lane / kPerWord] >> shift(lane)); }
  T operator[](int lane) const { return std::bit_cast<T>(bits(lane)); }

  // Each lane is set once.
  void set_bits(int lane, Bits bits) { words[lane / kPerWord] |= Holder{bits} << shift(lane); }
  void set(int lane, T value) { set_bits(lane, std::bit_cast<Bits>(value)); }

  static constexpr int shift(int lane) { return lane % kPerWord * 8 * sizeof(T); }
};

// One dimension of an operand.
template <class Index>
struct Level {
  Index size;
  Index stride;

  static Level of(Index size, Index stride) { return {size, stride}; }
  Index divide(Index position) const { return position / size; }
};

// Below 2^31, a multiplication and a shift do the dividing (Granlund and Montgomery, 1994).
template <>
struct Level<uint32_t> {
  uint32_t size;
  uint32_t stride;
  uint32_t factor;
  uint32_t shift;

  static Level of(uint32_t size, uint32_t stride) {
    uint32_t shift = 0;
    while ((uint64_t{1} << shift) < size) ++shift;
    return {size, stride, static_cast<uint32_t>((((uint64_t{1} << shift) - size) << 32) / size + 1), shift};
  }
  uint32_t divide(uint32_t position) const { return (__umulhi(position, factor) + position) >> shift; }
};

// Leads from a position to an offset: through some of the frame's levels, innermost first, and then by a last stride.
template <class Index>
struct Path {
  Index stride;
  uint16_t begin;
  uint16_t end;
};

enum class Access : uint32_t {  // NOLINT(performance-enum-size): kernels load whole words
  Packed,                       // each whole pack is one aligned vector
  Repeated,                     // each pack is one element
  Scattered,                    // each lane has an offset of its own
  Value                         // one element for all, which came with the launch
};

template <class Index>
struct Operand {
  union {
    void* data;
    uint64_t value;
  };
  Path<Index> path;
  Access access;
};

// The positions of a pack. Lanes from `count` on repeat the last one, so that formulas only ever see real elements.
template <class Index>
struct Lanes {
  Index first;
  Index step;
  int count;
};

template <class IndexType, int Operands, int Levels>
struct Frame {
  using Index = IndexType;
  static constexpr int kOperands = Operands;
  static constexpr int kLevels = Levels;

  Operand<Index> operands[Operands];
  kernels::Fault fault;
  Level<Index> levels[Levels];

  // Turns positions into offsets.
  template <int Count>
  void follow(const Path<Index>& path, Index (&places)[Count]) const {
    Index offsets[Count] = {};
    ONEFLOW_ROLLED
    for (int depth = path.begin; depth < path.end; ++depth) {
      const Level<Index> level = levels[depth];
      ONEFLOW_UNROLL
      for (int i = 0; i < Count; ++i) {
        const Index above = level.divide(places[i]);
        offsets[i] += (places[i] - above * level.size) * level.stride;
        places[i] = above;
      }
    }
    ONEFLOW_UNROLL
    for (int i = 0; i < Count; ++i) places[i] = offsets[i] + places[i] * path.stride;
  }

  Index offset(const Path<Index>& path, Index position) const {
    Index places[] = {position};
    follow(path, places);
    return places[0];
  }

  template <int Width>
  void find(const Path<Index>& path, Lanes<Index> lanes, Index (&offsets)[Width]) const {
    ONEFLOW_UNROLL
    for (int i = 0; i < Width; ++i) offsets[i] = lanes.first + (i < lanes.count ? i : lanes.count - 1) * lanes.step;
    follow(path, offsets);
  }

  template <class T, int Width>
  Pack<T, Width> load(int which, Lanes<Index> lanes) const {
    using Bits = Word<sizeof(T)>;
    const Operand<Index>& operand = operands[which];
    const auto* data = static_cast<const Bits*>(operand.data);
    if (operand.access == Access::Packed && lanes.count == Width) {
      return *reinterpret_cast<const Pack<T, Width>*>(data + offset(operand.path, lanes.first));
    }
    Pack<T, Width> pack;
    if (operand.access == Access::Value || operand.access == Access::Repeated) {
      const Bits bits =
          operand.access == Access::Value ? static_cast<Bits>(operand.value) : data[offset(operand.path, lanes.first)];
      ONEFLOW_UNROLL
      for (int i = 0; i < Width; ++i) pack.set_bits(i, bits);
      return pack;
    }
    Index offsets[Width];
    find(operand.path, lanes, offsets);
    ONEFLOW_UNROLL
    for (int i = 0; i < Width; ++i) pack.set_bits(i, data[offsets[i]]);
    return pack;
  }

  template <class T>
  T load_single(int which) const {
    using Bits = Word<sizeof(T)>;
    const Operand<Index>& operand = operands[which];
    return std::bit_cast<T>(operand.access == Access::Value ? static_cast<Bits>(operand.value)
                                                            : *static_cast<const Bits*>(operand.data));
  }

  template <class T, int Width>
  void store(int which, Lanes<Index> lanes, const Pack<T, Width>& pack) const {
    const Operand<Index>& operand = operands[which];
    auto* data = static_cast<Word<sizeof(T)>*>(operand.data);
    if (operand.access == Access::Packed && lanes.count == Width) {
      *reinterpret_cast<Pack<T, Width>*>(data + offset(operand.path, lanes.first)) = pack;
      return;
    }
    Index offsets[Width];
    find(operand.path, lanes, offsets);
    ONEFLOW_UNROLL
    for (int i = 0; i < Width; ++i) {
      if (i < lanes.count) data[offsets[i]] = pack.bits(i);
    }
  }
};

// A launch takes the first of these that can hold its operands.
using SmallFrame = Frame<uint32_t, 7, 12>;
using LargeFrame = Frame<uint32_t, 42, 48>;
using WideFrame = Frame<uint64_t, 42, 152>;

}  // namespace oneflow::cuda
