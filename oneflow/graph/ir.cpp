#include "oneflow/graph/ir.h"

#include <algorithm>
#include <array>

namespace oneflow::graph {
namespace {

const OpDef& copy_op() {
  static const OpDef& op = op_named("converted_copy");
  return op;
}

}  // namespace

constinit const OpDef kFused = kernel_op("fused");

Ref<Storage> Program::add_buffer(size_t bytes, Device device, Role role, Ref<Storage> home) {
  std::byte* data = home ? home->data() : nullptr;
  auto buffer = std::make_unique<Buffer>(static_cast<uint32_t>(buffers.size()), role, std::move(home));
  buffers.push_back(Ref<Storage>::make(bytes, std::move(buffer), device));
  buffers.back()->point_at(data);
  return buffers.back();
}

Ref<Storage> Program::add_buffer_like(const Tensor& operand) {
  return add_buffer(operand.storage().size(), operand.local_device());
}

Tensor Program::add_value(const Tensor& model, Ints strides, DType dtype) {
  return {add_buffer(model.numel() * size_of(dtype), model.local_device()),
          {.shape = model.shape(), .strides = strides},
          dtype};
}

void Program::insert(size_t position, std::vector<Node> more) {
  nodes.insert(nodes.begin() + position, std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

void Program::insert(Insertions insertions) {
  std::vector<Node> all;
  for (size_t position = 0; position < nodes.size(); ++position) {
    std::ranges::move(insertions[position], std::back_inserter(all));
    all.push_back(std::move(nodes[position]));
  }
  nodes = std::move(all);
}

void Program::erase_removed_nodes() {
  std::erase_if(nodes, [](const Node& node) { return node.op == nullptr; });
}

Node fuse(std::vector<Node> parts) {
  Node node;
  node.op = &kFused;
  node.tags = parts.back().tags;
  node.source = parts.back().source;
  for (Node& part : parts) {
    if (part.op == &kFused) {
      std::ranges::move(part.parts, std::back_inserter(node.parts));
    } else {
      node.parts.push_back(std::move(part));
    }
  }
  return node;
}

std::span<const Node> parts_of(const Node& node) { return node.op == &kFused ? node.parts : std::span(&node, 1); }

const Node* writer_of(const Node& node, const Tensor& operand) {
  for (const Node& part : parts_of(node)) {
    if (std::ranges::any_of(part.outputs, [&](const Tensor& out) { return &out.storage() == &operand.storage(); })) {
      return &part;
    }
  }
  return nullptr;
}

void run_kernel(const Node& node) {
  try {
    if (!crosses_devices(node)) return node.op->kernel(node.instruction());
    static const OpDef& assign = op_named("assign_");  // which a GPU runs if either side is its own
    const std::array<Value, 2> args = {node.outputs[0], node.args[0]};
    assign.kernel({.op = assign, .args = args, .outputs = {}, .dtype = node.dtype});
  } catch (Error& error) {
    blame(error, node);
    throw;
  }
}

void blame(Error& error, const Node& node) {
  error.blame(concat(node.source ? *node.source + ": " : "", parts_of(node).back().op->name));
}

Node copy_node(const Tensor& target, const Tensor& source, Tags tags, Source where) {
  return {.op = &copy_op(),
          .args = {source, target.dtype(), MemoryFormat::Preserve},
          .outputs = {target},
          .dtype = target.dtype(),
          .tags = tags,
          .source = std::move(where),
          .parts = {}};
}

bool is_copy(const Node& node) { return node.op == &copy_op(); }

Device device_of(const Node& node) {
  const Node& last = parts_of(node).back();
  if (!last.outputs.empty()) return last.outputs[0].local_device();
  for (const Value& arg : last.args) {
    for (const Tensor& operand : arg.tensors()) {
      if (operand.local_device().is_cuda()) return operand.local_device();
    }
  }
  return {};
}

bool crosses_devices(const Node& node) {
  if (!is_copy(node)) return false;
  const Tensor& source = node.args[0].tensor();
  return source.local_device() != device_of(node) && (source.local_device().is_cuda() || source.numel() != 1);
}

bool touches_only_generators(const Node& node) {
  return is_random(node) && node.outputs.empty() &&
         std::ranges::all_of(node.args, [](const Value& arg) { return arg.tensors().empty(); });
}

bool is_random(const Node& node) {
  return std::ranges::any_of(node.op->params, [](const Param& param) { return param.type == ParamType::Generator; });
}

// A draw advances its generator, and a check is there to raise.
bool has_effects(const Node& node) {
  const bool writes =
      !node.outputs.empty() || !node.parts.empty() || std::ranges::any_of(node.op->params, &Param::written);
  return node.op->communicates || is_random(node) || !writes || node.op->name.starts_with("check_");
}

void for_each_operand(Node& node, FunctionRef<void(Tensor&, Access)> visit) {
  for (Node& part : node.parts) for_each_operand(part, visit);
  for (size_t i = 0; i < node.args.size(); ++i) {
    for (Tensor& operand : node.args[i].tensors()) {
      if (buffer_of(operand).role == Role::Register) continue;
      visit(operand, node.op->params[i].written ? Access::Update : Access::Read);
    }
  }
  for (Tensor& output : node.outputs) {
    if (buffer_of(output).role == Role::Register) continue;
    visit(output, covers_storage(output) ? Access::Define : Access::Update);
  }
}

void for_each_access(const Node& node, FunctionRef<void(const Tensor&, Access)> visit) {
  for_each_operand(const_cast<Node&>(node), [&](Tensor& operand, Access access) { visit(operand, access); });
}

}  // namespace oneflow::graph
