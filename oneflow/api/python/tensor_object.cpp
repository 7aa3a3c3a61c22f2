#include "oneflow/api/python/tensor_object.h"

#include <vector>

#include "oneflow/api/python/callable.h"
#include "oneflow/api/python/hooks.h"
#include "oneflow/api/python/tensor_members.h"
#include "oneflow/functional/ops.h"

namespace oneflow::python {

PyTypeObject* tensor_base_type = nullptr;

namespace {

PyTypeObject* tensor_class = nullptr;

PyTypeObject* as_tensor_type(PyObject* subclass) {
  auto* type = reinterpret_cast<PyTypeObject*>(subclass);
  require<ErrorKind::TypeError>(PyType_Check(subclass) && PyType_IsSubtype(type, tensor_base_type) != 0,
                                "expected a subclass of Tensor");
  return type;
}

PyObject* make_object(PyTypeObject* type, Tensor tensor) {
  PyObject* object = checked(type->tp_alloc(type, 0));
  tensor.impl().python_object = object;
  std::construct_at(&reinterpret_cast<TensorObject*>(object)->tensor, std::move(tensor));
  return object;
}

PyObject* new_empty_tensor(PyTypeObject* type, PyObject* /*args*/, PyObject* /*keywords*/) {
  return guarded([&] { return make_object(type, Tensor::allocate(Dims{0}, default_dtype())); });
}

void deallocate(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  const Tensor tensor = std::move(reinterpret_cast<TensorObject*>(object)->tensor);
  if (tensor.impl().python_object == object) tensor.impl().python_object = nullptr;
  type->tp_free(object);
  Py_DECREF(type);
}

// Subclasses, which have a __dict__ and so are known to the garbage collector, call this after their own part.
int traverse(PyObject* object, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(object));
  return unwrap(object) ? traverse_hooks(unwrap(object), visit, arg) : 0;
}

// CPython keeps pointers into these tables, which end with a zeroed entry.
template <class Entry>
Entry* joined_for_ever(std::span<const Entry> first, std::span<const Entry> second) {
  auto* table = new Entry[first.size() + second.size() + 1]{};
  std::ranges::copy(second, std::ranges::copy(first, table).out);
  return table;
}

}  // namespace

void add_tensor_type(PyObject* module) {
  std::vector<PyType_Slot> slots = {
      {Py_tp_new, as_entry<void*>(new_empty_tensor)},
      {Py_tp_dealloc, as_entry<void*>(deallocate)},
      {Py_tp_traverse, as_entry<void*>(traverse)},
      {Py_tp_methods, joined_for_ever(tensor_methods(), op_methods())},
      {Py_tp_getset, joined_for_ever(tensor_properties(), op_properties())},
  };
  for (const std::span<const PyType_Slot> more : {tensor_slots(), op_slots()}) {
    slots.insert(slots.end(), more.begin(), more.end());
  }
  slots.push_back({});
  PyType_Spec spec = {.name = "oneflow._C._TensorBase",
                      .basicsize = sizeof(TensorObject),
                      .itemsize = 0,
                      .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                      .slots = slots.data()};
  tensor_class = tensor_base_type = reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)));
  if (PyModule_AddType(module, tensor_base_type) != 0) throw PythonError();
}

void set_tensor_class(PyObject* subclass) {
  tensor_class = as_tensor_type(subclass);
  Py_INCREF(subclass);
}

PyObject* wrap(Tensor tensor) {
  if (!tensor) Py_RETURN_NONE;
  // An object with no references is being torn down, and cannot be handed out again.
  auto* existing = static_cast<PyObject*>(tensor.impl().python_object);
  if (existing != nullptr && Py_REFCNT(existing) > 0) return Py_NewRef(existing);
  if (tensor.is_weak()) {
    tensor = functional::clone(tensor, MemoryFormat::Preserve);
    if (is_floating(tensor.dtype())) tensor = functional::cast(tensor, default_dtype());
  }
  return make_object(tensor_class, std::move(tensor));
}

PyObject* wrap_as(PyObject* subclass, Tensor tensor) {
  return make_object(as_tensor_type(subclass), std::move(tensor));
}

}  // namespace oneflow::python
