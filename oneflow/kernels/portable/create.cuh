#pragma once

#include "oneflow/kernels/portable/body.cuh"
#include "oneflow/kernels/portable/number.cuh"

namespace oneflow::kernels {

template <class T, class Exact>
struct Progression {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t /*row*/, Range places) const {
    const Exact origin = start;
    const Exact difference = step;
    for (const int64_t i : places) out[i] = convert<T>(origin + static_cast<Exact>(first + i) * difference);
  }

  Number<Exact> start;
  Number<Exact> step;
  int64_t first;
  T* out;
};

}  // namespace oneflow::kernels
