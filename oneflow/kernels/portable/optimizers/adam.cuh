#pragma once

#include <cmath>

#include "oneflow/kernels/portable/optimizers/rule.cuh"

// Adam, and the optimizers that share its running moments.
namespace oneflow::kernels::optimizers {

// Adam, NAdam, RAdam and Lamb all move by (mean * m + gradient * g) / (root * sqrt(v) + floor), with weights of their
// own.
template <class T>
struct MoveWeights {
  T mean, gradient, root, floor;
};

// The running mean and mean square of the gradient, in the lists 2 and 3, and the largest such square in the list 4.
template <class T>
struct RunningMoments {
  auto mean(auto& element, auto g) const { return element[2] += mean_added * (g - element[2]); }

  template <class Values>
  auto move(Values& element, const MoveWeights<T>& weights) const {
    const auto g = gradient(element);
    auto square = element[3] = square_kept * element[3] + square_added * g * g;
    if constexpr (Values::kLists > 4) {
      if (element.has(4)) square = element[4] = element[4] > square ? element[4] : square;
    }
    return (weights.mean * mean(element, g) + weights.gradient * g) /
           (weights.root * element.sqrt(square) + weights.floor);
  }

  Gradient<T> gradient;
  T mean_added, square_kept, square_added;
};

struct AdamOptions {
  template <class T>
  RunningMoments<T> moments() const {
    return {Gradient<T>::of(maximize, decoupled ? 0 : double{weight_decay}), T(1 - beta1), T(beta2), T(1 - beta2)};
  }
  double decoupled_decay() const { return decoupled ? double{weight_decay} : 0; }

  // The moments start from zero, and after `step` steps have grown to these shares of their size.
  double mean_share(double step) const { return 1 - std::pow(double{beta1}, step); }
  double root_share(double step) const { return std::sqrt(1 - std::pow(double{beta2}, step)); }

  MoveWeights<double> weights(double step, bool corrects_bias) const {
    if (!corrects_bias) return {1, 0, 1, eps};
    return {1 / mean_share(step), 0, 1 / root_share(step), eps};
  }

  Hyperparameter beta1, beta2, eps, weight_decay;
  bool decoupled, maximize;
};

template <class T>
struct AdamUpdate {
  static AdamUpdate of(const AdamOptions& options, double lr, const MoveWeights<double>& weights) {
    return {options.moments<T>(),
            {T(lr * weights.mean), T(lr * weights.gradient), T(weights.root), T(weights.floor)},
            T(1 - lr * options.decoupled_decay())};
  }

  void operator()(auto& element) const { element[0] = shrink * element[0] - moments.move(element, weights); }

  RunningMoments<T> moments;
  MoveWeights<T> weights;
  T shrink;
};

struct Adam : CountedSteps {
  static constexpr const char* kHeader = __FILE__;
  static constexpr int kLists = 5;
  static constexpr unsigned kOptional = 0b10000;

  template <class T>
  AdamUpdate<T> at(float* const* scalars) const {
    return AdamUpdate<T>::of(options, lr, options.weights(number_of(scalars), corrects_bias));
  }

  AdamOptions options;
  Hyperparameter lr;
  bool corrects_bias;
};

struct RAdam : CountedSteps {
  static constexpr const char* kHeader = __FILE__;
  static constexpr int kLists = 4;

  template <class T>
  AdamUpdate<T> at(float* const* scalars) const {
    return AdamUpdate<T>::of(options, lr, weights(number_of(scalars)));
  }

  MoveWeights<double> weights(double step) const {
    // The length of the plain average that the running mean square resembles, in the limit and now.
    const double longest = 2 / (1 - options.beta2) - 1;
    const double forgotten = std::pow(double{options.beta2}, step);
    const double length = longest - 2 * step * forgotten / (1 - forgotten);
    if (length <= 5) return {1 / options.mean_share(step), 0, 0, 1};
    const double rectifier =
        std::sqrt((length - 4) * (length - 2) * longest / ((longest - 4) * (longest - 2) * length));
    return {rectifier * options.root_share(step) / options.mean_share(step), 0, 1, options.eps};
  }

  AdamOptions options;
  Hyperparameter lr;
};

// Its scalars are the step and the product of all mu so far.
struct NAdam : CountedSteps {
  static constexpr const char* kHeader = __FILE__;
  static constexpr int kLists = 4;
  static constexpr int kScalars = 2;

  template <class T>
  AdamUpdate<T> at(float* const* scalars) const {
    const double step = number_of(scalars);
    const double product = next_product(scalars);
    const double next_mu = mu(step + 1);
    return AdamUpdate<T>::of(
        options, lr,
        {next_mu / (1 - product * next_mu), (1 - mu(step)) / (1 - product), 1 / options.root_share(step), options.eps});
  }

  void advance(float* const* scalars) const {
    *scalars[1] = next_product(scalars);
    CountedSteps::advance(scalars);
  }

  double mu(double step) const { return options.beta1 * (1 - std::pow(0.96, step * momentum_decay) / 2); }
  float next_product(float* const* scalars) const { return *scalars[1] * static_cast<float>(mu(number_of(scalars))); }

  AdamOptions options;
  Hyperparameter lr, momentum_decay;
};

struct Adamax : CountedSteps {
  static constexpr const char* kHeader = __FILE__;
  static constexpr int kLists = 4;

  template <class T>
  struct Update {
    void operator()(auto& element) const {
      const auto g = moments.gradient(element);
      const auto faded = moments.square_kept * element[3];
      const auto latest = (g < 0 ? -g : g) + floor;
      element[3] = faded > latest ? faded : latest;
      element[0] -= rate * moments.mean(element, g) / element[3];
    }

    RunningMoments<T> moments;
    T rate, floor;
  };

  template <class T>
  Update<T> at(float* const* scalars) const {
    return {options.moments<T>(), T(lr / options.mean_share(number_of(scalars))), T(options.eps)};
  }

  AdamOptions options;
  Hyperparameter lr;
};

// Writes the list 5, and leaves the parameter as it is.
struct LambDirection : CountedSteps {
  static constexpr const char* kHeader = __FILE__;
  static constexpr int kLists = 6;
  static constexpr unsigned kOptional = 0b10000;
  static constexpr unsigned kReadOnly = 0b11;

  template <class T>
  struct Update {
    void operator()(auto& element) const { element[5] = adam.moments.move(element, adam.weights) + decay * element[0]; }

    AdamUpdate<T> adam;
    T decay;
  };

  template <class T>
  Update<T> at(float* const* scalars) const {
    return {AdamUpdate<T>::of(options, 1, options.weights(number_of(scalars), corrects_bias)),
            T(options.decoupled_decay())};
  }

  AdamOptions options;
  bool corrects_bias;
};

}  // namespace oneflow::kernels::optimizers
