#include "oneflow/graph/split.h"

#include <algorithm>

#include "oneflow/graph/uses.h"

namespace oneflow::graph {
namespace {

template <class Item>
std::vector<Item> take_tail(std::vector<Item>& items, size_t kept) {
  std::vector<Item> tail(std::make_move_iterator(items.begin() + kept), std::make_move_iterator(items.end()));
  items.resize(kept);
  return tail;
}

// Gives the backward program a twin of each buffer that it uses. Where the forward program has filled that buffer or
// been given it, it becomes an output of the one and an input of the other.
class Handover {
 public:
  Handover(Program& forward, Program& backward)
      : forward_(forward), backward_(backward), in_forward_(forward), twins_(forward.buffers.size()) {}

  void move_over(Tensor& operand) {
    const Buffer& buffer = buffer_of(operand);
    Ref<Storage>& twin = twins_[buffer.id];
    if (!twin) {
      twin = backward_.add_buffer(operand.storage().size(), operand.local_device(), buffer.role, buffer.home);
      if (const std::optional<Port> port = port_for(operand)) {
        buffer_of(*twin).role = Role::Input;
        forward_.outputs.push_back(*port);
        carried_.push_back({.operand = rebased(port->operand, twin), .outside = port->outside});
      }
    }
    operand = rebased(operand, twin);
  }

  std::span<const Port> new_inputs() const { return carried_; }

 private:
  std::optional<Port> port_for(const Tensor& operand) const {
    for (const Port& input : forward_.inputs) {
      if (&input.operand.storage() == &operand.storage()) return input;
    }
    if (buffer_of(operand).role != Role::Temporary || in_forward_.nodes(operand).empty()) return std::nullopt;
    const Tensor whole = bytes_of(operand.impl().storage);
    return Port{.operand = whole, .outside = whole.metadata()};
  }

  Program& forward_;
  Program& backward_;
  Uses in_forward_;
  std::vector<Ref<Storage>> twins_;  // by buffer of the forward program
  std::vector<Port> carried_;
};

void return_a_copy(Program& backward, Port& output) {
  const Ref<Storage> copy = backward.add_buffer_like(output.operand);
  backward.nodes.push_back(
      copy_node(bytes_of(copy), bytes_of(output.operand.impl().storage), {.phase = Phase::Backward}, {}));
  output.operand = rebased(output.operand, copy);
}

}  // namespace

Program split_off_backward(Program& program, size_t forward_inputs, size_t forward_outputs) {
  require(forward_inputs <= program.inputs.size() && forward_outputs <= program.outputs.size(),
          "the program has too few inputs or outputs to split");
  const auto first =
      std::ranges::find(program.nodes, Phase::Backward, [](const Node& node) { return node.tags.phase; });
  Program backward;
  backward.nodes = take_tail(program.nodes, first - program.nodes.begin());
  backward.inputs = take_tail(program.inputs, forward_inputs);
  backward.outputs = take_tail(program.outputs, forward_outputs);

  Handover handover(program, backward);
  for (Port& input : backward.inputs) handover.move_over(input.operand);
  for (Node& node : backward.nodes) {
    for_each_operand(node, [&](Tensor& operand, Access) { handover.move_over(operand); });
  }
  for (Port& output : backward.outputs) {
    handover.move_over(output.operand);
    if (buffer_of(output.operand).role != Role::Temporary) return_a_copy(backward, output);
  }
  std::ranges::copy(handover.new_inputs(), std::back_inserter(backward.inputs));
  return backward;
}

}  // namespace oneflow::graph
