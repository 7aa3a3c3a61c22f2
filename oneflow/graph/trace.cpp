#include "oneflow/graph/trace.h"

#include <algorithm>
#include <cstring>

#include "oneflow/autograd/engine.h"
#include "oneflow/graph/boundary.h"
#include "oneflow/graph/builder.h"
#include "oneflow/tensor/ambient.h"
#include "oneflow/vm/vm.h"

namespace oneflow::graph {
namespace {

// Every run compares this much at most, for each value that Python has looked at.
constexpr size_t kMostAssumedBytes = 4096;

Tensor at_start(const Tensor& tensor, Ref<Storage> storage) {
  Tensor result = rebased(tensor, std::move(storage));
  result.impl().geometry.offset = 0;
  return result;
}

Tensor snapshot_of(const Tensor& tensor) {
  Tensor copy = at_start(tensor, Ref<Storage>::make(bytes_spanned(tensor)));
  std::memcpy(copy.data(), tensor.data(), copy.storage().size());
  return copy;
}

}  // namespace

struct Trace::LazyTag : Attachment {
  LazyTag(std::shared_ptr<Survivors> survivors, uint32_t id) : survivors(std::move(survivors)), id(id) {}
  ~LazyTag() override { (*survivors)[id] = nullptr; }

  std::shared_ptr<Survivors> survivors;
  uint32_t id;
  Ref<Storage> home;  // once it has escaped
};

Trace::Trace(Host host) : host_(std::move(host)), first_serial_(autograd::Node::count_made()) {}

Trace::~Trace() {
  if (vm::recorder != this) return;
  vm::recorder = nullptr;
  autograd::observer = nullptr;
}

Trace* Trace::activate(Trace* trace) {
  require(trace == nullptr || !trace->finished_, "the trace has already finished");
  autograd::observer = trace;
  return dynamic_cast<Trace*>(std::exchange(vm::recorder, trace));
}

Ref<Storage> Trace::lazy_storage(size_t bytes, Device device, Role role) {
  require(!finished_, "the trace has already finished");
  const uint32_t id = buffer_of(*program_.add_buffer(bytes, device, role)).id;
  survivors_->resize(id + 1);
  Ref<Storage> storage = Ref<Storage>::make(bytes, std::make_unique<LazyTag>(survivors_, id), device);
  (*survivors_)[id] = storage.get();
  return storage;
}

Ref<Storage> Trace::allocate(size_t bytes, Device device) { return lazy_storage(bytes, device, Role::Temporary); }

Tensor Trace::operand_for(const Tensor& tensor) {
  const Storage& storage = tensor.storage();
  if (const auto* tag = dynamic_cast<const LazyTag*>(storage.tag()); tag != nullptr && tag->survivors == survivors_) {
    return rebased(tensor, program_.buffers[tag->id]);
  }
  if (!is_dry_run) vm::require_memory(tensor);
  const auto [entry, added] = captured_.try_emplace(&storage, program_.buffers.size());
  if (added) program_.add_buffer(storage.size(), storage.device(), Role::State, tensor.impl().storage);
  return rebased(tensor, program_.buffers[entry->second]);
}

Tensor Trace::add_input(const Tensor& example) {
  const Tensor local = [&] {
    const vm::Recording now(vm::is_lazy(example) ? vm::recorder : nullptr);
    return local_part(example);
  }();
  const Tensor lazy = at_start(local, lazy_storage(bytes_spanned(local), local.local_device(), Role::Input));
  program_.inputs.push_back({.operand = operand_for(lazy), .outside = example.metadata()});
  Tensor input = with_local_part(example, lazy);
  input.impl().requires_grad = example.requires_grad();
  return input;
}

// What lies in an input or in state would change under the caller, so it is returned as a copy.
void Trace::add_output(const Tensor& tensor) {
  require(!finished_, "the trace has already finished");
  Tensor operand = operand_for(local_part(tensor));
  if (buffer_of(operand).role != Role::Temporary) {
    const Tensor copy = program_.add_value(operand, strides_for(operand, MemoryFormat::Preserve), operand.dtype());
    append(copy_node(copy, operand, {}, {}));
    operand = copy;
  }
  program_.outputs.push_back({.operand = operand, .outside = tensor.metadata()});
}

std::optional<uint32_t> Trace::captured_as(const Tensor& tensor) const {
  const auto found = captured_.find(&(tensor.is_global() ? tensor.shard() : tensor).storage());
  return found == captured_.end() ? std::nullopt : std::optional(found->second);
}

bool Trace::writes(const Tensor& tensor) const {
  const std::optional<uint32_t> id = captured_as(tensor);
  return id && *id < written_.size() && written_[*id];
}

Source Trace::current_source() const { return inherited_source_ ? inherited_source_ : host_.current_line(); }

void Trace::note_origin(const Source& source) {
  const uint64_t end = autograd::Node::count_made();
  if (!origins_.empty() && origins_.back().end == end) return;
  // What follows a backward pass belongs to it, as clipping does, until history is made again.
  if (passes_.empty() && tags_.phase == Phase::Backward) tags_.phase = Phase::Forward;
  origins_.push_back({.end = end, .tags = tags_, .source = source});
}

void Trace::set_tags(const Tags& tags) {
  note_origin(current_source());
  const int64_t turn = tags.micro_batch == tags_.micro_batch ? tags_.turn : 0;
  tags_ = tags;
  tags_.turn = std::max<int64_t>(turn, tags.stage);
}

void Trace::end_forward() {
  for (Node& node : program_.nodes) node.tags.phase = Phase::Forward;
  forward_nodes_ = program_.nodes.size();
  forward_buffers_ = program_.buffers.size();
  Tags tags = tags_;
  tags.phase = Phase::Backward;
  set_tags(tags);
}

void Trace::append(Node node) {
  node.source = current_source();
  note_origin(node.source);
  node.tags = tags_;
  written_.resize(program_.buffers.size());
  for_each_access(node, [&](const Tensor& operand, Access access) {
    if (access != Access::Read) written_[buffer_of(operand).id] = true;
  });
  program_.nodes.push_back(std::move(node));
}

void Trace::record(const Instruction& instruction) {
  const auto note_write = [&](const Tensor& tensor) {
    writes_parameters_ |= tensor.requires_grad() && !vm::is_lazy(tensor);
  };
  for (size_t i = 0; i < instruction.args.size(); ++i) {
    if (instruction.op.params[i].written) std::ranges::for_each(instruction.args[i].tensors(), note_write);
  }
  std::ranges::for_each(instruction.outputs, note_write);

  // flow.tensor(array) promises the array's value as of now.
  const bool copies = instruction.op.name == "converted_copy" || instruction.op.name == "assign_";
  const Tensor source = copies ? instruction.args[instruction.outputs.empty() ? 1 : 0].tensor() : Tensor();
  const bool copies_array = source && !source.local_device().is_cuda() && source.storage().is_borrowed() &&
                            is_new(source.storage()) && !captures(source);
  std::optional<Node> node = node_for(instruction, [&](const Tensor& tensor) {
    return operand_for(copies_array && tensor.is(source) ? snapshot_of(tensor) : tensor);
  });
  if (node) append(std::move(*node));
}

void Trace::host_reads(const Tensor& tensor) {
  const Tensor operand = operand_for(local_part(tensor));
  const Buffer& buffer = buffer_of(operand);
  written_.resize(program_.buffers.size());
  const bool is_known = buffer.home && buffer.home->data() != nullptr && !written_[buffer.id];
  if (is_known && is_new(tensor.storage())) return;
  if (!is_known || bytes_spanned(operand) > kMostAssumedBytes) {
    fail(*current_source(), ": the value of a tensor of ", describe(tensor),
         " cannot be read while a graph is traced, ",
         "because later calls do not run Python again. Use ops such as where() in place of a branch, or return the "
         "tensor");
  }
  const vm::Recording now(nullptr);
  vm::order_after_users(local_part(tensor), /*written=*/false);
  program_.assumptions.push_back({.operand = operand, .bytes = read_bytes(operand)});
}

TensorList Trace::leaves_of(const TensorList& tensors) const {
  TensorList leaves;
  autograd::for_each_node(tensors, [&](const autograd::Node& node) {
    require(node.priority >= first_serial_, "a graph cannot differentiate through ", node.name(),
            ", which ran before it was traced; pass that result as an argument, or detach it");
    if (const Tensor leaf = node.leaf()) leaves.push_back(leaf);
  });
  return leaves;
}

TensorList Trace::seeds_for(const TensorList& outputs, const TensorList& seeds, const TensorList& inputs) {
  TensorList used = host_.backward(inputs.empty() ? leaves_of(outputs) : inputs, outputs, seeds);
  return passes_.empty() ? used : seeds;  // a nested pass starts from gradients that are scaled already
}

void Trace::enter_pass() {
  note_origin(current_source());
  passes_.push_back({.end = 0, .tags = tags_, .source = inherited_source_});
  tags_.phase = Phase::Backward;
}

void Trace::enter_node(const autograd::Node& node) {
  const auto origin = std::ranges::upper_bound(origins_, node.priority, {}, &Origin::end);
  if (origin == origins_.end()) return;
  tags_.stage = origin->tags.stage;
  tags_.turn = std::max(tags_.turn, Tags::kLastTurn - origin->tags.turn);
  tags_.recompute_scope = origin->tags.recompute_scope;
  inherited_source_ = origin->source;
}

void Trace::leave_pass() noexcept {
  const int64_t turn = passes_.size() == 1 ? Tags::kLastTurn : tags_.turn;
  tags_ = passes_.back().tags;
  tags_.turn = turn;
  tags_.phase = Phase::Backward;
  inherited_source_ = passes_.back().source;
  passes_.pop_back();
}

bool Trace::has_escapes() const {
  if (finished_) return false;
  for (size_t id = 0; id < survivors_->size(); ++id) {
    if ((*survivors_)[id] != nullptr && buffer_of(*program_.buffers[id]).role != Role::Input) return true;
  }
  return false;
}

bool Trace::has_orphans() const {
  return std::ranges::any_of(captured_,
                             [&](const auto& entry) { return !is_new(*entry.first) && entry.first->has_one_owner(); });
}

void Trace::keep_escapes(FunctionRef<bool(size_t)> has_value) {
  std::vector<Node> in_forward;
  for (size_t id = 0; id < survivors_->size(); ++id) {
    Storage* escaped = (*survivors_)[id];
    if (escaped == nullptr || !has_value(id)) continue;
    const Ref<Storage> home = static_cast<LazyTag*>(escaped->tag())->home =
        Ref<Storage>::make(escaped->size(), escaped->device());
    escaped->point_at(home->data());
    const Tensor kept = bytes_of(program_.add_buffer(home->size(), home->device(), Role::State, home));
    Node copy = copy_node(kept, bytes_of(program_.buffers[id]), {}, {});
    id < forward_buffers_ ? in_forward.push_back(std::move(copy)) : append(std::move(copy));
  }
  program_.insert(forward_nodes_, std::move(in_forward));
}

// What was made from Python's data during the trace, and is now out of everyone's reach, starts each run anew.
void Trace::find_constants() {
  std::vector<Node> resets;
  written_.resize(program_.buffers.size());
  for (size_t id = 0; id < written_.size(); ++id) {
    const Ref<Storage> storage = program_.buffers[id];
    Buffer& buffer = buffer_of(*storage);
    if (!buffer.home || !is_new(*buffer.home) || !buffer.home->has_one_owner() || buffer.home->is_borrowed()) continue;
    buffer.role = written_[id] ? Role::Temporary : Role::Constant;
    if (!written_[id]) continue;
    const Ref<Storage> start =
        program_.add_buffer(storage->size(), storage->device(), Role::Constant, std::move(buffer.home));
    resets.push_back(copy_node(bytes_of(storage), bytes_of(start), {}, current_source()));
  }
  program_.insert(0, std::move(resets));
}

Program Trace::finish() {
  require(!finished_ && vm::recorder != this, "a trace can finish only once, and not while it is active");
  for (const Assumption& assumption : program_.assumptions) {
    const uint32_t id = buffer_of(assumption.operand).id;
    require(id >= written_.size() || !written_[id], "the value of a tensor of ", describe(assumption.operand),
            " was read into Python while a graph was traced, and the graph then changes it");
  }
  keep_escapes([](size_t) { return true; });
  find_constants();
  finished_ = true;
  captured_.clear();
  return std::move(program_);
}

Program Trace::salvage() {
  require(!finished_ && vm::recorder != this, "a trace can finish only once, and not while it is active");
  std::vector<bool> is_filled(program_.buffers.size());
  std::vector<bool> is_spoilt(program_.buffers.size());
  for (Node& node : program_.nodes) {
    bool runs = !has_effects(node);
    for_each_access(node, [&](const Tensor& operand, Access access) {
      const Buffer& buffer = buffer_of(operand);
      runs &= !is_spoilt[buffer.id] && (buffer.role == Role::Temporary || (access == Access::Read && buffer.home));
    });
    for_each_access(node, [&](const Tensor& operand, Access access) {
      if (access != Access::Read) (runs ? is_filled : is_spoilt)[buffer_of(operand).id] = true;
    });
    if (!runs) node = {};
  }
  program_.erase_removed_nodes();
  program_.inputs.clear();
  program_.outputs.clear();
  forward_nodes_ = forward_buffers_ = 0;
  keep_escapes([&](size_t id) { return is_filled[id]; });
  finished_ = true;
  captured_.clear();
  return std::move(program_);
}

}  // namespace oneflow::graph
