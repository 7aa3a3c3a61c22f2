#pragma once

#include "oneflow/kernels/portable/optimizers/rule.cuh"

// Optimizers that give each element a rate of its own.
namespace oneflow::kernels::optimizers {

struct Adagrad : CountedSteps {
  static constexpr const char* kHeader = __FILE__;
  static constexpr int kLists = 3;

  template <class T>
  struct Update {
    void operator()(auto& element) const {
      auto& [parameter, grad, sum] = element.values;
      const auto g = gradient(element);
      sum += g * g;
      parameter -= rate * g / (element.sqrt(sum) + floor);
    }

    Gradient<T> gradient;
    T rate, floor;
  };

  template <class T>
  Update<T> at(float* const* scalars) const {
    return {Gradient<T>::of(maximize, weight_decay), T(lr / (1 + (number_of(scalars) - 1) * lr_decay)), T(eps)};
  }

  Hyperparameter lr, lr_decay, eps, weight_decay;
  bool maximize;
};

struct Adadelta : CountedSteps {
  static constexpr const char* kHeader = __FILE__;
  static constexpr int kLists = 4;

  template <class T>
  struct Update {
    void operator()(auto& element) const {
      auto& [parameter, grad, square_avg, acc_delta] = element.values;
      const auto g = gradient(element);
      square_avg = kept * square_avg + added * g * g;
      const auto delta = element.sqrt((acc_delta + floor) / (square_avg + floor)) * g;
      acc_delta = kept * acc_delta + added * delta * delta;
      parameter -= rate * delta;
    }

    Gradient<T> gradient;
    T rate, kept, added, floor;
  };

  template <class T>
  Update<T> at(float* const* /*scalars*/) const {
    return {Gradient<T>::of(maximize, weight_decay), T(lr), T(rho), T(1 - rho), T(eps)};
  }

  Hyperparameter lr, rho, eps, weight_decay;
  bool maximize;
};

struct RmsProp : CountedSteps {
  static constexpr const char* kHeader = __FILE__;
  static constexpr int kLists = 5;
  static constexpr unsigned kOptional = 0b11000;

  template <class T>
  struct Update {
    void operator()(auto& element) const {
      auto& [parameter, grad, square_avg, grad_avg, buffer] = element.values;
      const auto g = gradient(element);
      auto square = square_avg = kept * square_avg + added * g * g;
      if (element.has(3)) {
        grad_avg += added * (g - grad_avg);
        square -= grad_avg * grad_avg;
      }
      auto direction = g / (element.sqrt(square) + floor);
      if (element.has(4) && carried != 0) direction = buffer = direction + carried * buffer;
      parameter -= rate * direction;
    }

    Gradient<T> gradient;
    T rate, kept, added, floor, carried;
  };

  template <class T>
  Update<T> at(float* const* /*scalars*/) const {
    const auto gradient = Gradient<T>::of(maximize, weight_decay);
    return {gradient, T(lr), T(alpha), T(1 - alpha), T(eps), T(momentum)};
  }

  Hyperparameter lr, alpha, eps, weight_decay;
  Momentum momentum;
  bool maximize;
};

struct Rprop : CountedSteps {
  static constexpr const char* kHeader = __FILE__;
  static constexpr int kLists = 4;

  template <class T>
  struct Update {
    void operator()(auto& element) const {
      auto& [parameter, grad, previous, size] = element.values;
      const auto g = gradient(element);
      const auto agreement = g * previous;
      size = agreement < 0 ? size * on_flip : size;
      size = agreement > 0 ? size * on_hold : size;
      size = size < lower ? lower : size;
      size = size > upper ? upper : size;
      previous = agreement < 0 ? T{0} : g;  // after a flip, the element rests for one step
      parameter -= (previous > 0 ? size : T{0}) - (previous < 0 ? size : T{0});
    }

    Gradient<T> gradient;
    T on_flip, on_hold, lower, upper;
  };

  template <class T>
  Update<T> at(float* const* /*scalars*/) const {
    return {Gradient<T>::of(maximize, 0), T(shrink), T(grow), T(smallest), T(largest)};
  }

  Hyperparameter shrink, grow, smallest, largest;
  bool maximize;
};

}  // namespace oneflow::kernels::optimizers
