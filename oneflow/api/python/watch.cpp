#include <algorithm>

#include "oneflow/api/python/module.h"

namespace oneflow::python {
namespace {

// Numbers and strings count by value, and anything else by identity.
bool is_same(PyObject* now, py::handle then) {
  if (now == then.ptr()) return true;
  if (now == nullptr || !then || Py_TYPE(now) != Py_TYPE(then.ptr())) return false;
  const bool is_plain = PyFloat_CheckExact(now) || PyLong_CheckExact(now) || PyUnicode_CheckExact(now);
  return is_plain && PyObject_RichCompareBool(now, then.ptr(), Py_EQ) == 1;
}

// Remembers pieces of Python's state, and tells quickly whether all are still as they were.
class Watch {
 public:
  void add_entry(const py::dict& dict, const py::object& key) {
    entries_.push_back(
        {.dict = dict, .key = key, .value = py::reinterpret_borrow<py::object>(PyDict_GetItem(dict.ptr(), key.ptr()))});
  }

  void add_length(const py::object& container) { lengths_.emplace_back(container, py::len(container)); }

  void add_cell(const py::object& cell) {
    require<ErrorKind::TypeError>(PyCell_Check(cell.ptr()), "expected a cell, got ", type_name(cell.ptr()));
    cells_.emplace_back(cell, py::reinterpret_borrow<py::object>(PyCell_GET(cell.ptr())));
  }

  // Its elements may change, but not where they lie.
  void add_tensor(const Tensor& tensor) {
    tensors_.push_back({.tensor = tensor, .then = tensor.alias(), .required_grad = tensor.requires_grad()});
  }

  bool holds() const {
    return std::ranges::all_of(
               entries_, [](const Entry& e) { return is_same(PyDict_GetItem(e.dict.ptr(), e.key.ptr()), e.value); }) &&
           std::ranges::all_of(lengths_, [](const auto& length) { return py::len(length.first) == length.second; }) &&
           std::ranges::all_of(cells_,
                               [](const auto& cell) { return is_same(PyCell_GET(cell.first.ptr()), cell.second); }) &&
           std::ranges::all_of(tensors_, &WatchedTensor::holds);
  }

  // What is watched often leads back to the watch's owner, so the garbage collector has to see it.
  int traverse(visitproc visit, void* arg) const {
    for (const Entry& entry : entries_) {
      for (PyObject* object : {entry.dict.ptr(), entry.key.ptr(), entry.value.ptr()}) Py_VISIT(object);
    }
    for (const auto& length : lengths_) Py_VISIT(length.first.ptr());
    for (const auto& [cell, value] : cells_) {
      Py_VISIT(cell.ptr());
      Py_VISIT(value.ptr());
    }
    return 0;
  }

 private:
  struct Entry {
    py::object dict;
    py::object key;
    py::object value;  // null if there was none
  };

  struct WatchedTensor {
    Tensor tensor;
    Tensor then;
    bool required_grad;

    bool holds() const {
      return &tensor.storage() == &then.storage() && tensor.dtype() == then.dtype() &&
             tensor.geometry() == then.geometry() && tensor.requires_grad() == required_grad;
    }
  };

  std::vector<Entry> entries_;
  std::vector<std::pair<py::object, size_t>> lengths_;
  std::vector<std::pair<py::object, py::object>> cells_;
  std::vector<WatchedTensor> tensors_;
};

void enable_collection(PyHeapTypeObject* heap_type) {
  heap_type->ht_type.tp_flags |= Py_TPFLAGS_HAVE_GC;
  heap_type->ht_type.tp_traverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    return py::detail::is_holder_constructed(self) ? py::cast<Watch&>(py::handle(self)).traverse(visit, arg) : 0;
  };
}

}  // namespace

void bind_watch(py::module_& module) {
  py::class_<Watch>(module, "_Watch", py::custom_type_setup(enable_collection))
      .def(py::init())
      .def("add_entry", &Watch::add_entry)
      .def("add_length", &Watch::add_length)
      .def("add_cell", &Watch::add_cell)
      .def("add_tensor", &Watch::add_tensor)
      .def("holds", &Watch::holds);
}

}  // namespace oneflow::python
