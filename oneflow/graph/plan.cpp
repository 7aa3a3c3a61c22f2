#include "oneflow/graph/plan.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "oneflow/base/immortal.h"
#include "oneflow/device/cuda_runtime.h"
#include "oneflow/graph/boundary.h"
#include "oneflow/graph/uses.h"
#include "oneflow/vm/recorder.h"
#include "oneflow/vm/stream_order.h"
#include "oneflow/vm/vm.h"

namespace oneflow::graph {
namespace {

void prepare(const Tensor& tensor, bool written) {
  vm::order_after_users(tensor, written);
  if (written) tensor.note_write();
}

}  // namespace

const Ref<Storage>& Arena::at_least(MemoryPlan::Block wanted) {
  const auto is_it = [&](const Ref<Storage>& block) { return block->device() == wanted.device; };
  const auto found = std::ranges::find_if(blocks, is_it);
  if (found != blocks.end() && std::cmp_greater_equal((*found)->size(), wanted.bytes)) return *found;
  std::erase_if(blocks, is_it);
  return blocks.emplace_back(Ref<Storage>::make(wanted.bytes, wanted.device));
}

Plan::Plan(Program program, std::shared_ptr<Arena> arena)
    : program_(std::move(program)),
      transfers_(find_transfers(program_)),
      memory_(plan_memory(program_, transfers_)),
      arena_(std::move(arena)),
      bound_to_(memory_.blocks.size()) {
  const Uses uses(program_);
  for (const Ref<Storage>& storage : program_.buffers) {
    Buffer& buffer = buffer_of(*storage);
    if (buffer.role == Role::Constant && storage->device().is_cuda()) gpu_constants_.push_back(bytes_of(buffer.home));
    if (buffer.role != Role::State) continue;
    const bool had_owner = !buffer.home->has_one_owner();
    const bool written = !uses.writers(bytes_of(storage)).empty();
    state_.push_back({.buffer = storage.get(),
                      .home = bytes_of(std::exchange(buffer.home, {})),
                      .written = written,
                      .had_owner = had_owner});
  }
  for (const Port& input : program_.inputs) writes_input_.push_back(!uses.writers(input.operand).empty());
  std::unordered_map<uint32_t, size_t> firsts;
  for (const Port& output : program_.outputs) {
    first_in_buffer_.push_back(firsts.try_emplace(buffer_of(output.operand).id, first_in_buffer_.size()).first->second);
  }
  for (const Node& node : program_.nodes) kernels_.emplace_back(node);
  find_stretches();
}

// A node that communicates is a stretch by itself.
void Plan::find_stretches() {
  const bool can_replay = gpu::has_fixed_addresses(program_);
  uint32_t awaited = 0;
  std::optional<Device> replays_on;
  for (uint32_t position = 0; position < program_.nodes.size(); ++position) {
    const Node& node = program_.nodes[position];
    while (awaited < transfers_.size() && transfers_[awaited].join <= position) ++awaited;
    if (!touches_only_generators(node)) {
      replays_on = can_replay && gpu::only_launches(node) ? std::optional(device_of(node)) : std::nullopt;
    }
    if (position == 0 || node.op->communicates || program_.nodes[position - 1].op->communicates ||
        stretches_.back().awaited != awaited || stretches_.back().replays_on != replays_on) {
      stretches_.push_back({.begin = position,
                            .end = position,
                            .awaited = awaited,
                            .elements = 0,
                            .replays_on = replays_on,
                            .replayed = {}});
    }
    Stretch& stretch = stretches_.back();
    ++stretch.end;
    for_each_access(node, [&](const Tensor& operand, Access) { stretch.elements += operand.numel(); });
    if (crosses_devices(node)) stretch.elements += host::kLongWork;  // it may have to wait for the GPU
  }
  for (Stretch& stretch : stretches_) {
    if (stretch.end - stretch.begin == 1) stretch.replays_on.reset();
  }
}

int64_t Plan::cuda_graphs() const {
  return std::ranges::count_if(
      stretches_, [](const Stretch& stretch) { return stretch.replayed && stretch.replayed->has_graph(); });
}

std::string Plan::capture_failure() const {
  for (const Stretch& stretch : stretches_) {
    if (stretch.replayed && !stretch.replayed->failure().empty()) return stretch.replayed->failure();
  }
  return {};
}

void Plan::drop_cuda_graphs() {
  for (const Stretch& stretch : stretches_) {
    if (stretch.replayed) stretch.replayed->drop_graph();
  }
}

bool Plan::is_current() const {
  if (is_abandoned_) return false;
  for (const Captured& state : state_) {
    if (state.had_owner && state.home.storage().has_one_owner()) return false;
    if (!program_.assumptions.empty()) prepare(state.home, false);
  }
  return std::ranges::all_of(program_.assumptions, [](const Assumption& assumption) {
    return assumption.bytes == read_bytes(assumption.operand);
  });
}

// Throws unless they are like those that were traced.
TensorList Plan::local_parts(const TensorList& inputs) const {
  require(inputs.size() == program_.inputs.size(), "the plan takes ", program_.inputs.size(), " inputs, got ",
          inputs.size());
  TensorList locals;
  locals.reserve(inputs.size());
  for (const Port& port : program_.inputs) {
    const Tensor& input = inputs[locals.size()];
    const bool is_copied = input.is_global() && (input.impl().mirror || !is_dense(input.shape(), input.strides()));
    require(!is_copied || !writes_input_[locals.size()], "the graph writes input ", locals.size(),
            ", a view of a global tensor that it can only take as a copy; pass the whole tensor");
    const Tensor& local = locals.emplace_back(local_part(input).alias());
    vm::require_memory(local);
    if (local.dtype() != port.operand.dtype() || local.local_device() != port.operand.local_device() ||
        !same_layout(local, port.operand)) {
      fail("input ", locals.size() - 1, " of the plan must be ", describe(port.outside), " with strides ",
           port.outside.strides(), ", got ", describe(input), " with strides ", input.strides());
    }
  }
  return locals;
}

// The passes took different buffers to be different memory.
void Plan::check_aliasing(const TensorList& locals) const {
  for (size_t i = 0; i < locals.size(); ++i) {
    for (const Captured& state : state_) {
      require(
          !((state.written || writes_input_[i]) && may_overlap(locals[i], state.home)), "input ", i,
          " shares memory with a tensor that the graph has captured, and the graph writes one of them; pass a clone");
    }
    if (!writes_input_[i]) continue;
    require(locals[i].storage().is_writable(), "the graph writes input ", i, ", which shares read-only memory");
    for (size_t j = 0; j < locals.size(); ++j) {
      require(i == j || !may_overlap(locals[i], locals[j]), "the graph writes input ", i,
              ", which shares memory with input ", j, "; pass a clone");
    }
  }
}

void Plan::bind_arena() {
  for (size_t i = 0; i < memory_.blocks.size(); ++i) {
    Storage& block = *arena_->at_least(memory_.blocks[i]);
    if (block.device().is_cuda()) vm::hand_to_current_stream(block, /*written=*/true);
    if (std::exchange(bound_to_[i], block.data()) == block.data()) continue;
    drop_cuda_graphs();
    for (size_t id = 0; id < program_.buffers.size(); ++id) {
      Storage& buffer = *program_.buffers[id];
      if (memory_.offsets[id] != MemoryPlan::kElsewhere && buffer.device() == block.device()) {
        buffer.point_at(block.data() + memory_.offsets[id]);
      }
    }
  }
}

void Plan::bind_externals(const TensorList& locals) {
  has_pinned_operands_ = false;
  for (size_t i = 0; i < locals.size(); ++i) {
    prepare(locals[i], writes_input_[i]);
    has_pinned_operands_ |= locals[i].storage().is_pinned();
    program_.inputs[i].operand.storage().point_at(locals[i].data());
  }
  for (const Captured& state : state_) {
    prepare(state.home, state.written);
    has_pinned_operands_ |= state.home.storage().is_pinned();
    if (state.buffer->data() != state.home.storage().data()) drop_cuda_graphs();
    state.buffer->point_at(state.home.storage().data());
  }
  for (const Tensor& constant : gpu_constants_) prepare(constant, false);
}

TensorList Plan::bind_outputs(const TensorList& inputs) {
  TensorList outputs;
  outputs.reserve(program_.outputs.size());
  for (const auto& [operand, outside] : program_.outputs) {
    if (buffer_of(operand).role == Role::Input) {
      const auto is_same = [&](const Port& input) { return &input.operand.storage() == &operand.storage(); };
      outputs.push_back(inputs[std::ranges::find_if(program_.inputs, is_same) - program_.inputs.begin()].alias());
      continue;
    }
    const size_t first = first_in_buffer_[outputs.size()];
    Ref<Storage> memory = first < outputs.size() ? local_part(outputs[first]).impl().storage
                                                 : Ref<Storage>::make(operand.storage().size(), operand.local_device());
    operand.storage().point_at(memory->data());
    outputs.push_back(with_local_part(outside, rebased(operand, std::move(memory))));
  }
  return outputs;
}

TensorList Plan::run(const TensorList& inputs) {
  require(vm::recorder == nullptr, "a compiled plan cannot run while a graph is traced");
  TensorList locals = local_parts(inputs);
  check_aliasing(locals);

  const std::scoped_lock turn(arena_->turn);
  require(!is_abandoned_, "the plan cannot run again, since it failed while it was communicating");
  bind_arena();
  bind_externals(locals);
  TensorList outputs = bind_outputs(inputs);
  try {
    execute();
  } catch (...) {
    locals.insert(locals.end(), outputs.begin(), outputs.end());
    if (!transfers_.empty()) abandon(std::move(locals));
    throw;
  }
  return outputs;
}

void Plan::execute() {
  size_t done = 0;
  for (Stretch& stretch : stretches_) {
    while (done < stretch.awaited) await(transfers_[done++]);
    if (const Node& node = program_.nodes[stretch.begin]; node.op->communicates) {
      vm::run(node.instruction());
    } else if (stretch.elements < host::kLongWork) {
      compute(stretch);
    } else {
      host::unlocked([&] { compute(stretch); });
    }
  }
  while (done < transfers_.size()) await(transfers_[done++]);
}

void Plan::compute(Stretch& stretch) {
  if (stretch.replays_on) {
    const std::span nodes(&program_.nodes[stretch.begin], stretch.end - stretch.begin);
    if (!stretch.replayed) stretch.replayed = std::make_unique<gpu::ReplayedNodes>(nodes, *stretch.replays_on);
    return stretch.replayed->run();
  }
  for (uint32_t position = stretch.begin; position < stretch.end; ++position) {
    kernels_[position].run();
    // Such a copy returns at once, and no storage knows that the host has to keep away.
    if (const Node& node = program_.nodes[position]; has_pinned_operands_ && crosses_devices(node)) {
      const int gpu = (is_on_gpu(node) ? device_of(node) : node.args[0].tensor().local_device()).index;
      cuda::runtime().synchronize(gpu, cuda::runtime().current_stream(gpu));
    }
  }
}

void Plan::await(const Transfer& transfer) const {
  for_each_access(program_.nodes[transfer.node],
                  [](const Tensor& operand, Access) { vm::order_after_users(operand, /*written=*/true); });
}

// Transfers may be stuck in flight, and waiting for them could hang. So the memory is left to them for good.
void Plan::abandon(TensorList memory) {
  static auto& abandoned = immortal<std::vector<TensorList>>();
  for (const Ref<Storage>& block : std::exchange(arena_->blocks, {})) memory.push_back(bytes_of(block));
  for (const Captured& state : state_) memory.push_back(state.home);
  for (const Ref<Storage>& storage : program_.buffers) memory.push_back(bytes_of(storage));
  abandoned.push_back(std::move(memory));
  is_abandoned_ = true;
}

}  // namespace oneflow::graph
