#include <algorithm>
#include <unordered_map>

#include "oneflow/graph/passes/passes.h"
#include "oneflow/graph/renaming.h"
#include "oneflow/graph/uses.h"

namespace oneflow::graph::passes {
namespace {

// Bytes that are equal for two nodes just if they compute the same.
class Fingerprint {
 public:
  // `writes` counts, for each buffer, the writes so far.
  Fingerprint(const Node& node, const std::vector<uint32_t>& writes) {
    add(node.op, node.dtype, node.tags.phase, node.tags.stage, node.tags.recompute_scope, node.tags.micro_batch);
    for (const Value& arg : node.args) {
      add(arg.tensors().size());
      for (const Tensor& operand : arg.tensors()) add_input(operand, writes);
      add_if<int64_t, double, bool, DType, MemoryFormat>(arg);
      if (const auto* list = arg.get_if<Dims>()) add_all(Ints(*list));
      if (const auto* word = arg.get_if<std::string>()) add_all(std::span(*word));
    }
    for (const Tensor& output : node.outputs) add_geometry(output);
  }

  std::string bytes;

 private:
  template <class... Items>
  void add(const Items&... items) {
    (bytes.append(reinterpret_cast<const char*>(&items), sizeof(items)), ...);  // NOLINT(bugprone-sizeof-expression)
  }

  template <class... Types>
  void add_if(const Value& arg) {
    ((arg.get_if<Types>() != nullptr ? add(true, arg.as<Types>()) : add(false)), ...);
  }

  template <class T>
  void add_all(std::span<T> items) {
    add(items.size());
    bytes.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
  }

  void add_geometry(const Tensor& operand) {
    add(operand.dtype(), operand.offset(), operand.local_device().type, operand.local_device().index);
    add_all(Ints(operand.shape()));
    add_all(Ints(operand.strides()));
  }

  // Each number in the source has a constant of its own, so those go by value.
  void add_input(const Tensor& operand, const std::vector<uint32_t>& writes) {
    const Buffer& buffer = buffer_of(operand);
    const bool is_number = buffer.role == Role::Constant && operand.numel() == 1 && !operand.local_device().is_cuda();
    add(is_number);
    is_number ? add_all(std::span(operand.data(), size_of(operand.dtype()))) : add(buffer.id, writes[buffer.id]);
    add_geometry(operand);
  }
};

bool only_makes_values(const Node& node, const Uses& uses) {
  bool only = !has_effects(node) && node.parts.empty();
  for_each_access(
      node, [&](const Tensor& operand, Access access) { only &= access == Access::Read || uses.is_value(operand); });
  return only;
}

}  // namespace

void common_subexpressions(Program& program) {
  const Uses uses(program);
  Renaming renaming;
  std::vector<uint32_t> writes(program.buffers.size());
  std::unordered_map<std::string, const Node*> firsts;
  for (Node& node : program.nodes) {
    renaming.apply(node);
    if (only_makes_values(node, uses)) {
      const Node* first = firsts.try_emplace(Fingerprint(node, writes).bytes, &node).first->second;
      // The caller may write to an output, so two of them must not become one.
      if (first != &node &&
          std::ranges::none_of(node.outputs, [&](const Tensor& out) { return uses.is_output(out); })) {
        for (size_t i = 0; i < node.outputs.size(); ++i) {
          renaming.add(node.outputs[i].storage(), first->outputs[i].impl().storage);
        }
        node = {};
      }
    }
    for_each_access(
        node, [&](const Tensor& operand, Access access) { writes[buffer_of(operand).id] += access != Access::Read; });
  }
}

}  // namespace oneflow::graph::passes
