#pragma once

#include <cmath>

#include "oneflow/kernels/portable/fault.cuh"
#include "oneflow/kernels/portable/number.cuh"
#include "oneflow/kernels/portable/optimizers/element.cuh"

#if defined(ONEFLOW_CUDA_PLUGIN) || defined(__CUDACC_RTC__)
#include "oneflow/kernels/cuda/optimizer_step.cuh"
#endif

// An optimizer is a Rule, which serves both devices. It has
//   kLists tensors for each parameter: itself, its gradient and its state;
//   a bit in kReadOnly for each of those lists that is only read, and one in kOptional for each that may be empty;
//   kScalars float32 values for each parameter, the first of which counts its steps;
//   at<T>(scalars), which gives a function that updates one Element, in float or double;
//   advance(scalars), which runs once all elements have been updated.
// A new rule needs a line in cpu/optimizers.cpp.
namespace oneflow::kernels::optimizers {

using Hyperparameter = Number<double>;

// What most rules share.
struct CountedSteps {
  static constexpr int kScalars = 1;
  static constexpr unsigned kReadOnly = 0b10;
  static constexpr unsigned kOptional = 0;

  // Of the step that is being taken.
  static double number_of(float* const* scalars) { return *scalars[0] + 1; }
  static void advance(float* const* scalars) { *scalars[0] += 1; }
};

// While a schedule holds the momentum at zero, the buffers rest. In a CUDA Graph only the kernel can know that it does.
struct Momentum {
  operator double() const {
    if (has_buffers) return value;
    fault.check(value == 0);
    return 0;
  }

  Hyperparameter value;
  bool has_buffers;
  Fault fault;
};

// The direction to descend along, with an L2 penalty.
template <class T>
struct Gradient {
  static Gradient of(bool maximize, double weight_decay) { return {T(maximize ? -1 : 1), T(weight_decay)}; }

  auto operator()(auto& element) const {
    return weight_decay != 0 ? sign * element[1] + weight_decay * element[0] : sign * element[1];
  }

  T sign;
  T weight_decay;
};

}  // namespace oneflow::kernels::optimizers
