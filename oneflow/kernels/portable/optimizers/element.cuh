#pragma once

#include <cmath>

namespace oneflow::kernels::optimizers {

// One element of each of a parameter's tensors. On the CPU a Value is a vector of them, so formulas choose between
// values with `?:`, and take roots with the element's own function.
template <class Value, int Lists>
struct Element {
  static constexpr int kLists = Lists;

  static Value sqrt(Value x) { return std::sqrt(x); }

  bool has(int list) const { return (given >> list & 1) != 0; }
  Value& operator[](int list) { return values[list]; }

  Value values[Lists];
  unsigned given;  // a bit for each list that is not empty
};

}  // namespace oneflow::kernels::optimizers
