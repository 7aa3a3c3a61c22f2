#include <algorithm>
#include <unordered_map>

#include "oneflow/graph/passes/passes.h"

namespace oneflow::graph::passes {
namespace {

MemoryFormat best_format(const Node& node) {
  return is_on_gpu(node) ? MemoryFormat::ChannelsLast : MemoryFormat::Contiguous;
}

Dims strides_in(MemoryFormat format, const Tensor& tensor) {
  return format == MemoryFormat::ChannelsLast ? channels_last_strides(tensor.shape())
                                              : contiguous_strides(tensor.shape());
}

// A tensor with one channel, or one pixel, is in both.
bool is_in_either_format(const Tensor& tensor) {
  return tensor.ndim() == 4 && (tensor.is_contiguous() || tensor.is_contiguous(MemoryFormat::ChannelsLast));
}

// Tensor cores want channels-last. On the CPU, a convolution with one tap is a plain matrix product in either layout.
bool gains_from_best_format(const Node& node) {
  const bool computes_weight = node.is("conv2d_weight_grad");
  if (!computes_weight && !node.is("conv2d") && !node.is("conv2d_input_grad")) return false;
  const Tensor& weight = computes_weight ? node.outputs[0] : node.args[1].tensor();
  if (is_on_gpu(node)) return weight.dtype() != DType::Float64;
  return weight.dtype() == DType::Float32 && weight.shape()[2] * weight.shape()[3] > 1;
}

// A node that changes layout works on twins of its operands in the best format, and copies its results back. Its
// readers take the twins in turn if they can, and then most of those copies are dead.
class Relayout {
 public:
  explicit Relayout(Program& program) : program_(program) {}

  std::vector<Node> rewrite() && {
    for (Node& node : program_.nodes) {
      std::vector<Node> copies_back;
      const bool changes = can_change(node) && (gains_from_best_format(node) || reads_a_result_twin(node));
      for_each_operand(node, [&](Tensor& operand, Access access) {
        if (access != Access::Read) twins_.erase(buffer_of(operand).id);
        // A reduction's result is always contiguous.
        if (!changes || !is_in_either_format(operand) || (access != Access::Read && node.op->body == Body::Reduce)) {
          return;
        }
        if (operand.is_contiguous(best_format(node))) {
          // A kernel may tell the format from the strides of any of its operands.
          operand = rebased(operand, operand.impl().storage);
          operand.impl().geometry.strides = strides_in(best_format(node), operand);
        } else if (access == Access::Read) {
          operand = twin_for(operand, node);
        } else {
          const Tensor twin = add_twin(operand, node, /*is_result=*/true);
          copies_back.push_back(copy_node(std::exchange(operand, twin), twin, node.tags, node.source));
        }
      });
      nodes_.push_back(std::move(node));
      std::ranges::move(copies_back, std::back_inserter(nodes_));
    }
    return std::move(nodes_);
  }

 private:
  struct Twin {
    Tensor original;
    Tensor relaid;
    bool is_result;
  };

  static bool can_change(const Node& node) {
    bool can = node.op->memory_format_from != 0 || node.op->body == Body::Map || node.op->body == Body::Reduce ||
               (is_copy(node) && !crosses_devices(node)) || (node.is("cat") && is_on_gpu(node));
    for_each_access(
        node, [&](const Tensor& operand, Access access) { can &= access != Access::Update || operand.ndim() != 4; });
    return can;
  }

  const Twin* find_twin(const Tensor& operand) const {
    const auto found = twins_.find(buffer_of(operand).id);
    if (found == twins_.end()) return nullptr;
    const Tensor& original = found->second.original;
    return same_layout(original, operand) && original.offset() == operand.offset() &&
                   original.dtype() == operand.dtype()
               ? &found->second
               : nullptr;
  }

  bool reads_a_result_twin(const Node& node) const {
    bool reads = false;
    for_each_access(node, [&](const Tensor& operand, Access access) {
      const Twin* twin = find_twin(operand);
      reads |= access == Access::Read && twin != nullptr && twin->is_result;
    });
    return reads;
  }

  Tensor add_twin(const Tensor& operand, const Node& node, bool is_result) {
    Tensor twin = program_.add_value(operand, strides_in(best_format(node), operand), operand.dtype());
    twins_[buffer_of(operand).id] = {.original = operand, .relaid = twin, .is_result = is_result};
    return twin;
  }

  Tensor twin_for(const Tensor& operand, const Node& reader) {
    if (const Twin* twin = find_twin(operand)) return twin->relaid;
    Tensor twin = add_twin(operand, reader, /*is_result=*/false);
    nodes_.push_back(copy_node(twin, operand, reader.tags, reader.source));
    return twin;
  }

  Program& program_;
  std::vector<Node> nodes_;
  std::unordered_map<uint32_t, Twin> twins_;  // by buffer, until that is written
};

}  // namespace

void choose_layouts(Program& program) {
  const size_t buffers = program.buffers.size();
  program.nodes = Relayout(program).rewrite();
  if (program.buffers.size() > buffers) dead_code(program);
}

}  // namespace oneflow::graph::passes
