#include <algorithm>
#include <numeric>

#include "oneflow/graph/passes/passes.h"
#include "oneflow/graph/uses.h"

namespace oneflow::graph::passes {
namespace {

// Enough to keep the threads busy, and little enough that the gradients are still in cache.
constexpr int64_t kGroupElements = int64_t{1} << 17;

// An optimizer's op has lists with one tensor for each parameter, and treats the parameters alike and apart.
bool is_update(const Node& node) {
  if (!node.op->name.ends_with("_update") || node.op->params[0].type != ParamType::TensorList) return false;
  return std::ranges::all_of(node.op->params, [&](const Param& param) {
    if (param.type != ParamType::TensorList) return !param.written;
    const size_t count = node.args[&param - node.op->params.data()].tensors().size();
    return count == 0 || count == node.args[0].tensors().size();
  });
}

Node update_of(const Node& all, std::span<const size_t> parameters) {
  Node some = {
      .op = all.op, .args = {}, .outputs = {}, .dtype = all.dtype, .tags = all.tags, .source = all.source, .parts = {}};
  for (const Value& arg : all.args) {
    if (arg.get_if<TensorList>() == nullptr || arg.tensors().empty()) {
      some.args.push_back(arg);
      continue;
    }
    TensorList items;
    for (const size_t parameter : parameters) items.push_back(arg.tensors()[parameter]);
    some.args.emplace_back(std::move(items));
  }
  return some;
}

// The earliest position that a node could be put before.
size_t earliest_place(const Node& node, size_t position, const Uses& uses) {
  size_t place = 0;
  for_each_access(node, [&](const Tensor& operand, Access access) {
    const Uses::Positions& conflicts = access == Access::Read ? uses.writers(operand) : uses.nodes(operand);
    const auto* next = std::ranges::lower_bound(conflicts, position);
    if (next != conflicts.begin()) place = std::max<size_t>(place, *(next - 1) + 1);
  });
  return place;
}

void regroup(Node& update, size_t position, const Uses& uses, Insertions& insertions) {
  const std::span<const Tensor> parameters = update.args[0].tensors();
  std::vector<size_t> order(parameters.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<size_t> places;
  places.reserve(order.size());
  for (const size_t& parameter : order) {
    places.push_back(earliest_place(update_of(update, {&parameter, 1}), position, uses));
  }
  std::ranges::stable_sort(order, {}, [&](size_t parameter) { return places[parameter]; });

  size_t first = 0;
  int64_t elements = 0;
  for (size_t end = 1; end < order.size(); ++end) {
    elements += parameters[order[end - 1]].numel();
    const size_t place = places[order[end - 1]];
    if (elements < kGroupElements || places[order[end]] == place) continue;
    insertions[place].push_back(update_of(update, std::span(order).subspan(first, end - first)));
    first = end;
    elements = 0;
  }
  if (first > 0) update = update_of(update, std::span(order).subspan(first));
}

}  // namespace

void regroup_updates(Program& program) {
  // An early update would wait for the transfer of its gradients, which is meant to overlap with the backward phase.
  if (std::ranges::any_of(program.nodes, [](const Node& node) { return node.op->communicates; })) return;
  const Uses uses(program);
  Insertions insertions(program.nodes.size());
  for (size_t position = 0; position < program.nodes.size(); ++position) {
    Node& node = program.nodes[position];
    if (is_update(node) && !is_on_gpu(node)) regroup(node, position, uses, insertions);
  }
  program.insert(std::move(insertions));
}

}  // namespace oneflow::graph::passes
