#include <algorithm>
#include <map>

#include "oneflow/graph/gpu/kernels.h"
#include "oneflow/graph/gpu/replay.h"
#include "oneflow/graph/passes/passes.h"
#include "oneflow/graph/renaming.h"
#include "oneflow/graph/uses.h"

namespace oneflow::graph::passes {
namespace {

// A GPU copies about this much in the time that the host takes to launch a kernel.
constexpr size_t kBytesInALaunch = size_t{2} << 20;

// One node for each GPU.
class Copies {
 public:
  void add(const Ref<Storage>& target, const Ref<Storage>& source) {
    auto& [targets, sources] = by_device_[target->device().index];
    targets.push_back(bytes_of(target));
    sources.push_back(bytes_of(source));
  }

  std::vector<Node> nodes(const Tags& tags) const {
    std::vector<Node> nodes;
    for (const auto& [device, lists] : by_device_) {
      Node& node = nodes.emplace_back();
      node.op = &gpu::kCopyAll;
      node.args = {lists.second};
      node.outputs = lists.first;
      node.tags = tags;
    }
    return nodes;
  }

 private:
  std::map<int, std::pair<Tensors, TensorList>> by_device_;
};

// The buffers of inputs and outputs that kernels on a GPU touch.
std::vector<Ref<Storage>> find_moving(const Program& program, const Uses& uses) {
  std::vector<Ref<Storage>> moving;
  std::vector<bool> is_listed(program.buffers.size());
  const auto launches = [&](uint32_t node) { return gpu::only_launches(program.nodes[node]); };
  for (const std::vector<Port>* ports : {&program.inputs, &program.outputs}) {
    for (const Port& port : *ports) {
      const uint32_t id = buffer_of(port.operand).id;
      if (is_listed[id] || !port.operand.local_device().is_cuda() ||
          std::ranges::none_of(uses.nodes(port.operand), launches)) {
        continue;
      }
      is_listed[id] = true;
      moving.push_back(program.buffers[id]);
    }
  }
  return moving;
}

}  // namespace

void fix_addresses(Program& program) {
  const Uses uses(program);
  const std::vector<Ref<Storage>> moving = find_moving(program, uses);
  size_t bytes = 0;
  for (const Ref<Storage>& buffer : moving) bytes += buffer->size();
  const auto launches = static_cast<size_t>(std::ranges::count_if(program.nodes, gpu::only_launches));
  // The copies in, the graph and the copies out are three launches themselves.
  if (moving.empty() || launches <= 3 + bytes / kBytesInALaunch) return;

  Renaming renaming;
  Copies before;
  Copies after;
  for (const Ref<Storage>& buffer : moving) {
    const Ref<Storage> fixed = program.add_buffer(buffer->size(), buffer->device());
    renaming.add(*buffer, fixed);
    if (buffer_of(*buffer).role == Role::Input) before.add(fixed, buffer);
    if (!uses.writers(bytes_of(buffer)).empty()) after.add(buffer, fixed);
  }
  for (Node& node : program.nodes) renaming.apply(node);
  program.insert(0, before.nodes(program.nodes.front().tags));
  program.insert(program.nodes.size(), after.nodes(program.nodes.back().tags));
}

}  // namespace oneflow::graph::passes
