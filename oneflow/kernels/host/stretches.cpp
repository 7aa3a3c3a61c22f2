#include "oneflow/kernels/host/stretches.h"

#include <algorithm>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/loops.h"
#include "oneflow/kernels/scratch.h"

namespace oneflow::kernels::optimizers {
namespace {

constexpr int64_t kBufferElements = 1024;

// Threads divide a tensor at multiples of this, so that they share no cache line.
constexpr int64_t kGranule = 32;

enum class Direction : uint8_t { IntoBuffer, OutOfBuffer };

// The dimensions that have more than one element, from the innermost in memory.
Dims nesting_of(const View& tensor) {
  Dims order;
  for (const int64_t dim : stride_order(tensor.strides)) {
    if (tensor.shape[dim] > 1) order.push_back(dim);
  }
  return order;
}

// Of an element that is numbered with the dimensions nested in `order`.
int64_t offset_of(const View& tensor, Ints order, int64_t element) {
  int64_t offset = 0;
  for (const int64_t dim : order) {
    offset += element % tensor.shape[dim] * tensor.strides[dim];
    element /= tensor.shape[dim];
  }
  return offset;
}

// Copies the elements [begin, begin + count) of a tensor, numbered in the same way.
void copy_elements(const View& tensor, Ints order, int64_t begin, int64_t count, std::byte* buffer,
                   Direction direction) {
  const DType wide = widened(tensor.dtype);
  const bool reads = direction == Direction::IntoBuffer;
  const ConvertLoop loop = reads ? convert_loop(tensor.dtype, wide) : convert_loop(wide, tensor.dtype);
  const int64_t stride = order.empty() ? 1 : tensor.strides[order[0]];
  int64_t run_length = 1;
  for (size_t i = 0; i < order.size() && tensor.strides[order[i]] == run_length * stride; ++i) {
    run_length *= tensor.shape[order[i]];
  }
  for (const int64_t end = begin + count; begin < end;) {
    std::byte* stored = tensor.bytes + offset_of(tensor, order, begin) * size_of(tensor.dtype);
    const int64_t run = std::min(end - begin, run_length - begin % run_length);
    if (reads) {
      loop(stored, stride, buffer, 1, run);
    } else {
      loop(buffer, 1, stored, stride, run);
    }
    buffer += run * size_of(wide);
    begin += run;
  }
}

// Updates the elements [begin, end) of one parameter, numbered in the order that it has them in memory.
void update_parameter(std::span<const TensorList> lists, size_t index, int64_t begin, int64_t end,
                      FunctionRef<void(const Stretch&)> update) {
  const View& parameter = lists[0].tensors[index];
  const bool is_usable = !is_half(parameter.dtype) && is_dense(parameter.shape, parameter.strides);
  Stretch stretch{index, widened(parameter.dtype), end - begin, {}};
  SmallVector<size_t, kMostTensorLists> buffered;
  for (size_t list = 0; list < lists.size(); ++list) {
    if (lists[list].tensors.empty()) continue;
    if (!is_usable || !is_laid_out_alike(lists[list].tensors[index], parameter)) buffered.push_back(list);
  }
  const auto point_at = [&](int64_t start) {
    for (size_t list = 0; list < lists.size(); ++list) {
      if (lists[list].tensors.empty()) continue;
      stretch.bytes[list] = lists[list].tensors[index].bytes + start * size_of(parameter.dtype);
    }
  };
  if (buffered.empty()) {
    point_at(begin);
    return update(stretch);
  }

  const Dims order = nesting_of(parameter);
  const int64_t buffer_bytes = kBufferElements * size_of(stretch.dtype);
  const Scratch<std::byte> buffers(std::ssize(lists) * buffer_bytes);
  for (; begin < end; begin += kBufferElements) {
    point_at(begin);
    stretch.count = std::min(kBufferElements, end - begin);
    for (const size_t list : buffered) {
      stretch.bytes[list] = buffers.data() + list * buffer_bytes;
      copy_elements(lists[list].tensors[index], order, begin, stretch.count, stretch.bytes[list],
                    Direction::IntoBuffer);
    }
    update(stretch);
    for (const size_t list : buffered) {
      if (!lists[list].written) continue;
      copy_elements(lists[list].tensors[index], order, begin, stretch.count, stretch.bytes[list],
                    Direction::OutOfBuffer);
    }
  }
}

// Calls visit(from, to) for each run of selected elements in [begin, end).
void for_each_selected_run(const View& selection, Ints order, int64_t begin, int64_t end,
                           FunctionRef<void(int64_t, int64_t)> visit) {
  int64_t alike = 1;  // so many neighbours share one element of the mask
  for (size_t i = 0; i < order.size() && selection.strides[order[i]] == 0; ++i) alike *= selection.shape[order[i]];
  for (int64_t at = begin; at < end;) {
    const int64_t next = std::min(end, at - at % alike + alike);
    if (!selection.data<bool>()[offset_of(selection, order, at)]) {
      if (begin < at) visit(begin, at);
      begin = next;
    }
    at = next;
  }
  if (begin < end) visit(begin, end);
}

}  // namespace

void for_each_stretch(const Operands& operands, FunctionRef<void(const Stretch&)> update) {
  const std::span lists = operands.lists;
  const Views parameters = operands.parameters();
  const Views selections = operands.selections;
  int64_t granules = 0;
  for (const View& parameter : parameters) granules += ceil_div(parameter.numel(), kGranule);
  const auto update_granules = [&](int64_t begin, int64_t end) {
    for (size_t i = 0; i < parameters.size() && end > 0; ++i) {
      const int64_t count = parameters[i].numel();
      const int64_t first = std::max<int64_t>(begin, 0) * kGranule;
      const int64_t last = std::min(count, end * kGranule);
      const auto update_run = [&](int64_t from, int64_t to) { update_parameter(lists, i, from, to, update); };
      if (first < last && selections.empty()) {
        update_run(first, last);
      } else if (first < last) {
        for_each_selected_run(selections[i], nesting_of(parameters[i]), first, last, update_run);
      }
      begin -= ceil_div(count, kGranule);
      end -= ceil_div(count, kGranule);
    }
  };
  const int64_t grain = grain_for(kGranule * std::ssize(lists));
  // A parameter that is listed twice takes its two updates one after the other.
  if (granules < 2 * grain || has_repeats(parameters)) return update_granules(0, granules);
  parallel_for(granules, grain, update_granules);
}

}  // namespace oneflow::kernels::optimizers
