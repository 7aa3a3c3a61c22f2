#include <algorithm>
#include <map>
#include <set>

#include "oneflow/graph/passes/passes.h"
#include "oneflow/graph/uses.h"

namespace oneflow::graph::passes {
namespace {

constexpr std::array kRememberParams = {Param{.name = "from", .type = ParamType::Generator},
                                        Param{.name = "to", .type = ParamType::Generator}};

// Leaves one generator about to draw what another will.
void remember_generator(const Instruction& instruction) {
  const auto& from = instruction.args[0].as<GeneratorPtr>();
  instruction.args[1].as<GeneratorPtr>()->imitate(*(from ? from : default_generator()));
}

constinit const OpDef kRememberGenerator = kernel_op("remember_generator", kRememberParams, remember_generator);

// The forward nodes of one scope.
class Scope {
 public:
  Scope(Program& program, const Uses& uses, std::vector<uint32_t> members)
      : program_(program), uses_(uses), members_(std::move(members)) {}

  void recompute(Insertions& insertions) {
    std::set<uint32_t> readers = find_backward_readers();
    if (readers.empty()) return;
    position_ = *readers.begin();
    find_unrepeatable();
    for (const uint32_t member : nodes_to_repeat()) {
      Node repeat = repeat_of(program_.nodes[member]);
      repeat_draws(program_.nodes[member], repeat, insertions[member]);
      insertions[position_].push_back(std::move(repeat));
    }
    for (const uint32_t reader : readers) {
      for_each_operand(program_.nodes[reader], [&](Tensor& operand, Access) {
        if (is_dropped(operand)) operand = rebased(operand, twins_.at(buffer_of(operand).id));
      });
    }
  }

 private:
  bool is_member(uint32_t position) const { return std::ranges::binary_search(members_, position); }
  bool is_backward(uint32_t position) const { return program_.nodes[position].tags.phase == Phase::Backward; }
  bool is_dropped(const Tensor& operand) const { return dropped_.contains(buffer_of(operand).id); }

  // Optional state that an op updates on the side. A repeat does without it.
  static bool is_running_statistic(const Node& node, size_t param) {
    return node.op->params[param].written && node.op->params[param].optional && !node.outputs.empty();
  }

  // The node again, for the backward phase and on twins of the dropped buffers.
  Node repeat_of(Node node) {
    node.tags.phase = Phase::Backward;
    node.tags.turn = program_.nodes[position_].tags.turn;
    for (size_t i = 0; i < node.args.size(); ++i) {
      if (is_running_statistic(node, i)) node.args[i] = Tensor();
    }
    for_each_operand(node, [&](Tensor& operand, Access access) {
      Ref<Storage>& twin = twins_[buffer_of(operand).id];
      if (!twin && access != Access::Read) twin = program_.add_buffer_like(operand);
      if (twin && (access != Access::Read || is_dropped(operand))) operand = rebased(operand, twin);
    });
    return node;
  }

  // Gives the repeat generators of its own, which are set just before the original draws.
  static void repeat_draws(const Node& original, Node& repeat, std::vector<Node>& before_original) {
    for (size_t i = 0; i < repeat.args.size(); ++i) {
      if (repeat.op->params[i].type != ParamType::Generator) continue;
      const GeneratorPtr again = std::make_shared<Generator>();
      repeat.args[i] = again;
      Node& remember = before_original.emplace_back();
      remember.op = &kRememberGenerator;
      remember.args = {original.args[i].as<GeneratorPtr>(), again};
      remember.tags = original.tags;
    }
  }

  // Whether the buffer is the scope's own: written there, and used elsewhere only by the backward phase.
  bool is_inner(const Tensor& operand) const {
    return buffer_of(operand).role == Role::Temporary && !uses_.is_output(operand) &&
           std::ranges::all_of(uses_.writers(operand), [&](uint32_t node) { return is_member(node); }) &&
           std::ranges::all_of(uses_.nodes(operand), [&](uint32_t node) {
             return is_member(node) || (is_backward(node) && node > members_.back());
           });
  }

  std::set<uint32_t> find_backward_readers() {
    std::set<uint32_t> readers;
    for (const uint32_t member : members_) {
      for_each_access(program_.nodes[member], [&](const Tensor& operand, Access access) {
        if (access == Access::Read || is_dropped(operand) || !is_inner(operand)) return;
        dropped_.insert(buffer_of(operand).id);
        std::ranges::copy_if(uses_.nodes(operand), std::inserter(readers, readers.end()),
                             [&](uint32_t node) { return !is_member(node); });
      });
    }
    return readers;
  }

  bool can_repeat(uint32_t member) const {
    const Node& node = program_.nodes[member];
    bool can = !node.op->communicates;
    for (size_t i = 0; i < node.args.size(); ++i) {
      if (is_running_statistic(node, i)) continue;
      for (const Tensor& operand : node.args[i].tensors()) {
        can &= is_dropped(operand) ||
               (!node.op->params[i].written && !uses_.is_written_between(operand, member, position_));
      }
    }
    return can;
  }

  // What such a node writes has to be kept after all, which can stop others from repeating.
  void find_unrepeatable() {
    for (size_t before = 0; std::exchange(before, dropped_.size()) != dropped_.size();) {
      for (const uint32_t member : members_) {
        if (can_repeat(member)) continue;
        for_each_access(program_.nodes[member], [&](const Tensor& operand, Access access) {
          if (access != Access::Read) dropped_.erase(buffer_of(operand).id);
        });
      }
    }
  }

  std::vector<uint32_t> nodes_to_repeat() const {
    std::set<uint32_t> needed;
    std::vector<uint32_t> repeated;
    for (size_t i = members_.size(); i-- > 0;) {
      const Node& node = program_.nodes[members_[i]];
      bool is_needed = false;
      for_each_access(node, [&](const Tensor& operand, Access access) {
        is_needed |= access != Access::Read && is_dropped(operand) &&
                     (needed.contains(buffer_of(operand).id) || !is_member(uses_.nodes(operand).back()));
      });
      if (!is_needed) continue;
      repeated.push_back(members_[i]);
      for_each_access(node, [&](const Tensor& operand, Access) { needed.insert(buffer_of(operand).id); });
    }
    std::ranges::reverse(repeated);
    return repeated;
  }

  Program& program_;
  const Uses& uses_;
  std::vector<uint32_t> members_;
  std::set<uint32_t> dropped_;  // the buffers that are not kept for the backward phase
  std::map<uint32_t, Ref<Storage>> twins_;
  uint32_t position_ = 0;
};

}  // namespace

void recompute(Program& program) {
  std::map<int32_t, std::vector<uint32_t>> scopes;
  for (uint32_t position = 0; position < program.nodes.size(); ++position) {
    const Tags& tags = program.nodes[position].tags;
    if (tags.recompute_scope != 0 && tags.phase == Phase::Forward) scopes[tags.recompute_scope].push_back(position);
  }
  if (scopes.empty()) return;
  const Uses uses(program);
  Insertions insertions(program.nodes.size());
  for (auto& [scope, members] : scopes) Scope(program, uses, std::move(members)).recompute(insertions);
  program.insert(std::move(insertions));
}

}  // namespace oneflow::graph::passes
