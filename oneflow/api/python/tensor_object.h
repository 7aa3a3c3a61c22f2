#pragma once

#include "oneflow/api/python/bridge.h"
#include "oneflow/tensor/tensor.h"

// oneflow._C._TensorBase: a plain CPython type, since its cost is paid by every op.
namespace oneflow::python {

struct TensorObject {
  PyObject_HEAD Tensor tensor;
};

extern PyTypeObject* tensor_base_type;

void add_tensor_type(PyObject* module);

// The Python subclass that new tensors are made of.
void set_tensor_class(PyObject* subclass);

inline bool is_tensor(PyObject* object) {
  return Py_TYPE(object)->tp_base == tensor_base_type || PyObject_TypeCheck(object, tensor_base_type) != 0;
}

inline const Tensor& unwrap(PyObject* object) { return reinterpret_cast<TensorObject*>(object)->tensor; }

// A new reference to the tensor's one Python object; None if the tensor is absent.
PyObject* wrap(Tensor tensor);

// For a tensor that has no Python object yet.
PyObject* wrap_as(PyObject* subclass, Tensor tensor);

}  // namespace oneflow::python
