#include "oneflow/api/python/values.h"

#include <array>

#include "oneflow/api/python/tensor_object.h"
#include "oneflow/device/cuda_runtime.h"
#include "oneflow/vm/vm.h"

namespace oneflow::python {
namespace {

// Held for the life of the process.
struct ValueTypes {
  std::array<PyObject*, kDTypeCount> dtypes;
  std::array<PyObject*, 3> memory_formats;
  PyObject* device_class;
  PyObject* cpu;
  PyObject* size_class;
  PyObject* strided;
} types;

template <class Enum, size_t N>
std::optional<Enum> find_singleton(const std::array<PyObject*, N>& singletons, PyObject* object) {
  for (size_t i = 0; i < N; ++i) {
    if (singletons[i] == object) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

// By name, so that nothing here needs NumPy to be imported.
bool has_base_named(PyObject* object, std::string_view name) {
  for (const PyTypeObject* type = Py_TYPE(object); type != nullptr; type = type->tp_base) {
    if (type->tp_name == name) return true;
  }
  return false;
}

bool is_numpy_bool(PyObject* object) { return type_name(object) == "numpy.bool" || type_name(object) == "numpy.bool_"; }

}  // namespace

void import_value_types() {
  const Object module(PyImport_ImportModule("oneflow._types"));
  const auto get = [&](std::string_view name) {
    return checked(PyObject_GetAttrString(module.get(), std::string(name).c_str()));
  };
  for (int i = 0; i < kDTypeCount; ++i) types.dtypes[i] = get(name_of(static_cast<DType>(i)));
  types.memory_formats = {get("contiguous_format"), get("channels_last"), get("preserve_format")};
  types.device_class = get("device");
  types.cpu = checked(PyObject_CallFunction(types.device_class, "s", "cpu"));
  types.size_class = get("Size");
  types.strided = get("strided");
}

template <>
std::optional<bool> from_python(PyObject* object) {
  if (PyBool_Check(object) || is_numpy_bool(object)) return PyObject_IsTrue(object) == 1;
  return std::nullopt;
}

template <>
std::optional<int64_t> from_python(PyObject* object) {
  if (!PyLong_Check(object)) {
    if (is_tensor(object)) {
      const Tensor& tensor = unwrap(object);
      if (tensor.ndim() != 0 || category_of(tensor.dtype()) != Category::Integer) return std::nullopt;
      return vm::item<int64_t>(tensor);
    }
    if (PyIndex_Check(object) == 0 || PySequence_Check(object) != 0) return std::nullopt;
  }
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (value == -1 && PyErr_Occurred() != nullptr) throw PythonError();
  require(overflow == 0, "an integer argument overflows int64");
  return value;
}

template <>
std::optional<double> from_python(PyObject* object) {
  if (PyFloat_Check(object)) return PyFloat_AS_DOUBLE(object);
  if (PyLong_Check(object)) {
    const double value = PyLong_AsDouble(object);
    if (value == -1 && PyErr_Occurred() != nullptr) throw PythonError();
    return value;
  }
  const Tensor number = is_tensor(object) ? unwrap(object) : number_from_python(object);
  if (!number || number.ndim() != 0 || number.requires_grad()) return std::nullopt;
  return vm::item<double>(number);
}

template <>
std::optional<std::string> from_python(PyObject* object) {
  if (!PyUnicode_Check(object)) return std::nullopt;
  return std::string(text_of(object));
}

template <>
std::optional<DType> from_python(PyObject* object) {
  if (object == reinterpret_cast<PyObject*>(&PyFloat_Type)) return DType::Float64;
  if (object == reinterpret_cast<PyObject*>(&PyLong_Type)) return DType::Int64;
  if (object == reinterpret_cast<PyObject*>(&PyBool_Type)) return DType::Bool;
  return find_singleton<DType>(types.dtypes, object);
}

template <>
std::optional<MemoryFormat> from_python(PyObject* object) {
  return find_singleton<MemoryFormat>(types.memory_formats, object);
}

template <>
std::optional<Device> from_python(PyObject* object) {
  if (object == types.cpu) return Device{};
  auto* device_class = reinterpret_cast<PyTypeObject*>(types.device_class);
  if (!PyUnicode_Check(object) && !PyLong_CheckExact(object) && !Py_IS_TYPE(object, device_class)) {
    if (PyObject_TypeCheck(object, device_class) == 0) return std::nullopt;
    const Object id(PyObject_GetAttrString(object, "_id"));
    return Device{.layout = Layout::with_id(from_python<int64_t>(id.get()).value_or(-1))};
  }
  const Object device(PyObject_CallOneArg(types.device_class, object));
  const Object type(PyObject_GetAttrString(device.get(), "type"));
  if (text_of(type.get()) == "cpu") return Device{};
  require(text_of(type.get()) == "cuda", "there is no ", text_of(type.get()), " backend; the devices are cpu and cuda");
  const Object index(PyObject_GetAttrString(device.get(), "index"));
  const int count = cuda::runtime().device_count();
  const int64_t number =
      index.get() == Py_None ? cuda::runtime().current_device() : from_python<int64_t>(index.get()).value_or(-1);
  require(0 <= number && number < count, "there is no device cuda:", number, "; the number of GPUs is ", count);
  return Device::cuda(static_cast<int>(number));
}

bool is_strided_layout(PyObject* object) { return object == types.strided; }

Tensor number_from_python(PyObject* object) {
  if (PyFloat_Check(object)) return Tensor::number(PyFloat_AS_DOUBLE(object));
  if (const std::optional<bool> truth = from_python<bool>(object)) return Tensor::number(*truth);
  if (is_tensor(object)) return {};
  if (const std::optional<int64_t> integer = from_python<int64_t>(object)) return Tensor::number(*integer);
  if (!has_base_named(object, "numpy.floating")) return {};
  const Object number(PyNumber_Float(object));
  return Tensor::number(PyFloat_AS_DOUBLE(number.get()));
}

PyObject* to_python(DType dtype) { return Py_NewRef(types.dtypes[static_cast<int>(dtype)]); }

// Only the placement shows, since users make tensors of any shape on another's device.
PyObject* to_python(Device device) {
  if (device.is_cuda()) {
    static std::array<PyObject*, std::numeric_limits<int8_t>::max() + 1> gpus;
    PyObject*& gpu = gpus[device.index];
    if (gpu == nullptr) gpu = checked(PyObject_CallFunction(types.device_class, "si", "cuda", int{device.index}));
    return Py_NewRef(gpu);
  }
  if (device.layout == nullptr) return Py_NewRef(types.cpu);
  const Object module(PyImport_ImportModule("oneflow._global.layout"));
  const auto id = static_cast<long long>(Layout::broadcast_on(device.layout->placement)->id);
  return checked(PyObject_CallMethod(module.get(), "layout_with_id", "L", id));
}

PyObject* to_size(const Dims& shape) {
  return make_tuple(shape, PyLong_FromLongLong, reinterpret_cast<PyTypeObject*>(types.size_class));
}

}  // namespace oneflow::python
