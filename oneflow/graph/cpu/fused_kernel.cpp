#include "oneflow/graph/cpu/fused_kernel.h"

#include <algorithm>

#include "oneflow/graph/cpu/chain.h"
#include "oneflow/graph/pointwise.h"
#include "oneflow/kernels/chained.h"
#include "oneflow/kernels/view_of.h"
#include "oneflow/schema/infer.h"

namespace oneflow::graph::cpu {
namespace {

using kernels::MapChain;
using kernels::view_of;

static_assert(kMostChained <= MapChain::kRegisters);

// For shorter runs, folding across them beats folding each.
constexpr int64_t kShortestRun = 32;

constexpr std::array kNormalizeParams = {
    Param{.name = "input", .type = ParamType::Tensor}, Param{.name = "weight", .type = ParamType::Tensor},
    Param{.name = "bias", .type = ParamType::Tensor}, Param{.name = "mean", .type = ParamType::Tensor},
    Param{.name = "invstd", .type = ParamType::Tensor}};

void run_then(const Node& node, const MapChain& chain) {
  const auto in = [&](size_t i) { return view_of(node.args[i].tensor()); };
  const auto out = [&](size_t i) { return view_of(node.outputs[i]); };
  const auto ints = [&](size_t i) { return Ints(node.args[i].as<Dims>()); };
  const auto real = [&](size_t i) { return node.args[i].as<double>(); };
  if (node.is("linear")) {
    ONEFLOW_FOR_THIS_CPU(linear_then)(in(0), in(1), in(2), out(0), chain);
  } else if (node.is("matrix_product")) {
    ONEFLOW_FOR_THIS_CPU(matmul_then)(in(0), in(1), out(0), chain);
  } else if (node.is("conv2d")) {
    ONEFLOW_FOR_THIS_CPU(conv2d_then)(in(0), in(1), in(2), ints(3), ints(4), ints(5), node.args[6].as<int64_t>(),
                                      out(0), chain);
  } else if (node.is("conv2d_input_grad")) {
    ONEFLOW_FOR_THIS_CPU(conv2d_input_grad_then)(in(0), in(1), ints(2), ints(3), ints(4), ints(5),
                                                 node.args[6].as<int64_t>(), out(0), chain);
  } else if (node.is("batch_norm_train")) {
    ONEFLOW_FOR_THIS_CPU(batch_norm_train_then)(in(0), in(1), in(2), in(3), in(4), real(5), real(6), out(0), out(1),
                                                out(2), &chain);
  } else {
    require(node.is("batch_norm_eval"), node.op->name, " takes no epilogue");
    ONEFLOW_FOR_THIS_CPU(batch_norm_eval_then)(in(0), in(1), in(2), in(3), in(4), real(5), out(0), &chain);
  }
}

std::function<void()> norm_backward_kernel(std::span<const Node> parts) {
  const bool again = parts[0].op == &kNormalizeAgain;
  const Tensor bias = again ? parts[0].args[2].tensor() : Tensor();
  return [chain = Chain(parts.first(parts.size() - 1).subspan(again ? 1 : 0)), &node = parts.back(), again,
          bias]() mutable {
    const auto in = [&](size_t i) { return view_of(node.args[i].tensor()); };
    const auto out = [&](size_t i) { return view_of(node.outputs[i]); };
    const kernels::NormPrologue prologue = {.chain = &chain.bound(), .reads_output = again, .bias = view_of(bias)};
    ONEFLOW_FOR_THIS_CPU(batch_norm_backward_after)(prologue, in(0), in(1), in(2), in(3), in(4), out(0), out(1),
                                                    out(2));
  };
}

std::function<void()> reduction_kernel(std::span<const Node> parts) {
  const Node& node = parts.back();
  const Tensor& input = node.args[0].tensor();
  const DType lane = kernels::kLaneDTypes[kernels::lane_index(node.dtype)];
  return [chain = Chain(parts.first(parts.size() - 1), input, lane), &node,
          length = input.numel() / node.outputs[0].numel()]() mutable {
    const auto& loops = *static_cast<const kernels::ReduceLoops*>(node.op->loops());
    kernels::reduce_chain(chain.bound(), loops, node.dtype, length, view_of(node.outputs[0]));
  };
}

}  // namespace

constinit const OpDef kNormalizeAgain = kernel_op("normalize_again", kNormalizeParams);

// A copy that transposes has a faster kernel of its own.
bool can_chain(const Node& node) {
  if (!is_pointwise(node) || node.outputs[0].local_device().is_cuda()) return false;
  if (!is_copy(node)) return true;
  const Tensor& source = node.args[0].tensor();
  const Tensor& target = node.outputs[0];
  const Dims strides = broadcast_strides(source.shape(), source.strides(), target.shape());
  return Walk(target.shape(), strides, stride_order(target.strides())).stride() <= 1;
}

bool is_chain(const Node& node) { return std::ranges::all_of(parts_of(node), can_chain); }

// Each output has to come from one run in memory, and the runs in the outputs' order.
bool can_end_chain(const Node& node) {
  if (node.op == nullptr || node.op->body != Body::Reduce) return false;
  const Tensor& input = node.args[0].tensor();
  const uint64_t reduced = reduced_dims(node.args[1].as<Dims>(), input.ndim());
  Dims order;
  for (const int64_t dim : stride_order(input.strides())) {
    if (has_bit(reduced, dim)) order.push_back(dim);
  }
  for (int64_t dim = input.ndim(); dim-- > 0;) {
    if (!has_bit(reduced, dim)) order.push_back(dim);
  }
  const Walk walk(input.shape(), input.strides(), order);
  return input.numel() > 0 && walk.is_one_row() && walk.stride() == 1 &&
         input.numel() >= kShortestRun * node.outputs[0].numel();
}

std::function<void()> fused_kernel(const Node& node) {
  const std::span<const Node> parts = node.parts;
  if (parts.back().op->body == Body::Reduce) return reduction_kernel(parts);
  if (parts.back().is("batch_norm_backward")) return norm_backward_kernel(parts);
  if (!is_pointwise(parts[0])) {
    return [chain = Chain(parts.subspan(1)), &first = parts[0]]() mutable { run_then(first, chain.bound()); };
  }
  return
      [chain = Chain(parts), count = parts[0].outputs[0].numel()]() mutable { chain.bound().run_in_parallel(count); };
}

}  // namespace oneflow::graph::cpu
