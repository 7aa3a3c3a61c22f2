#include "oneflow/api/python/tensor_members.h"

#include "oneflow/api/python/arguments.h"
#include "oneflow/api/python/dlpack.h"
#include "oneflow/api/python/host_data.h"
#include "oneflow/api/python/subscript.h"
#include "oneflow/api/python/tensor_object.h"
#include "oneflow/api/python/values.h"
#include "oneflow/autograd/history.h"
#include "oneflow/vm/recorder.h"
#include "oneflow/vm/vm.h"

namespace oneflow::python {
namespace {

using Getter = PyObject* (*)(const Tensor&);
using Setter = void (*)(const Tensor&, PyObject*);

template <Getter Get>
PyObject* unary(PyObject* self) {
  return guarded([&] { return Get(unwrap(self)); });
}

template <Getter Get, Setter Set = nullptr>
PyGetSetDef property(const char* name, const char* doc) {
  PyGetSetDef entry = {name, [](PyObject* self, void*) { return unary<Get>(self); }, nullptr, doc, nullptr};
  if constexpr (Set != Setter{}) {
    entry.set = [](PyObject* self, PyObject* value, void*) {
      return guarded<int>([&] {
        Set(unwrap(self), value == nullptr ? Py_None : value);
        return 0;
      });
    };
  }
  return entry;
}

template <Getter Get>
PyMethodDef method(const char* name, const char* doc) {
  return {name, [](PyObject* self, PyObject*) { return unary<Get>(self); }, METH_NOARGS, doc};
}

// A method with one optional parameter.
template <const Param* Parameter, PyObject* (*Get)(const Tensor&, const Value&)>
PyMethodDef method(const char* name, const char* doc) {
  const auto entry = +[](PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
    return guarded([&] {
      Arguments values;
      ArgumentParser parser({.self = nullptr, .args = args, .count = count, .keywords = keywords});
      if (!parser.parse({Parameter, 1}, values)) fail<ErrorKind::TypeError>(parser.mismatch());
      return Get(unwrap(self), values[0]);
    });
  };
  return {name, as_entry<PyCFunction>(entry), METH_FASTCALL | METH_KEYWORDS, doc};
}

constexpr Param kDim = {
    .name = "dim", .type = ParamType::Int, .optional = true, .default_value = [] { return Value(); }};
constexpr Param kMemoryFormat = {.name = "memory_format", .type = ParamType::MemoryFormat, .default_value = [] {
                                   return Value(MemoryFormat::Contiguous);
                                 }};

PyObject* along(const Dims& items, int64_t dim) {
  require<ErrorKind::IndexError>(!items.empty(), "a 0-d tensor has no dimension ", dim);
  return PyLong_FromLongLong(items[wrap_dim(dim, std::ssize(items))]);
}

PyObject* size(const Tensor& tensor, const Value& dim) {
  return dim.get_if<int64_t>() != nullptr ? along(tensor.shape(), dim.as<int64_t>()) : to_size(tensor.shape());
}

PyObject* stride(const Tensor& tensor, const Value& dim) {
  if (dim.get_if<int64_t>() != nullptr) return along(tensor.strides(), dim.as<int64_t>());
  return make_tuple(tensor.strides(), PyLong_FromLongLong);
}

PyObject* is_contiguous(const Tensor& tensor, const Value& format) {
  return PyBool_FromLong(tensor.is_contiguous(format.as<MemoryFormat>()) ? 1 : 0);
}

PyObject* truth(bool value) { return PyBool_FromLong(value ? 1 : 0); }
PyObject* shape(const Tensor& tensor) { return to_size(tensor.shape()); }
PyObject* ndim(const Tensor& tensor) { return PyLong_FromLongLong(tensor.ndim()); }
PyObject* numel(const Tensor& tensor) { return PyLong_FromLongLong(tensor.numel()); }
PyObject* dtype(const Tensor& tensor) { return to_python(tensor.dtype()); }
PyObject* device(const Tensor& tensor) { return to_python(tensor.device()); }
PyObject* storage_offset(const Tensor& tensor) { return PyLong_FromLongLong(tensor.offset()); }
PyObject* version(const Tensor& tensor) { return PyLong_FromUnsignedLongLong(tensor.version()); }
PyObject* base(const Tensor& tensor) { return wrap(tensor.impl().base); }
PyObject* is_leaf(const Tensor& tensor) { return truth(!autograd::origin_of(tensor)); }
PyObject* is_lazy(const Tensor& tensor) { return truth(vm::is_lazy(tensor)); }
PyObject* requires_grad(const Tensor& tensor) { return truth(tensor.requires_grad()); }
PyObject* is_writable(const Tensor& tensor) { return truth(tensor.storage().is_writable()); }

PyObject* data_ptr(const Tensor& tensor) {
  prepare_to_lend(tensor);
  return PyLong_FromVoidPtr(tensor.data());
}

PyObject* storage_bytes(const Tensor& tensor) {
  require(!tensor.is_global(), "a global tensor has no memory of its own; use to_local() for this rank's part");
  return wrap(tensor.alias({.shape = {static_cast<int64_t>(tensor.storage().size())}, .strides = {1}}, DType::UInt8));
}

void set_requires_grad(const Tensor& tensor, PyObject* value) {
  require<ErrorKind::TypeError>(PyBool_Check(value), "requires_grad must be a bool, not ", type_name(value));
  autograd::set_requires_grad(tensor, value == Py_True);
}

PyObject* grad(const Tensor& tensor) {
  return wrap(tensor.impl().autograd ? autograd::history_of(tensor).grad : Tensor());
}

PyObject* retains_grad(const Tensor& tensor) {
  return truth(tensor.impl().autograd && autograd::history_of(tensor).retains_grad);
}

void set_grad(const Tensor& tensor, PyObject* value) {
  require<ErrorKind::TypeError>(value == Py_None || is_tensor(value), "grad must be a Tensor or None, not ",
                                type_name(value));
  autograd::set_grad(tensor, value == Py_None ? Tensor() : unwrap(value));
}

PyObject* data(const Tensor& tensor) {
  Tensor alias = tensor.alias();
  alias.impl().own_writes = std::make_shared<uint64_t>(0);
  return wrap(std::move(alias));
}

void set_data(const Tensor& tensor, PyObject* value) {
  require<ErrorKind::TypeError>(is_tensor(value), "data must be a Tensor, not ", type_name(value));
  autograd::set_data(tensor, unwrap(value));
}

template <PyObject* (*Convert)(PyObject*)>
PyObject* converted_item(const Tensor& tensor) {
  require<ErrorKind::ValueError>(tensor.numel() == 1, "only a one-element tensor is a number, got shape ",
                                 tensor.shape());
  return Convert(Object(item(tensor)).get());
}

PyObject* as_index(const Tensor& tensor) {
  require<ErrorKind::TypeError>(tensor.numel() == 1 && !is_floating(tensor.dtype()),
                                "only a one-element integer tensor is an index, got ", tensor.dtype(), " ",
                                tensor.shape());
  return PyLong_FromLongLong(vm::item<int64_t>(tensor));
}

int as_bool(PyObject* self) {
  return guarded<int>([&] {
    const Tensor& tensor = unwrap(self);
    require(tensor.numel() == 1, "the truth of a tensor of shape ", tensor.shape(), " is ambiguous");
    return vm::item<bool>(tensor) ? 1 : 0;
  });
}

Py_ssize_t length(PyObject* self) {
  return guarded<Py_ssize_t>([&] {
    require<ErrorKind::TypeError>(unwrap(self).ndim() > 0, "len() of a 0-d tensor");
    return unwrap(self).shape()[0];
  });
}

Py_hash_t hash(PyObject* self) { return PyBaseObject_Type.tp_hash(self); }

}  // namespace

std::span<const PyMethodDef> tensor_methods() {
  static const std::array methods = {
      method<&kDim, size>("size", "size($self, dim=None)\n--\n\nThe shape, or the size of one dimension."),
      method<&kDim, stride>("stride", "stride($self, dim=None)\n--\n\nThe strides in elements, or one of them."),
      method<&kMemoryFormat, is_contiguous>("is_contiguous", "Whether the elements lie in order, without gaps."),
      method<ndim>("dim", "The number of dimensions."),
      method<ndim>("ndimension", "The number of dimensions."),
      method<numel>("numel", "The number of elements."),
      method<numel>("nelement", "The number of elements."),
      method<storage_offset>("storage_offset", "How many elements into its storage the tensor starts."),
      method<data_ptr>("data_ptr", "The address of the first element."),
      method<item>("item", "The only element, as a Python number."),
      method<to_list>("tolist", "The elements, as nested lists."),
      method<storage_bytes>("_storage_bytes", "The whole storage, as a 1-d uint8 tensor."),
  };
  return methods;
}

std::span<const PyGetSetDef> tensor_properties() {
  static const std::array properties = {
      property<shape>("shape", "The size of each dimension."),
      property<ndim>("ndim", "The number of dimensions."),
      property<dtype>("dtype", "The type of the elements."),
      property<device>("device", "Where the elements are stored."),
      property<requires_grad, set_requires_grad>("requires_grad", "Whether ops on this tensor are recorded."),
      property<grad, set_grad>("grad", "The gradient that backward passes have accumulated, or None."),
      property<data, set_data>("data", "The same memory, out of autograd's sight."),
      property<is_leaf>("is_leaf", "Whether the tensor has no recorded op behind it."),
      property<retains_grad>("retains_grad", "Whether the tensor is no leaf, and yet keeps its gradient."),
      property<is_lazy>("is_lazy", "Whether the tensor belongs to a graph that is being traced, and so has no value."),
      property<version>("_version", "How often the storage has been written in place."),
      property<base>("_base", "The tensor that this one is a view of, or None."),
      property<is_writable>("_is_writable", "False if the memory is borrowed and read-only."),
  };
  return properties;
}

std::span<const PyType_Slot> tensor_slots() {
  static const std::array slots = std::to_array<PyType_Slot>({
      {Py_nb_bool, as_entry<void*>(as_bool)},
      {Py_nb_int, as_entry<void*>(unary<converted_item<PyNumber_Long>>)},
      {Py_nb_float, as_entry<void*>(unary<converted_item<PyNumber_Float>>)},
      {Py_nb_index, as_entry<void*>(unary<as_index>)},
      {Py_tp_hash, as_entry<void*>(hash)},
      {Py_mp_length, as_entry<void*>(length)},
      {Py_mp_subscript, as_entry<void*>(get_subscript)},
      {Py_mp_ass_subscript, as_entry<void*>(set_subscript)},
  });
  return slots;
}

}  // namespace oneflow::python
