#pragma once

#include <algorithm>
#include <cmath>

#include "oneflow/kernels/portable/optimizers/rule.cuh"

namespace oneflow::kernels::optimizers {

struct Sgd : CountedSteps {
  static constexpr const char* kHeader = __FILE__;
  static constexpr int kLists = 3;
  static constexpr unsigned kOptional = 0b100;

  template <class T>
  struct Update {
    void operator()(auto& element) const {
      auto& [parameter, grad, buffer] = element.values;
      auto g = gradient(element);
      if (element.has(2) && kept != 0) {
        buffer = is_first_step ? g : kept * buffer + added * g;
        g = looks_ahead ? g + kept * buffer : buffer;
      }
      parameter -= rate * g;
    }

    Gradient<T> gradient;
    T rate, kept, added;
    bool looks_ahead, is_first_step;
  };

  template <class T>
  Update<T> at(float* const* scalars) const {
    const double kept = momentum;
    return {Gradient<T>::of(maximize, weight_decay), T(lr), T(kept), T(1 - dampening), nesterov,
            kept != 0 && number_of(scalars) == 1};
  }

  void advance(float* const* scalars) const {
    if (momentum != 0) CountedSteps::advance(scalars);
  }

  Hyperparameter lr;
  Momentum momentum;
  Hyperparameter dampening, weight_decay;
  bool nesterov, maximize;
};

// Its scalars are the step, mu and eta.
struct AveragedSgd : CountedSteps {
  static constexpr const char* kHeader = __FILE__;
  static constexpr int kLists = 3;
  static constexpr int kScalars = 3;

  template <class T>
  struct Update {
    void operator()(auto& element) const {
      auto& [parameter, grad, average] = element.values;
      parameter = shrink * parameter - rate * gradient(element);
      average = added == 1 ? parameter : average + added * (parameter - average);
    }

    Gradient<T> gradient;
    T added, rate, shrink;
  };

  template <class T>
  Update<T> at(float* const* scalars) const {
    return {Gradient<T>::of(maximize, weight_decay), *scalars[1], *scalars[2], T(1 - lambd * *scalars[2])};
  }

  void advance(float* const* scalars) const {
    const double step = *scalars[0] += 1;
    *scalars[1] = static_cast<float>(1 / std::max(1.0, step - t0));
    *scalars[2] = static_cast<float>(lr / std::pow(1 + lambd * lr * step, double{alpha}));
  }

  Hyperparameter lr, lambd, alpha, t0, weight_decay;
  bool maximize;
};

}  // namespace oneflow::kernels::optimizers
