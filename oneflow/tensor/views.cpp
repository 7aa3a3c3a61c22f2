#include "oneflow/tensor/views.h"

#include <algorithm>

#include "oneflow/base/bits.h"

namespace oneflow::views {
namespace {

int64_t existing_dim(const Tensor& input, int64_t dim) {
  require<ErrorKind::IndexError>(input.ndim() > 0, "a 0-d tensor has no dimension ", dim);
  return wrap_dim(dim, input.ndim());
}

void drop_dim(Geometry& geometry, int64_t dim) {
  geometry.shape.erase(dim);
  geometry.strides.erase(dim);
}

}  // namespace

Geometry unchanged(const Tensor& input) { return input.geometry(); }

Geometry as_strided(const Tensor& input, Ints size, Ints stride, std::optional<int64_t> storage_offset) {
  return {.shape = size, .strides = stride, .offset = storage_offset.value_or(input.offset())};
}

Dims resolve_shape(Ints shape, int64_t numel) {
  Dims resolved = shape;
  int64_t* unknown = std::ranges::find(resolved, -1);
  if (unknown != resolved.end()) {
    require(std::ranges::count(shape, -1) == 1, "only one size can be -1, got ", shape);
    *unknown = 1;
    const int64_t known = checked_numel(resolved);
    require(known != 0, "the -1 in shape ", shape, " could be any size");
    *unknown = numel / known;
  }
  require(checked_numel(resolved) == numel, "shape ", shape, " does not fit ", numel, " elements");
  return resolved;
}

std::optional<Dims> reshaped_strides(const Tensor& input, Ints shape) {
  if (input.is_contiguous()) return contiguous_strides(shape);
  // Cut the input into runs of evenly spaced elements, and deal each run out to whole new dimensions.
  Dims strides(shape.size());
  int64_t next = std::ssize(shape) - 1;
  for (int64_t dim = input.ndim() - 1; dim >= 0;) {
    int64_t run = input.shape()[dim];
    const int64_t spacing = input.strides()[dim];
    for (--dim; run > 1 && dim >= 0 && (input.shape()[dim] == 1 || input.strides()[dim] == run * spacing); --dim) {
      run *= input.shape()[dim];
    }
    int64_t dealt = 1;
    for (; next >= 0 && (dealt < run || shape[next] == 1); --next) {
      strides[next] = dealt * spacing;
      dealt *= shape[next];
    }
    if (dealt != run) return std::nullopt;
  }
  return strides;
}

Geometry view(const Tensor& input, Ints size) {
  Dims shape = resolve_shape(size, input.numel());
  std::optional<Dims> strides = reshaped_strides(input, shape);
  if (!strides) {
    fail("shape ", input.shape(), " with strides ", input.strides(), " cannot be viewed as ", shape, "; use reshape");
  }
  return {.shape = std::move(shape), .strides = std::move(*strides), .offset = input.offset()};
}

Geometry reinterpret(const Tensor& input, DType dtype) {
  const int64_t from = size_of(input.dtype());
  const int64_t to = size_of(dtype);
  Geometry result = input.geometry();
  require(reinterpret_cast<uintptr_t>(input.storage().data()) % to == 0, "the memory is not aligned for ", dtype);
  if (from == to) return result;
  require(input.ndim() > 0 && result.strides.back() == 1, "to view ", input.dtype(), " as ", dtype,
          ", the last stride must be 1, got strides ", input.strides());
  const auto rescale = [&](int64_t& count) {
    require(count * from % to == 0, "shape ", input.shape(), " with strides ", input.strides(), " at offset ",
            input.offset(), " of ", input.dtype(), " does not divide into ", dtype);
    count = count * from / to;
  };
  std::for_each(result.strides.begin(), result.strides.end() - 1, rescale);
  rescale(result.shape.back());
  rescale(result.offset);
  return result;
}

Geometry expand(const Tensor& input, Ints size) {
  const int64_t lead = std::ssize(size) - input.ndim();
  Dims shape = size;
  for (int64_t dim = 0; lead >= 0 && dim < input.ndim(); ++dim) {
    if (shape[lead + dim] == -1) shape[lead + dim] = input.shape()[dim];
  }
  require(is_broadcastable_to(input.shape(), shape), "shape ", input.shape(), " cannot expand to ", size);
  Dims strides = broadcast_strides(input.shape(), input.strides(), shape);
  return {.shape = std::move(shape), .strides = std::move(strides), .offset = input.offset()};
}

Geometry permute(const Tensor& input, Ints dims) {
  require(std::ssize(dims) == input.ndim(), "dims ", dims, " must order all dimensions of shape ", input.shape());
  dim_mask(dims, input.ndim());
  Geometry result = input.geometry();
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t dim = wrap_dim(dims[i], input.ndim());
    result.shape[i] = input.shape()[dim];
    result.strides[i] = input.strides()[dim];
  }
  return result;
}

Geometry transpose(const Tensor& input, int64_t dim0, int64_t dim1) {
  const int64_t first = wrap_dim(dim0, input.ndim());
  const int64_t second = wrap_dim(dim1, input.ndim());
  Geometry result = input.geometry();
  if (first == second) return result;
  std::swap(result.shape[first], result.shape[second]);
  std::swap(result.strides[first], result.strides[second]);
  return result;
}

Geometry squeeze(const Tensor& input, Ints dim) {
  const uint64_t chosen = dim.empty() ? ~uint64_t{0} : dim_mask(dim, input.ndim());
  Geometry result = input.geometry();
  for (int64_t i = input.ndim() - 1; i >= 0; --i) {
    if (has_bit(chosen, i) && result.shape[i] == 1) drop_dim(result, i);
  }
  return result;
}

Geometry unsqueeze(const Tensor& input, int64_t dim) {
  dim = wrap_dim(dim, input.ndim() + 1);
  Geometry result = input.geometry();
  result.shape.insert(dim, 1);
  result.strides.insert(dim, dim == input.ndim() ? 1 : input.shape()[dim] * input.strides()[dim]);
  return result;
}

Geometry select(const Tensor& input, int64_t dim, int64_t index) {
  dim = existing_dim(input, dim);
  const int64_t size = input.shape()[dim];
  require<ErrorKind::IndexError>(-size <= index && index < size, "index ", index, " is out of range for dimension ",
                                 dim, " of size ", size);
  Geometry result = input.geometry();
  result.offset += (index < 0 ? index + size : index) * result.strides[dim];
  drop_dim(result, dim);
  return result;
}

Geometry narrow(const Tensor& input, int64_t dim, int64_t start, int64_t length) {
  require(input.ndim() > 0, "a 0-d tensor cannot be narrowed");
  const int64_t size = input.shape()[wrap_dim(dim, input.ndim())];
  require<ErrorKind::IndexError>(-size <= start && start <= size, "start ", start, " is out of range for size ", size);
  if (start < 0) start += size;
  require(0 <= length && length <= size - start, "start ", start, " and length ", length, " do not fit size ", size);
  return slice(input, dim, start, start + length, 1);
}

Geometry slice(const Tensor& input, int64_t dim, int64_t start, int64_t stop, int64_t step) {
  dim = existing_dim(input, dim);
  require<ErrorKind::ValueError>(step > 0, "step must be positive, got ", step);
  const int64_t size = input.shape()[dim];
  const auto bounded = [&](int64_t index) { return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size); };
  start = bounded(start);
  step = std::min(step, size + 1);
  Geometry result = input.geometry();
  result.shape[dim] = ceil_div(std::max(bounded(stop), start) - start, step);
  result.offset += start * result.strides[dim];
  result.strides[dim] *= step;
  return result;
}

Geometry diagonal(const Tensor& input, int64_t offset, int64_t dim1, int64_t dim2) {
  const int64_t rows = existing_dim(input, dim1);
  const int64_t columns = existing_dim(input, dim2);
  require(rows != columns, "dim1 ", dim1, " and dim2 ", dim2, " are the same dimension");
  const auto& [shape, strides, start] = input.geometry();
  offset = std::clamp(offset, -shape[rows], shape[columns]);
  const int64_t first_row = std::max<int64_t>(-offset, 0);
  const int64_t first_column = std::max<int64_t>(offset, 0);
  Geometry result = input.geometry();
  drop_dim(result, std::max(rows, columns));
  drop_dim(result, std::min(rows, columns));
  result.shape.push_back(std::min(shape[rows] - first_row, shape[columns] - first_column));
  result.strides.push_back(strides[rows] + strides[columns]);
  result.offset += first_row * strides[rows] + first_column * strides[columns];
  return result;
}

Geometry windows(const Tensor& input, int64_t dim, int64_t size, int64_t step) {
  dim = wrap_dim(dim, input.ndim());
  Geometry result = input.geometry();
  const int64_t length = input.ndim() == 0 ? 1 : result.shape[dim];
  require(0 <= size && size <= length, "size must be between 0 and ", length, ", got ", size);
  require(step > 0, "step must be positive, got ", step);
  result.shape.push_back(size);
  result.strides.push_back(input.ndim() == 0 ? 1 : input.strides()[dim]);
  if (input.ndim() == 0) return result;
  result.shape[dim] = (length - size) / step + 1;
  result.strides[dim] *= std::min(step, length + 1);
  return result;
}

std::vector<Geometry> split(const Tensor& input, Ints sizes, int64_t dim) {
  require(input.ndim() > 0, "a 0-d tensor cannot be split");
  const int64_t size = input.shape()[wrap_dim(dim, input.ndim())];
  std::vector<Geometry> parts;
  int64_t start = 0;
  for (const int64_t length : sizes) {
    if (length < 0 || length > size - start) break;
    parts.push_back(slice(input, dim, start, start + length, 1));
    start += length;
  }
  require(start == size && parts.size() == sizes.size(), "sizes ", sizes, " must add up to ", size);
  return parts;
}

std::vector<Geometry> unbind(const Tensor& input, int64_t dim) {
  std::vector<Geometry> parts(input.shape()[existing_dim(input, dim)]);
  for (int64_t i = 0; i < std::ssize(parts); ++i) parts[i] = select(input, dim, i);
  return parts;
}

}  // namespace oneflow::views
