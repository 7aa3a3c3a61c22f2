#pragma once

#include <memory>
#include <string>
#include <vector>

#include "oneflow/base/function_ref.h"
#include "oneflow/graph/operands.h"
#include "oneflow/schema/op_def.h"

// A program is the list of instructions that eager mode would have run, over buffers that have no memory yet.
// Operands are ordinary tensors whose storage is a buffer, so views and in-place writes need no nodes of their own.
namespace oneflow::graph {

enum class Role : uint8_t {
  Temporary,  // lives within one run, unless an output lies in it
  Input,
  State,     // outlives the run: a parameter, for one
  Constant,  // state that nothing can change
  Register   // exists only piece by piece, inside one fused node
};

struct Buffer : Attachment {
  Buffer(uint32_t id, Role role, Ref<Storage> home) : id(id), role(role), home(std::move(home)) {}

  uint32_t id;
  Role role;
  Ref<Storage> home;  // the memory of state or of a constant
};

inline Buffer& buffer_of(const Storage& storage) { return static_cast<Buffer&>(*storage.tag()); }
inline Buffer& buffer_of(const Tensor& operand) { return buffer_of(operand.storage()); }

enum class Phase : uint8_t { Forward, Backward, Update };

// No pass merges nodes whose tags differ. A backward node has those of the forward op that it differentiates.
struct Tags {
  Phase phase = Phase::Forward;
  int32_t stage = 0;
  int32_t recompute_scope = 0;  // 0 for none
  int32_t micro_batch = 0;

  // How far the micro-batch has come through a pipeline: the highest stage so far, and on the way back, that much
  // less than kLastTurn. It never falls, so ops between the stages' blocks go with what they follow.
  static constexpr int64_t kLastTurn = int64_t{1} << 40;
  int64_t turn = 0;

  bool operator==(const Tags&) const = default;
};

// The user's file and line.
using Source = std::shared_ptr<const std::string>;

struct Node {
  const OpDef* op = nullptr;  // null once a pass has removed the node
  std::vector<Value> args;
  Tensors outputs;
  DType dtype = DType::Float32;
  Tags tags;
  Source source;
  std::vector<Node> parts;  // of a fused node, which does just what they would do in order

  Instruction instruction() const { return {.op = *op, .args = args, .outputs = outputs, .dtype = dtype}; }
  bool is(std::string_view name) const { return op != nullptr && op->name == name; }
};

// An input or an output.
struct Port {
  Tensor operand;
  Tensor outside;  // the metadata of what the caller passes or gets
};

// State whose value Python looked at while tracing. The program holds only as long as that stays the same.
struct Assumption {
  Tensor operand;
  std::vector<std::byte> bytes;
};

// New nodes, by the position of the node that they go before.
using Insertions = std::vector<std::vector<Node>>;

struct Program {
  std::vector<Ref<Storage>> buffers;  // by id
  std::vector<Node> nodes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Assumption> assumptions;

  Ref<Storage> add_buffer(size_t bytes, Device device, Role role = Role::Temporary, Ref<Storage> home = {});
  // A temporary that can take the place of the operand's buffer.
  Ref<Storage> add_buffer_like(const Tensor& operand);
  // An operand that fills a new temporary on the model's device, with the model's shape and these dense strides.
  Tensor add_value(const Tensor& model, Ints strides, DType dtype);
  void insert(size_t position, std::vector<Node> more);
  void insert(Insertions insertions);
  void erase_removed_nodes();
};

// An op that only passes make, and that therefore has no entry in ops.yaml.
constexpr OpDef kernel_op(std::string_view name, std::span<const Param> params = {},
                          void (*kernel)(const Instruction&) = nullptr) noexcept {
  OpDef op{};
  op.name = name;
  op.params = params;
  op.body = Body::Kernel;
  op.kernel = kernel;
  return op;
}

// The op of every fused node.
extern const OpDef kFused;

Node fuse(std::vector<Node> parts);

// The node itself, unless it is fused.
std::span<const Node> parts_of(const Node& node);

// The first of the node's parts that has an output in the operand's buffer, or null.
const Node* writer_of(const Node& node, const Tensor& operand);

// Runs a node that is not fused, and whose operands have memory. An error names its source line.
void run_kernel(const Node& node);
void blame(Error& error, const Node& node);

// Every copy, cast and fill has this one form. The source broadcasts to the target.
Node copy_node(const Tensor& target, const Tensor& source, Tags tags, Source where);
bool is_copy(const Node& node);

// Where the node's results go. That of a copy between devices is its target's.
Device device_of(const Node& node);
inline bool is_on_gpu(const Node& node) { return node.op != nullptr && device_of(node).is_cuda(); }

// Whether the node copies from one device's memory to another's. A number from the host travels with a kernel instead.
bool crosses_devices(const Node& node);

bool is_random(const Node& node);
bool touches_only_generators(const Node& node);

// Whether the node matters beyond what it writes, so that it may not be dropped, merged or repeated.
bool has_effects(const Node& node);

enum class Access : uint8_t {
  Read,
  Update,  // writes, and what the buffer held may still matter
  Define   // writes all of the buffer
};

// Visits a node's arguments and then its outputs, or else those of each of its parts. Registers are left out.
void for_each_access(const Node& node, FunctionRef<void(const Tensor&, Access)> visit);
void for_each_operand(Node& node, FunctionRef<void(Tensor&, Access)> visit);

}  // namespace oneflow::graph
