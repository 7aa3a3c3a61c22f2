#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "oneflow/api/python/tensor_object.h"
#include "oneflow/api/python/values.h"

// Lets pybind11, which binds all that is not hot, pass tensors and dtypes.
namespace pybind11::detail {

// None is refused, so take std::optional<Tensor> where it is allowed. An absent tensor returns as None.
template <>
struct type_caster<oneflow::Tensor> {
  PYBIND11_TYPE_CASTER(oneflow::Tensor, const_name("Tensor"));

  bool load(handle source, bool /*convert*/) {
    if (!oneflow::python::is_tensor(source.ptr())) return false;
    value = oneflow::python::unwrap(source.ptr());
    return true;
  }
  static handle cast(const oneflow::Tensor& tensor, return_value_policy /*policy*/, handle /*parent*/) {
    return oneflow::python::wrap(tensor);
  }
};

template <>
struct type_caster<oneflow::DType> {
  PYBIND11_TYPE_CASTER(oneflow::DType, const_name("dtype"));

  bool load(handle source, bool /*convert*/) {
    const auto dtype = oneflow::python::from_python<oneflow::DType>(source.ptr());
    if (dtype) value = *dtype;
    return dtype.has_value();
  }
  static handle cast(oneflow::DType dtype, return_value_policy /*policy*/, handle /*parent*/) {
    return oneflow::python::to_python(dtype);
  }
};

}  // namespace pybind11::detail

namespace oneflow::python {

namespace py = pybind11;

}  // namespace oneflow::python
