#pragma once

#include "oneflow/api/python/arguments.h"

// Ops as Python functions, methods, properties and operators.
namespace oneflow::python {

struct Callable {
  std::string_view name;
  std::span<const OpDef* const> overloads;  // the first whose signature fits is called
  bool in_place = false;                    // the result goes into the first argument
  bool takes_out = false;
  bool creates = false;  // takes `requires_grad`, `pin_memory`, `placement` and `sbp`
};

PyObject* invoke(const Callable& callable, const PythonCall& call);

// Gives NotImplemented if the operands do not fit.
PyObject* invoke_operator(const Callable& callable, PyObject* left, PyObject* right);

// CPython passes no closure to these entry points, so each callable gets its own.

template <const Callable& C>
PyObject* function_entry(PyObject* /*module*/, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  return invoke(C, {.self = nullptr, .args = args, .count = count, .keywords = keywords});
}

template <const Callable& C>
PyObject* method_entry(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  return invoke(C, {.self = self, .args = args, .count = count, .keywords = keywords});
}

template <const Callable& C>
PyObject* unary_entry(PyObject* self) {
  return method_entry<C>(self, nullptr, 0, nullptr);
}

template <const Callable& C>
PyObject* property_entry(PyObject* self, void* /*closure*/) {
  return unary_entry<C>(self);
}

template <const Callable& C>
PyObject* binary_entry(PyObject* left, PyObject* right) {
  return invoke_operator(C, left, right);
}

template <const Callable& C>
PyObject* power_entry(PyObject* left, PyObject* right, PyObject* modulus) {
  return modulus == Py_None ? invoke_operator(C, left, right) : Py_NewRef(Py_NotImplemented);
}

// The generated tables.
std::span<const Callable* const> function_callables();
std::span<const PyMethodDef> op_functions();
std::span<const PyMethodDef> op_methods();
std::span<const PyGetSetDef> op_properties();
std::span<const PyType_Slot> op_slots();

}  // namespace oneflow::python
