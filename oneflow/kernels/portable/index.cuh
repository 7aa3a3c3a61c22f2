#pragma once

#include "oneflow/kernels/portable/body.cuh"

// Indexing pairs some elements of a strided tensor with all those of a dense one. An action says what a pair does.
namespace oneflow::kernels {

struct Take {
  template <class T>
  void operator()(const T* picked, T* dense) const {
    *dense = *picked;
  }
};

struct Put {
  template <class T>
  void operator()(T* picked, const T* dense) const {
    *picked = *dense;
  }
};

struct Add {
  template <class T>
  void operator()(T* picked, const T* dense) const {
    atomic_add(picked, *dense);
  }
};

struct Multiply {
  template <class T>
  void operator()(T* picked, const T* dense) const {
    atomic_update(picked, [factor = *dense](T product) { return convert<T>(+product * factor); });
  }
};

// A NaN wins.
struct KeepExtreme {
  template <class T>
  void operator()(T* picked, const T* dense) const {
    atomic_update(picked, [value = *dense, up = largest](T kept) {
      // NOLINTNEXTLINE(misc-redundant-expression): a test for NaN that suits every dtype
      return value != value || (up ? value > kept : value < kept) ? value : kept;
    });
  }

  bool largest;
};

// The most that a thread moves in one instruction.
struct alignas(16) Chunk {
  uint64_t words[2];
};

// An index tensor, and the dimension that it picks from.
struct Positions {
  bool check(int64_t position) const {
    return fault.check(static_cast<uint64_t>(position - lowest) < static_cast<uint64_t>(size - lowest), position, dim,
                       size);
  }

  const int64_t* data;
  int64_t dim;
  int64_t size;
  int64_t stride;
  int64_t lowest;  // negative if positions may count from the end
  Fault fault;
};

struct CheckPositions {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t i) const { positions.check(positions.data[i]); }

  Positions positions;
};

// The offset of a pick that has a bad position.
inline constexpr int64_t kNowhere = -1;

inline bool is_nowhere(int64_t offset) { return Fault::kReturns && offset == kNowhere; }

// Adds one index tensor's part to the offsets of the slices.
struct LocateSlices {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t i) const {
    const int64_t position = positions.data[i];
    const int64_t offset = is_first ? 0 : offsets[i];
    const bool exists = positions.check(position) && !is_nowhere(offset);
    offsets[i] = exists ? offset + (position + (position < 0 ? positions.size : 0)) * positions.stride : kNowhere;
  }

  Positions positions;
  bool is_first;
  int64_t* offsets;
};

// The dense tensor is laid out as before x picks x slice.
template <class T, class Action>
struct PairSlices {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t row, Range columns) const {
    T* partners = dense + row * slice.width;
    T* picked = tensor;
    int64_t pick = row;
    if (slice.rows > 1) picked += slice.offset_of_row(rows_in_slice.peel(pick));
    if (before.width > 1) {
      int64_t group = pick;
      pick = picks.peel(group);
      picked += before.offset_of(group);
    }
    if (is_nowhere(offsets[pick])) return;
    picked += offsets[pick];
    if (std::is_same_v<Action, Take> && slice.step == 1) return copy_range(partners, picked, columns);
    if (std::is_same_v<Action, Put> && slice.step == 1) return copy_range(picked, partners, columns);
    for (const int64_t i : columns) action(picked + i * slice.step, partners + i);
  }

  Action action;
  T* tensor;
  T* dense;
  const int64_t* offsets;
  Divisor picks;
  Divisor rows_in_slice;
  Strided before;
  Strided slice;
};

// The same for slices of one element, where a row is better made of the picks.
template <class T, class Action>
struct PairSingles {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t row, Range columns) const {
    T* line = tensor + before.offset_of(row);
    for (const int64_t i : columns) {
      if (!is_nowhere(offsets[i])) action(line + offsets[i], dense + row * picks + i);
    }
  }

  Action action;
  T* tensor;
  T* dense;
  const int64_t* offsets;
  int64_t picks;
  Strided before;
};

// The dense tensor has the shape of the index. `beside` walks the elements that stand where its own do, but at the
// start of the indexed dimension.
template <class T, class Action>
struct PairElements {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t row, Range columns) const {
    T* start = tensor + beside.offset_of_row(row);
    for (const int64_t column : columns) {
      const int64_t i = row * beside.width + column;
      const int64_t position = positions.data[i];
      if (positions.check(position)) action(start + column * beside.step + position * positions.stride, dense + i);
    }
  }

  Action action;
  T* tensor;
  T* dense;
  Positions positions;
  Strided beside;
};

// The input is batch x classes x places, and the rest are batch x places.
template <class T>
struct PickClasses {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t i) const {
    const int64_t target = targets.data[i];
    int64_t sample = i;
    const int64_t place = places.peel(sample);
    const bool counts = target != ignored && targets.check(target);
    out[i] = counts ? -input[(sample * targets.size + target) * places + place] : T{0};
  }

  const T* input;
  Positions targets;
  int64_t ignored;
  Divisor places;
  T* out;
};

template <class T>
struct CountPositions {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t i) const {
    const int64_t position = positions.data[i];
    if (positions.check(position)) atomic_add(totals + position, weights != nullptr ? weights[i] : convert<T>(1));
  }

  Positions positions;
  const T* weights;
  T* totals;
};

}  // namespace oneflow::kernels
