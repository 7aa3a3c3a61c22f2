#include "oneflow/graph/print.h"

#include <array>
#include <set>

#include "oneflow/graph/boundary.h"

namespace oneflow::graph {
namespace {

std::string_view name_of(Phase phase) {
  return std::array{"forward", "backward", "update"}[static_cast<size_t>(phase)];
}

std::string buffer_name(const Tensor& operand) {
  const Buffer& buffer = buffer_of(operand);
  return concat(std::array{"%", "%in", "%state", "%const", "%r"}[static_cast<size_t>(buffer.role)], buffer.id);
}

std::string operand_text(const Tensor& operand) {
  if (buffer_of(operand).role == Role::Constant && operand.ndim() == 0 && !operand.local_device().is_cuda()) {
    return visit_dtype(operand.dtype(),
                       [&]<class T> { return concat(convert<double>(*reinterpret_cast<T*>(operand.data()))); });
  }
  std::string text = concat(buffer_name(operand), ":", describe(operand));
  if (!operand.is_contiguous()) text += concat("*", operand.strides());
  if (operand.offset() != 0) text += concat("+", operand.offset());
  return text;
}

template <class Items, class Text>
std::string join(const Items& items, std::string_view separator, const Text& text_of) {
  std::string text;
  for (const auto& item : items) {
    if (const std::string part = text_of(item); !part.empty()) text += concat(text.empty() ? "" : separator, part);
  }
  return text;
}

// Empty for what is absent, or plain from the operands.
std::string argument_text(const Param& param, const Value& value) {
  std::string tensors = join(value.tensors(), ", ", operand_text);
  if (value.get_if<TensorList>() != nullptr) return concat("[", tensors, "]");
  if (const auto* flag = value.get_if<bool>()) return concat(param.name, "=", *flag ? "True" : "False");
  if (const auto* integer = value.get_if<int64_t>()) return concat(param.name, "=", *integer);
  if (const auto* real = value.get_if<double>()) return concat(param.name, "=", *real);
  if (const auto* list = value.get_if<Dims>()) return concat(param.name, "=", *list);
  if (const auto* word = value.get_if<std::string>()) return concat(param.name, "='", *word, "'");
  return tensors;
}

std::string node_text(const Node& node, const std::string& indent) {
  if (node.op == &kFused) {
    const auto part_text = [&](const Node& part) { return node_text(part, indent + "  "); };
    return concat(indent, "fused {\n", join(node.parts, "", part_text), indent, "}\n");
  }
  const std::string outputs = join(node.outputs, ", ", operand_text);
  const auto text_of = [&](const Value& arg) { return argument_text(node.op->params[&arg - node.args.data()], arg); };
  return concat(indent, outputs, outputs.empty() ? "" : " = ", name_of(node), "(", join(node.args, ", ", text_of), ")",
                node.source ? "  # " + *node.source : "", "\n");
}

std::string tags_text(const Tags& tags) {
  std::string text(name_of(tags.phase));
  if (tags.micro_batch != 0) text += concat(", micro-batch ", tags.micro_batch);
  if (tags.stage != 0) text += concat(", stage ", tags.stage);
  if (tags.recompute_scope != 0) text += concat(", recompute scope ", tags.recompute_scope);
  return text;
}

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\' || letter == '\n') result += '\\';
    result += letter == '\n' ? 'n' : letter;
  }
  return result + '"';
}

}  // namespace

std::string name_of(const Node& node) {
  return join(parts_of(node), "+",
              [](const Node& part) { return std::string(is_copy(part) ? "copy" : part.op->name); });
}

std::string to_text(const Program& program) {
  std::string text;
  for (const Port& input : program.inputs) {
    text += concat("input ", buffer_name(input.operand), ": ", describe(input.outside), "\n");
  }
  const Tags* tags = nullptr;
  for (const Node& node : program.nodes) {
    if (tags == nullptr || *tags != node.tags) text += tags_text(node.tags) + ":\n";
    tags = &node.tags;
    text += node_text(node, "  ");
  }
  for (const Port& output : program.outputs) {
    text += concat("output ", buffer_name(output.operand), ": ", describe(output.outside), "\n");
  }
  return text;
}

std::string to_graphviz(const Program& program) {
  std::string text = "digraph {\n  node [shape=box, style=filled, fillcolor=white];\n";
  std::vector<std::string> last_writer(program.buffers.size());
  const auto connect = [&](const Tensor& operand, const std::string& reader) {
    const Buffer& buffer = buffer_of(operand);
    std::string& writer = last_writer[buffer.id];
    if (writer.empty()) {
      if (buffer.role != Role::Input && buffer.role != Role::State) return;
      writer = quoted(buffer_name(operand));
      text += concat("  ", writer, " [shape=ellipse];\n");
    }
    if (writer != reader) text += concat("  ", writer, " -> ", reader, " [label=", quoted(describe(operand)), "];\n");
  };
  for (size_t position = 0; position < program.nodes.size(); ++position) {
    const Node& node = program.nodes[position];
    const std::string id = concat("node", position);
    const char* colour = std::array{"lightblue", "lightsalmon", "palegreen"}[static_cast<size_t>(node.tags.phase)];
    text += concat("  ", id, " [label=", quoted(name_of(node) + "\n" + tags_text(node.tags)), ", fillcolor=", colour,
                   ", tooltip=", quoted(node.source ? *node.source : ""), "];\n");
    std::set<uint32_t> connected;
    for_each_access(node, [&](const Tensor& operand, Access access) {
      if (access != Access::Define && connected.insert(buffer_of(operand).id).second) connect(operand, id);
      if (access != Access::Read) last_writer[buffer_of(operand).id] = id;
    });
  }
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    text += concat("  output", i, " [shape=ellipse];\n");
    connect(program.outputs[i].operand, concat("output", i));
  }
  return text + "}\n";
}

}  // namespace oneflow::graph
