#include "oneflow/api/python/results.h"

#include <unordered_map>

#include "oneflow/api/python/callable.h"
#include "oneflow/api/python/tensor_object.h"
#include "oneflow/base/immortal.h"
#include "oneflow/vm/vm.h"

namespace oneflow::python {
namespace {

// CPython keeps pointers to the names, so they are never freed.
PyTypeObject* make_result_type(std::string_view function, std::span<const Result> results) {
  auto* fields = new PyStructSequence_Field[results.size() + 1]{};
  for (size_t i = 0; i < results.size(); ++i) fields[i].name = results[i].name.data();
  const auto* name = new std::string(concat("oneflow.return_types.", function));
  PyStructSequence_Desc description = {name->c_str(), nullptr, fields, static_cast<int>(results.size())};
  PyTypeObject* type = PyStructSequence_NewType(&description);
  if (type == nullptr) throw PythonError();
  return type;
}

// A function and the method of the same name share one, as do their overloads. `function` has to be a constant.
PyTypeObject* result_type(std::string_view function, const OpDef& op) {
  static auto& types = immortal<std::unordered_map<std::string_view, PyTypeObject*>>();
  PyTypeObject*& type = types[function];
  if (type == nullptr) type = make_result_type(function, op.results);
  return type;
}

}  // namespace

PyObject* results_to_python(std::string_view function, const OpDef& op, Tensors& results) {
  if (op.returns_list) return make_tuple(results, wrap);
  if (op.returns_bool) return PyBool_FromLong(vm::item<int64_t>(results[0]));
  if (results.size() <= 1) return wrap(results.empty() ? Tensor() : std::move(results[0]));
  Object tuple(PyStructSequence_New(result_type(function, op)));
  require(Py_SIZE(tuple.get()) == std::ssize(results), "its overloads give different numbers of results");
  for (Py_ssize_t i = 0; i < std::ssize(results); ++i) PyStructSequence_SET_ITEM(tuple.get(), i, wrap(results[i]));
  return tuple.release();
}

PyTypeObject* result_type_of(std::string_view function) {
  for (const Callable* callable : function_callables()) {
    if (callable->name != function) continue;
    for (const OpDef* op : callable->overloads) {
      if (op->results.size() > 1) return result_type(callable->name, *op);
    }
  }
  return nullptr;
}

}  // namespace oneflow::python
