#pragma once

#include <utility>

namespace oneflow {

// Gives a variable another value until the end of a scope.
template <class T>
class ScopedValue {
 public:
  ScopedValue(T& variable, T inner) : variable_(variable), outer_(std::exchange(variable, std::move(inner))) {}
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;
  ~ScopedValue() { variable_ = std::move(outer_); }

 private:
  T& variable_;
  T outer_;
};

}  // namespace oneflow
