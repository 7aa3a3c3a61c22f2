#pragma once

#include "oneflow/base/element.h"

#ifndef __CUDACC_RTC__
#include "oneflow/kernels/view.h"
#endif

namespace oneflow::kernels {

// A `Tensor|Scalar` argument of one element: a value that the host has read, or else an element on the GPU.
template <class T>
class Number {
 public:
#ifndef __CUDACC_RTC__
  // An absent argument is zero.
  Number(const View& view)
      : value_(view && !view.device.is_cuda() ? view.item<T>() : T{}),
        element_(view.device.is_cuda() ? view.bytes : nullptr),
        dtype_(view.dtype) {}
#endif

  // If not, only a kernel may read it.
  bool is_on_host() const { return element_ == nullptr; }

  operator T() const {
#ifdef __CUDACC_RTC__
    if (!is_on_host()) {
      return visit_dtype(dtype_, [this]<class Stored> { return convert<T>(*static_cast<const Stored*>(element_)); });
    }
#endif
    return value_;
  }

 private:
  T value_;
  const void* element_;
  [[maybe_unused]] DType dtype_;
};

}  // namespace oneflow::kernels
