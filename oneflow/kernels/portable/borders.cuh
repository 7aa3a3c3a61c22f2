#pragma once

#include "oneflow/kernels/portable/rearrange.cuh"

namespace oneflow::kernels {

template <class T>
struct ExtendPlanes {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t row, Range columns) const {
    T* target = out + row * across.padded;
    const int64_t y = down(height.peel(row));
    const T* source = input + (row * down.size + y) * across.size;
    across.visit(columns, [=](int64_t i, int64_t place) { target[i] = source[place]; });
  }

  Bordered down;
  Bordered across;
  Divisor height;
  const T* input;
  T* out;
};

// The adjoint of padding: each place gathers the gradients of its copies.
template <class T>
struct FoldRows {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t row, Range columns) const {
    T* target = out + row * inner;
    const int64_t place = size.peel(row);
    for (const int64_t i : columns) target[i] = 0;
    places.visit_copies(place, [&](int64_t copy) {
      const T* source = grad + (row * places.padded + copy) * inner;
      for (const int64_t i : columns) target[i] += source[i];
    });
  }

  Bordered places;
  const T* grad;
  Divisor size;
  int64_t inner;
  T* out;
};

// The same where `inner` is 1.
template <class T>
struct FoldColumns {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t row, Range columns) const {
    const T* source = grad + row * places.padded;
    T* target = out + row * places.size;
    const auto fold = [&](int64_t place) {
      T sum = 0;
      places.visit_copies(place, [&](int64_t copy) { sum += source[copy]; });
      target[place] = sum;
    };
    // Further from the ends than either side pads or crops, a place has one copy.
    const int64_t after = places.padded - places.size - places.before;
    const int64_t low = std::max(std::abs(places.before), std::abs(after)) + 1;
    const int64_t high = std::max(low, places.size - low);
    for (const int64_t place : columns.before(low)) fold(place);
    for (const int64_t place : columns.from(low).before(high)) target[place] = source[places.before + place];
    for (const int64_t place : columns.from(high)) fold(place);
  }

  Bordered places;
  const T* grad;
  T* out;
};

}  // namespace oneflow::kernels
