#include <algorithm>

#include "oneflow/graph/cpu/fused_kernel.h"
#include "oneflow/graph/gpu/kernels.h"
#include "oneflow/graph/passes/passes.h"
#include "oneflow/graph/passes/registers.h"
#include "oneflow/graph/pointwise.h"
#include "oneflow/graph/uses.h"

namespace oneflow::graph::passes {
namespace {

// A group runs where its last member stood. So it is open to new members only until a node outside it needs what it
// has written, or overwrites what it reads.
class Grouping {
 public:
  explicit Grouping(Program& program)
      : nodes_(program.nodes),
        members_(nodes_.size()),
        is_open_(nodes_.size()),
        writer_(program.buffers.size(), kNone),
        readers_(program.buffers.size()) {}

  void add(uint32_t position) {
    const Node& node = nodes_[position];
    const bool is_fusable = is_on_gpu(node) ? gpu::can_chain(node) : cpu::can_chain(node);
    std::vector<uint32_t>& members = members_[position];
    for (const uint32_t group : open_groups_before(node)) {
      is_open_[group] = false;
      if (is_fusable && can_join(members_[group], members, node)) {
        std::ranges::copy(std::exchange(members_[group], {}), std::back_inserter(members));
      }
    }
    std::ranges::sort(members);
    members.push_back(position);
    is_open_[position] = is_fusable;
    if (!is_fusable) return;
    for (const uint32_t member : members) {
      for_each_access(nodes_[member], [&](const Tensor& operand, Access access) {
        const uint32_t id = buffer_of(operand).id;
        access == Access::Read ? readers_[id].push_back(position) : void(writer_[id] = position);
      });
    }
  }

  void fuse_groups() {
    for (const std::vector<uint32_t>& members : members_) {
      if (members.size() < 2) continue;
      std::vector<Node> parts;
      parts.reserve(members.size());
      for (const uint32_t member : members) parts.push_back(std::exchange(nodes_[member], {}));
      nodes_[members.back()] = fuse(std::move(parts));
    }
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  // Those that have to run before the node.
  std::vector<uint32_t> open_groups_before(const Node& node) {
    std::vector<uint32_t> groups;
    for_each_access(node, [&](const Tensor& operand, Access access) {
      const uint32_t id = buffer_of(operand).id;
      groups.push_back(writer_[id]);
      if (access != Access::Read) std::ranges::copy(std::exchange(readers_[id], {}), std::back_inserter(groups));
    });
    std::erase_if(groups, [&](uint32_t group) { return group == kNone || !is_open_[group]; });
    std::ranges::sort(groups);
    groups.erase(std::ranges::unique(groups).begin(), groups.end());
    return groups;
  }

  // Open groups do not depend on each other, so only the node has to be checked.
  bool can_join(std::span<const uint32_t> group, std::span<const uint32_t> joined, const Node& node) const {
    const auto suits = [&](uint32_t member) {
      return nodes_[member].tags == node.tags && can_share_loop(nodes_[member], node);
    };
    if (group.size() + joined.size() >= cpu::kMostChained || !std::ranges::all_of(group, suits)) return false;
    if (!is_on_gpu(node)) return true;
    std::vector<const Node*> parts;
    for (const std::span<const uint32_t> members : {group, joined}) {
      for (const uint32_t member : members) parts.push_back(&nodes_[member]);
    }
    parts.push_back(&node);
    return gpu::fits_one_kernel(parts);
  }

  std::vector<Node>& nodes_;
  std::vector<std::vector<uint32_t>> members_;  // a group is named by the position of its last member
  std::vector<bool> is_open_;
  std::vector<uint32_t> writer_;  // by buffer
  std::vector<std::vector<uint32_t>> readers_;
};

bool can_share_launch(const Node& first, const Node& second) {
  std::vector<const Node*> parts;
  bool can = first.tags == second.tags;
  for (const Node& part : parts_of(first)) {
    parts.push_back(&part);
    for (const Node& later : parts_of(second)) can &= can_share_loop(part, later);
  }
  for (const Node& part : parts_of(second)) parts.push_back(&part);
  return can && gpu::fits_one_kernel(parts);
}

// A GPU's node with one element, such as a batch norm's count, costs a whole launch. So it waits for the next like it.
void gather_single_elements(Program& program) {
  if (std::ranges::none_of(program.nodes, is_on_gpu)) return;
  const Uses uses(program);
  const auto is_single = [](const Node& part) { return gpu::can_chain(part) && part.outputs[0].numel() == 1; };
  std::optional<size_t> previous;
  for (size_t position = 0; position < program.nodes.size(); ++position) {
    Node& node = program.nodes[position];
    if (!is_on_gpu(node) || !std::ranges::all_of(parts_of(node), is_single)) continue;
    if (previous) {
      Node& earlier = program.nodes[*previous];
      if (can_share_launch(earlier, node) && uses.can_sink(earlier, *previous, position)) {
        node = fuse({std::exchange(earlier, {}), std::move(node)});
      }
    }
    previous = position;
  }
}

}  // namespace

void fuse_pointwise(Program& program) {
  Grouping grouping(program);
  for (uint32_t position = 0; position < program.nodes.size(); ++position) grouping.add(position);
  grouping.fuse_groups();
  gather_single_elements(program);
  find_registers(program);
}

}  // namespace oneflow::graph::passes
