#pragma once

#include "oneflow/kernels/portable/body.cuh"

// What scan() computes along each line. A fold has a `State`, and three functions, where `at` is an offset in the
// tensors and `place` counts along the line:
//   read(at, place) gives the state of one element;
//   join(earlier, later) gives that of two neighbouring stretches, and is associative;
//   write(at, state) stores the state of all elements up to and including this one.
namespace oneflow::kernels {

template <class T>
using Total = std::conditional_t<std::is_integral_v<T>, int64_t, double>;

template <class T>
struct RunningSum {
  using State = Total<T>;

  State read(int64_t at, int64_t /*place*/) const { return convert<State>(input[at]); }
  State join(State earlier, State later) const { return earlier + later; }
  void write(int64_t at, State total) const { out[at] = convert<T>(total); }

  const T* input;
  T* out;
};

template <class T>
struct RunningProduct : RunningSum<T> {
  Total<T> join(Total<T> earlier, Total<T> later) const { return earlier * later; }
};

template <class T>
struct RunningLogSum : RunningSum<T> {
  static double join(double earlier, double later) {
    return std::max(earlier, later) + std::log1p(std::exp(earlier == later ? 0 : -std::abs(earlier - later)));
  }
};

// out[i] = factors[i] * out[i - 1] + terms[i]. A stretch of such steps is again one such step.
template <class T>
struct Recurrence {
  struct State {
    double factor;
    double term;
  };

  State read(int64_t at, int64_t place) const { return {place == 0 ? 0 : factors[at], terms[at]}; }
  State join(State earlier, State later) const {
    return {later.factor * earlier.factor, later.factor * earlier.term + later.term};
  }
  void write(int64_t at, State step) const { out[at] = static_cast<T>(step.term); }

  const T* factors;
  const T* terms;
  T* out;
};

// The place of the last element so far that no other beats. NaN beats every number.
template <class T>
struct RunningExtreme {
  struct State {
    T value;
    int64_t place;
  };

  State read(int64_t at, int64_t place) const { return {input[at], place}; }
  State join(State earlier, State later) const {
    if (largest ? earlier.value > later.value : earlier.value < later.value) return earlier;
    // NOLINTNEXTLINE(misc-redundant-expression): tests for NaN that suit every dtype
    return earlier.value != earlier.value && later.value == later.value ? earlier : later;
  }
  void write(int64_t at, State best) const { out[at] = best.place; }

  const T* input;
  bool largest;
  int64_t* out;
};

struct CountTruths {
  using State = int64_t;

  State read(int64_t at, int64_t /*place*/) const { return mask[at] != 0 ? 1 : 0; }
  static State join(State earlier, State later) { return earlier + later; }

  const uint8_t* mask;
};

// The nth true element gives its coordinates to the nth row.
struct FindTrue : CountTruths {
  void write(int64_t at, State seen) const {
    if (mask[at] == 0 || seen > count) return;
    int64_t* row = out + (seen - 1) * rank;
    for (int dim = rank - 1; dim > 0; at /= shape[dim--]) row[dim] = at % shape[dim];
    row[0] = at;
  }

  int64_t count;
  int64_t* out;
  int rank;
  int64_t shape[64];
};

// The nth true element is the result's nth.
template <class T>
struct TakeMasked : CountTruths {
  void write(int64_t at, State seen) const {
    if (mask[at] != 0 && seen <= count) out[seen - 1] = input[at];
  }

  const T* input;
  int64_t count;
  T* out;
};

// The nth true element takes the source's nth.
template <class T>
struct FillMasked : CountTruths {
  void write(int64_t at, State seen) const {
    if (fault.check(seen <= available, available)) out[at] = *(mask[at] != 0 ? source + seen - 1 : input + at);
  }

  const T* input;
  const T* source;
  int64_t available;
  Fault fault;
  T* out;
};

}  // namespace oneflow::kernels
