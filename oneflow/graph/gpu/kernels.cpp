#include "oneflow/graph/gpu/kernels.h"

#include <algorithm>
#include <ranges>

#include "oneflow/device/cuda_plugin.h"
#include "oneflow/graph/pointwise.h"
#include "oneflow/graph/print.h"
#include "oneflow/kernels/cuda_kernels.h"
#include "oneflow/kernels/view_of.h"
#include "oneflow/schema/infer.h"
#include "oneflow/schema/walk.h"

namespace oneflow::graph::gpu {
namespace {

using cuda::Group;
using kernels::View;
using kernels::view_of;

// Calls visit(value) for what a pointwise node reads: tensors, and a map's floats.
template <class Visit>
void for_each_input(const Node& part, const Visit& visit) {
  const Bits operands = is_copy(part) ? 1 : part.op->operands;
  for (size_t i = 0; i < part.args.size(); ++i) {
    if (has_bit(operands, i)) visit(part.args[i]);
  }
}

// The operand's elements in row-major order, as the node comes to them.
Tensor as_walked(const Tensor& operand, const Node& part) {
  const Tensor& output = part.outputs[0];
  const Dims strides = broadcast_strides(operand.shape(), operand.strides(), output.shape());
  Geometry walked = {.shape = {}, .strides = {}, .offset = operand.offset()};
  if (extent_of(output.shape(), strides) == 1 || is_in_step(operand, part)) {
    walked.shape = {output.numel()};
    walked.strides = {extent_of(output.shape(), strides) == 1 ? 0 : 1};
  } else {
    const Dims order = stride_order(output.strides());
    for (const int64_t dim : std::views::reverse(order)) {
      walked.shape.push_back(output.shape()[dim]);
      walked.strides.push_back(strides[dim]);
    }
  }
  return {operand.impl().storage, std::move(walked), operand.dtype()};
}

// Describes a fused node as a group, and lists the operands that its kernel takes.
class Linker {
 public:
  explicit Linker(const Node& node) {
    group.name = name_of(node);
    for (const Node& part : node.parts) {
      const bool reduces = part.op->body == Body::Reduce;
      Group::Step step = {.op = is_copy(part) ? "" : part.op->name,
                          .dtype = part.dtype,
                          .inputs = {},
                          .result = part.outputs[0].dtype()};
      if (reduces) {
        step.inputs = {value_for(part.args[0], part)};
        group.reduction = std::move(step);
        break;
      }
      for_each_input(part, [&](const Value& input) { step.inputs.push_back(value_for(input, part)); });
      group.steps.push_back(std::move(step));
      written_.push_back(&part);
    }
    number_results();
    for (size_t step = 0; step < written_.size(); ++step) {
      const Tensor& output = written_[step]->outputs[0];
      if (buffer_of(output).role == Role::Register || last_writer(output) != step) continue;
      group.stored.push_back(group.inputs.size() + step);
      operands.push_back(as_walked(output, *written_[step]));
    }
  }

  Group group;
  TensorList operands;

 private:
  // Results are numbered from here until it is known how many inputs there are.
  static constexpr size_t kResults = size_t{1} << 32;

  // Whoever shares a storage with a result reads the very same elements, or they would not have been fused.
  std::optional<size_t> last_writer(const Tensor& operand) const {
    for (size_t step = written_.size(); step-- > 0;) {
      if (&written_[step]->outputs[0].storage() == &operand.storage()) return step;
    }
    return std::nullopt;
  }

  size_t value_for(const Value& input, const Node& part) {
    const auto* number = input.get_if<double>();
    const Tensor tensor = number != nullptr ? Tensor::number(*number) : input.tensor();
    if (const std::optional<size_t> step = last_writer(tensor)) return kResults + *step;
    const Tensor walked = as_walked(tensor, part);
    const auto known = std::ranges::find_if(operands, [&](const Tensor& other) {
      return same_elements(other, walked) && other.geometry() == walked.geometry();
    });
    if (known != operands.end()) return known - operands.begin();
    operands.push_back(walked);
    group.inputs.push_back({.dtype = walked.dtype(), .is_single = walked.strides() == Dims{0}});
    return operands.size() - 1;
  }

  void number_results() {
    const auto renumber = [&](Group::Step& step) {
      for (size_t& value : step.inputs) value = value < kResults ? value : value - kResults + group.inputs.size();
    };
    std::ranges::for_each(group.steps, renumber);
    if (group.reduction) renumber(*group.reduction);
  }

  std::vector<const Node*> written_;  // by step
};

std::vector<View> views_of(std::span<const Tensor> tensors) {
  std::vector<View> views(tensors.size());
  std::ranges::transform(tensors, views.begin(), view_of);
  return views;
}

void copy_all(const Instruction& instruction) {
  graph_kernels().copy_all(views_of(instruction.outputs), views_of(instruction.args[0].tensors()));
}

// Without an output to fill, the op's own kernel stops at the statistics.
void batch_statistics(const Instruction& instruction) {
  using Kernel = void(const View&, const View&, const View&, const View&, const View&, double, double, const View&,
                      const View&, const View&);
  const auto in = [&](size_t i) { return view_of(instruction.args[i].tensor()); };
  const auto real = [&](size_t i) { return instruction.args[i].as<double>(); };
  auto* kernel =
      reinterpret_cast<Kernel*>(cuda::plugin_kernels().prepare("batch_norm_train", instruction.device().index));
  kernel(in(0), {}, {}, in(1), in(2), real(3), real(4), {}, view_of(instruction.outputs[0]),
         view_of(instruction.outputs[1]));
}

constexpr std::array kCopyAllParams = {Param{.name = "sources", .type = ParamType::TensorList}};

constexpr std::array kStatisticsParams = {
    Param{.name = "input", .type = ParamType::Tensor},
    Param{.name = "running_mean", .type = ParamType::Tensor, .optional = true, .written = true},
    Param{.name = "running_var", .type = ParamType::Tensor, .optional = true, .written = true},
    Param{.name = "momentum", .type = ParamType::Float}, Param{.name = "eps", .type = ParamType::Float}};

}  // namespace

constinit const OpDef kCopyAll = kernel_op("copy_all", kCopyAllParams, copy_all);
constinit const OpDef kBatchStatistics = kernel_op("batch_statistics", kStatisticsParams, batch_statistics);

cuda::GraphKernels& graph_kernels() {
  static auto* kernels = static_cast<cuda::GraphKernels*>(cuda::plugin_object("oneflow_cuda_graph_kernels"));
  return *kernels;
}

// A copy that transposes has a faster kernel of its own.
bool can_chain(const Node& node) {
  if (!is_pointwise(node)) return false;
  if (!is_copy(node)) return true;
  const Tensor source = as_walked(node.args[0].tensor(), node);
  return Walk(source.shape(), source.strides()).stride() <= 1;
}

bool can_end_chain(const Node& node) { return node.op->body == Body::Reduce && node.args[0].tensor().numel() > 0; }

// At worst, every result has to be stored.
bool fits_one_kernel(std::span<const Node* const> parts) {
  size_t operands = parts.size();
  for (size_t i = 0; i < parts.size(); ++i) {
    for_each_input(*parts[i], [&](const Value& input) {
      const auto gives_it = [&](const Node* earlier) { return writer_of(*earlier, input.tensor()) != nullptr; };
      operands += input.tensors().empty() || std::ranges::none_of(parts.first(i), gives_it) ? 1 : 0;
    });
  }
  return operands <= Group::kMostOperands;
}

std::function<void()> fused_kernel(const Node& node) {
  Linker linker(node);
  if (linker.group.stored.empty() && !linker.group.reduction) return [] {};
  // A plan that is only looked at needs no plugin.
  return [kernel = std::shared_ptr<cuda::GroupKernel>(), group = linker.group, views = views_of(linker.operands),
          operands = linker.operands, &last = node.parts.back()]() mutable {
    if (!kernel) kernel = graph_kernels().kernel_for(group);
    for (size_t i = 0; i < views.size(); ++i) views[i].bytes = operands[i].data();
    const Tensor& out = last.outputs[0];
    if (last.op->body != Body::Reduce) return kernel->map(out.local_device().index, views);
    const Tensor& folded = last.args[0].tensor();
    kernel->reduce(out.local_device().index, views, view_of(folded),
                   reduced_dims(last.args[1].as<Dims>(), folded.ndim()), view_of(out));
  };
}

}  // namespace oneflow::graph::gpu
