#pragma once

#include "oneflow/device/turn.h"
#include "oneflow/graph/gpu/replay.h"
#include "oneflow/graph/memory_plan.h"

namespace oneflow::graph {

// The blocks that temporaries lie in, one for each device. Plans that share an arena take turns, and it grows to suit
// the largest.
struct Arena {
  host::Turn turn;
  std::vector<Ref<Storage>> blocks;

  const Ref<Storage>& at_least(MemoryPlan::Block wanted);
};

// A program that is ready to run.
class Plan {
 public:
  Plan(Program program, std::shared_ptr<Arena> arena);

  const Program& program() const { return program_; }
  const MemoryPlan& memory() const { return memory_; }

  // False once a value that tracing relied on has changed, or its owner has let go of some captured state.
  bool is_current() const;

  // The inputs must be like those that were traced. The outputs are new, and all that a run allocates.
  TensorList run(const TensorList& inputs);

  // How many CUDA Graphs a run now launches, and why a stretch of GPU nodes could not be captured, if one could not.
  int64_t cuda_graphs() const;
  std::string capture_failure() const;

 private:
  // Nodes that run back to back on the calling thread, once the transfers before `awaited` are done.
  struct Stretch {
    uint32_t begin;
    uint32_t end;
    uint32_t awaited;
    int64_t elements;
    std::optional<Device> replays_on;  // the GPU, if they can be one CUDA Graph
    std::unique_ptr<gpu::ReplayedNodes> replayed;
  };

  struct Captured {
    Storage* buffer;
    Tensor home;
    bool written;
    bool had_owner;
  };

  void find_stretches();
  TensorList local_parts(const TensorList& inputs) const;
  void check_aliasing(const TensorList& locals) const;
  void drop_cuda_graphs();
  void bind_arena();
  void bind_externals(const TensorList& locals);
  TensorList bind_outputs(const TensorList& inputs);
  void execute();
  void compute(Stretch& stretch);
  void await(const Transfer& transfer) const;
  void abandon(TensorList memory);

  Program program_;
  std::vector<Transfer> transfers_;
  MemoryPlan memory_;
  std::vector<NodeKernel> kernels_;  // by node
  std::vector<Stretch> stretches_;
  std::vector<Captured> state_;
  TensorList gpu_constants_;
  std::vector<bool> writes_input_;
  std::vector<size_t> first_in_buffer_;  // for each output, the first that shares its buffer
  std::shared_ptr<Arena> arena_;
  std::vector<const std::byte*> bound_to_;  // by block
  bool has_pinned_operands_ = false;
  bool is_abandoned_ = false;
};

}  // namespace oneflow::graph
