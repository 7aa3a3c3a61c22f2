#include "oneflow/api/python/host_data.h"

#include <algorithm>
#include <bit>

#include "oneflow/api/python/tensor_object.h"
#include "oneflow/api/python/values.h"
#include "oneflow/functional/helpers.h"
#include "oneflow/functional/ops.h"
#include "oneflow/vm/vm.h"

namespace oneflow::python {
namespace {

PyObject* element_to_python(const std::byte* element, DType dtype) {
  return visit_dtype(dtype, [&]<class T> {
    if constexpr (std::is_same_v<T, bool>) {
      return PyBool_FromLong(std::to_integer<uint8_t>(*element));
    } else if constexpr (std::is_integral_v<T>) {
      return PyLong_FromLongLong(*reinterpret_cast<const T*>(element));
    } else {
      return PyFloat_FromDouble(convert<double>(*reinterpret_cast<const T*>(element)));
    }
  });
}

PyObject* nested_lists(const Tensor& tensor, const std::byte* start, int64_t dim) {
  if (dim == tensor.ndim()) return checked(element_to_python(start, tensor.dtype()));
  Object list(PyList_New(tensor.shape()[dim]));
  for (int64_t i = 0; i < tensor.shape()[dim]; ++i) {
    PyList_SET_ITEM(list.get(), i,
                    nested_lists(tensor, start + i * tensor.strides()[dim] * size_of(tensor.dtype()), dim + 1));
  }
  return list.release();
}

// The last owner may be on any thread.
std::shared_ptr<Py_buffer> borrow_buffer(PyObject* exporter) {
  auto buffer = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(exporter, buffer.get(), PyBUF_RECORDS_RO) != 0) throw PythonError();
  return {buffer.release(), [](Py_buffer* borrowed) {
            const std::unique_ptr<Py_buffer> owned(borrowed);
            if (Py_IsInitialized() == 0) return;
            const PyGILState_STATE state = PyGILState_Ensure();
            PyBuffer_Release(borrowed);
            PyGILState_Release(state);
          }};
}

DType dtype_of(const Py_buffer& buffer) {
  std::string_view format = buffer.format == nullptr ? "B" : buffer.format;
  const char native = std::endian::native == std::endian::little ? '<' : '>';
  if (format.size() == 2 && (format[0] == '@' || format[0] == '=' || format[0] == native)) format.remove_prefix(1);
  static constexpr auto kCodes = std::to_array<std::pair<std::string_view, DType>>({{"?", DType::Bool},
                                                                                    {"B", DType::UInt8},
                                                                                    {"b", DType::Int8},
                                                                                    {"h", DType::Int16},
                                                                                    {"i", DType::Int32},
                                                                                    {"l", DType::Int32},
                                                                                    {"l", DType::Int64},
                                                                                    {"q", DType::Int64},
                                                                                    {"e", DType::Float16},
                                                                                    {"f", DType::Float32},
                                                                                    {"d", DType::Float64}});
  for (const auto& [code, dtype] : kCodes) {
    if (code == format && size_of(dtype) == buffer.itemsize) return dtype;
  }
  fail<ErrorKind::TypeError>("cannot use an array of type code '", format, "'; the dtypes are bool, uint8, ",
                             "int8 to int64 and float16 to float64, in native byte order");
}

// The buffer's layout in elements, if a tensor can have it.
std::optional<Geometry> geometry_of(const Py_buffer& buffer) {
  Geometry geometry{.shape = {buffer.shape, buffer.shape + buffer.ndim}, .strides = {}};
  geometry.strides = contiguous_strides(geometry.shape);
  if (buffer.len > 0 && reinterpret_cast<uintptr_t>(buffer.buf) % buffer.itemsize != 0) return std::nullopt;
  for (int dim = 0; buffer.strides != nullptr && buffer.len > 0 && dim < buffer.ndim; ++dim) {
    const bool usable = buffer.strides[dim] >= 0 && buffer.strides[dim] % buffer.itemsize == 0;
    if (!usable && buffer.shape[dim] > 1) return std::nullopt;
    if (usable) geometry.strides[dim] = buffer.strides[dim] / buffer.itemsize;
  }
  return geometry;
}

Tensor share(const std::shared_ptr<Py_buffer>& buffer, const Geometry& geometry, DType dtype) {
  const int64_t bytes = extent_of(geometry.shape, geometry.strides) * buffer->itemsize;
  return {Ref<Storage>::make(static_cast<std::byte*>(buffer->buf), bytes, buffer->readonly == 0, buffer), geometry,
          dtype};
}

// The elements of a tensor or buffer, shared if they can be. Absent for any other object.
Tensor block_of(PyObject* object) {
  if (is_tensor(object)) return unwrap(object).alias();
  if (PyObject_CheckBuffer(object) == 0) return {};
  const std::shared_ptr<Py_buffer> buffer = borrow_buffer(object);
  const DType dtype = dtype_of(*buffer);
  if (const std::optional<Geometry> geometry = geometry_of(*buffer)) return share(buffer, *geometry, dtype);
  Tensor copy = Tensor::allocate(Dims(buffer->shape, buffer->shape + buffer->ndim), dtype);
  if (PyBuffer_ToContiguous(copy.data(), buffer.get(), buffer->len, 'C') != 0) throw PythonError();
  return copy;
}

// Reads nested sequences once, since they may change or be endless, and then builds the tensor.
class NestedData {
 public:
  NestedData(PyObject* data, std::optional<DType> wanted) : wanted_(wanted) { read(data, 0); }

  Tensor to_tensor() const {
    const DType dtype = wanted_.value_or(dtype_.value_or(default_dtype()));
    Tensor tensor = Tensor::allocate(shape_, dtype);
    visit_dtype(dtype, [&]<class T> {
      T* elements = reinterpret_cast<T*>(tensor.data());
      for (const auto& [position, value] : floats_) elements[position] = convert<T>(value);
      for (const auto& [position, value] : integers_) elements[position] = convert<T>(value);
    });
    if (!is_floating(dtype)) {
      check_extremes(floats_, dtype);
      check_extremes(integers_, dtype);
    }
    for (const auto& [position, block] : blocks_) {
      const Geometry place{.shape = block.shape(), .strides = contiguous_strides(block.shape()), .offset = position};
      functional::assign_(tensor.alias(place, dtype), block);
    }
    return tensor;
  }

 private:
  template <class T>
  using Placed = std::vector<std::pair<int64_t, T>>;

  template <class T>
  static void check_extremes(const Placed<T>& numbers, DType dtype) {
    if (numbers.empty()) return;
    const auto [least, most] = std::ranges::minmax(numbers, {}, &std::pair<int64_t, T>::second);
    helpers::check_representable(Tensor::number(least.second), dtype);
    helpers::check_representable(Tensor::number(most.second), dtype);
  }

  void read(PyObject* object, size_t depth) {
    if (PyFloat_CheckExact(object)) {
      floats_.emplace_back(place_leaf({}, default_dtype(), depth), PyFloat_AS_DOUBLE(object));
    } else if (PyLong_Check(object) && wanted_ && is_floating(*wanted_)) {  // so it need not fit an int64
      floats_.emplace_back(place_leaf({}, *wanted_, depth), from_python<double>(object).value_or(0));
    } else if (PyLong_Check(object)) {
      const DType dtype = PyBool_Check(object) ? DType::Bool : DType::Int64;
      integers_.emplace_back(place_leaf({}, dtype, depth), from_python<int64_t>(object).value_or(0));
    } else if (Tensor block = block_of(object)) {
      // As in PyTorch, a tensor of one element is a number, whatever its shape.
      if (is_tensor(object) && block.numel() == 1) block = functional::view(block, {});
      blocks_.emplace_back(place_leaf(block.shape(), block.dtype(), depth), block);
    } else if (PyFloat_Check(object)) {
      read(Object(PyFloat_FromDouble(PyFloat_AS_DOUBLE(object))).get(), depth);
    } else {
      require<ErrorKind::TypeError>(PySequence_Check(object) != 0 && !PyUnicode_Check(object),
                                    "expected numbers, arrays, tensors or sequences of them, got ", type_name(object));
      const Object items(PySequence_Tuple(object));
      note_size(PyTuple_GET_SIZE(items.get()), depth);
      for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(items.get()); ++i) read(PyTuple_GET_ITEM(items.get(), i), depth + 1);
    }
  }

  void note_size(int64_t size, size_t depth) {
    require<ErrorKind::ValueError>(depth < kMaxRank, "the data is nested more than ", kMaxRank, " deep");
    if (depth == shape_.size() && !dtype_) shape_.push_back(size);
    require<ErrorKind::ValueError>(depth < shape_.size() && shape_[depth] == size,
                                   "the data is ragged: its shape began as ", shape_, ", but a sequence at depth ",
                                   depth, " has ", size, " items");
  }

  // Returns the position of the leaf's first element.
  int64_t place_leaf(Ints shape, DType dtype, size_t depth) {
    for (const int64_t size : shape) note_size(size, depth++);
    require<ErrorKind::ValueError>(depth == shape_.size(), "the data is ragged: its shape began as ", shape_,
                                   ", but there is a number at depth ", depth);
    dtype_ = dtype_ && *dtype_ != dtype ? promote_types(*dtype_, dtype) : dtype;
    return std::exchange(count_, count_ + product(shape));
  }

  std::optional<DType> wanted_;
  Dims shape_;
  std::optional<DType> dtype_;  // of the leaves so far
  int64_t count_ = 0;
  Placed<double> floats_;
  Placed<int64_t> integers_;
  Placed<Tensor> blocks_;
};

}  // namespace

PyObject* item(const Tensor& tensor) {
  require(tensor.numel() == 1, "item(): expected one element, got a tensor of shape ", tensor.shape());
  return element_to_python(vm::readable(tensor).data(), tensor.dtype());
}

PyObject* to_list(const Tensor& tensor) {
  const Tensor stable = vm::readable(tensor).alias();  // making lists can run finalizers, which could change the tensor
  return nested_lists(stable, stable.data(), 0);
}

Tensor tensor_from_data(PyObject* data, std::optional<DType> dtype) {
  if (const Tensor block = block_of(data)) {
    return functional::converted_copy(block, dtype.value_or(block.dtype()), MemoryFormat::Preserve);
  }
  return NestedData(data, dtype).to_tensor();
}

Tensor tensor_from_buffer(PyObject* exporter) {
  const std::shared_ptr<Py_buffer> buffer = borrow_buffer(exporter);
  const DType dtype = dtype_of(*buffer);
  const std::optional<Geometry> geometry = geometry_of(*buffer);
  if (!geometry) fail<ErrorKind::ValueError>("cannot share an array with negative or unaligned strides; copy it first");
  return share(buffer, *geometry, dtype);
}

}  // namespace oneflow::python
