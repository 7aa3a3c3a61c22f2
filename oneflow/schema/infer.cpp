#include "oneflow/schema/infer.h"

#include "oneflow/schema/dims.h"
#include "oneflow/schema/dtype_rules.h"

namespace oneflow {
namespace {

// The result of a pointwise op nests its dimensions as its operands do; the first with an opinion decides.
Dims pointwise_strides(Args args, Ints shape) {
  SmallVector<Dims, 4> operands;
  for (const Value& arg : args) {
    for (const Tensor& tensor : arg.tensors()) {
      operands.push_back(broadcast_strides(tensor.shape(), tensor.strides(), shape));
    }
  }
  const auto compare = [&](int64_t a, int64_t b) {
    for (const Dims& strides : operands) {
      if (strides[a] == 0 || strides[b] == 0) continue;
      if (strides[a] != strides[b]) return strides[a] <=> strides[b];
      if (shape[a] > shape[b]) return std::strong_ordering::greater;
    }
    return std::strong_ordering::equal;
  };
  Dims order;
  for (int64_t dim = std::ssize(shape) - 1; dim >= 0; --dim) {
    size_t place = order.size();
    order.push_back(dim);
    for (int64_t i = std::ssize(order) - 2; i >= 0 && compare(order[i], dim) >= 0; --i) {
      if (compare(order[i], dim) > 0) std::swap(order[i], order[std::exchange(place, i)]);
    }
  }
  return strides_in_order(shape, order);
}

void infer_map(Args args, TensorSpec& output) {
  bool contiguous = true;
  for (const Value& arg : args) {
    for (const Tensor& tensor : arg.tensors()) {
      if (tensor.ndim() > 0 && tensor.shape() != output.shape) {
        output.shape = broadcast_shapes(output.shape, tensor.shape());
      }
      contiguous &= tensor.is_contiguous();
    }
  }
  if (!contiguous) {
    checked_numel(output.shape);
    output.strides = pointwise_strides(args, output.shape);
  }
}

// Every reduce op starts (input, dim, keepdim).
void infer_reduce(Args args, TensorSpec& output) {
  const Tensor& input = args[0].tensor();
  const uint64_t reduced = reduced_dims(args[1].as<Dims>(), input.ndim());
  for (int64_t dim = 0; dim < input.ndim(); ++dim) {
    if (!has_bit(reduced, dim)) {
      output.shape.push_back(input.shape()[dim]);
    } else if (args[2].as<bool>()) {
      output.shape.push_back(1);
    }
  }
}

MemoryFormat shared_memory_format(const OpDef& op, Args args) {
  for (size_t i = 0; i < args.size(); ++i) {
    if (has_bit(op.memory_format_from, i) && nearest_memory_format(args[i].tensor()) == MemoryFormat::ChannelsLast) {
      return MemoryFormat::ChannelsLast;
    }
  }
  return MemoryFormat::Contiguous;
}

void infer_kernel(const OpDef& op, Args args, Inference& inference) {
  if (op.dims == nullptr) return;
  Sizes sizes;
  solve_dims(op, args, sizes);
  inference.format = shared_memory_format(op, args);
  for (size_t i = 0; i < inference.outputs.size(); ++i) {
    TensorSpec& output = inference.outputs[i];
    output.shape = output_shape(op.dims->outputs[i], args, sizes);
    output.strides = std::move(sizes.output_strides[i]);
    if (inference.format == MemoryFormat::ChannelsLast && output.shape.size() == 4) {
      output.strides = channels_last_strides(output.shape);
    }
  }
}

}  // namespace

uint64_t reduced_dims(Ints dim, int64_t rank) { return dim.empty() ? ~uint64_t{0} : dim_mask(dim, rank); }

Inference infer(const OpDef& op, Args args) {
  Inference inference{.dtype = common_dtype(op, args), .outputs = {}};
  for (const Result& result : op.results) {
    inference.outputs.push_back({.shape = {}, .strides = {}, .dtype = dtype_for(result.role, inference.dtype)});
  }
  if (op.body == Body::Map) {
    infer_map(args, inference.outputs[0]);
  } else if (op.body == Body::Reduce) {
    infer_reduce(args, inference.outputs[0]);
  } else {
    infer_kernel(op, args, inference);
  }
  return inference;
}

}  // namespace oneflow
