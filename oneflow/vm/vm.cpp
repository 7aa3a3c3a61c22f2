#include "oneflow/vm/vm.h"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "oneflow/comm/world.h"
#include "oneflow/device/cuda_plugin.h"
#include "oneflow/device/cuda_runtime.h"
#include "oneflow/vm/profiler.h"
#include "oneflow/vm/recorder.h"
#include "oneflow/vm/stream_order.h"

namespace oneflow::vm {
namespace {

thread_local Event last_communication;

struct PendingWork : Attachment {
  Event last_write;
  std::vector<Event> reads;  // since that write
  pid_t process = getpid();  // a forked child has the events, but not the threads that would fire them
  bool gpu_reads = false;    // these two are for pinned memory
  bool gpu_writes = false;
};

PendingWork* pending_on(const Tensor& tensor) { return static_cast<PendingWork*>(tensor.storage().pending().get()); }

void rethrow_for_reader(const Event& write) {
  try {
    write.get();
  } catch (const Error& error) {
    fail("this tensor has no value, because an earlier ", error.what());
  }
}

// What must finish before an instruction starts.
class Prerequisites {
 public:
  void add(const Tensor& tensor, bool written) {
    const PendingWork* pending = pending_on(tensor);
    if (pending == nullptr) return;
    if (pending->last_write.valid()) writes_.push_back(pending->last_write);
    if (written) reads_.insert(reads_.end(), pending->reads.begin(), pending->reads.end());
  }

  // A failed reader has spoilt nothing here, so only a writer's error is passed on.
  void await() const {
    for (const Event& read : reads_) read.wait();
    std::ranges::for_each(writes_, rethrow_for_reader);
  }

 private:
  std::vector<Event> writes_;
  std::vector<Event> reads_;
};

// Calls visit(tensor, written) for all that the instruction touches.
template <class Visit>
void for_each_tensor(const Instruction& instruction, const Visit& visit) {
  for (size_t i = 0; i < instruction.args.size(); ++i) {
    for (const Tensor& tensor : instruction.args[i].tensors()) visit(tensor, instruction.op.params[i].written);
  }
  for (const Tensor& tensor : instruction.outputs) visit(tensor, true);
}

void run_kernel(const Instruction& instruction) {
  const profiler::Span span(instruction);
  instruction.op.kernel(instruction);
}

// An instruction with tensors of its own, which stay as they are whatever other threads do to the originals.
class Snapshot {
 public:
  explicit Snapshot(const Instruction& instruction)
      : op_(&instruction.op), args_(instruction.args), dtype_(instruction.dtype) {
    for (Value& arg : args_) {
      for (Tensor& tensor : arg.tensors()) tensor = tensor.alias();
    }
    for (const Tensor& tensor : instruction.outputs) outputs_.push_back(tensor.alias());
  }

  void run() const { run_kernel({.op = *op_, .args = args_, .outputs = outputs_, .dtype = dtype_}); }

 private:
  const OpDef* op_;
  Arguments args_;
  Tensors outputs_;
  DType dtype_;
};

PendingWork& ensure_pending(const Tensor& tensor) {
  if (pending_on(tensor) == nullptr) tensor.storage().pending() = std::make_unique<PendingWork>();
  return *pending_on(tensor);
}

void require_host_memory(const Tensor& tensor) {
  require(!tensor.is_global(), "a global tensor has no memory of its own; use to_local() for this rank's part");
  require(!tensor.local_device().is_cuda(), "the host cannot reach the memory of a tensor on ", tensor.local_device(),
          "; copy it with cpu()");
  check_host_access(tensor);
}

void await_gpu_copies(const Tensor& tensor, bool written) {
  const PendingWork* pending = pending_on(tensor);
  if (pending == nullptr || !(pending->gpu_writes || (written && pending->gpu_reads))) return;
  const Tensor kept = tensor.alias();
  host::unlocked([&] { cuda::runtime().await_copies(kept.storage().data()); });
  if (PendingWork* left = pending_on(kept)) left->gpu_reads = left->gpu_writes = false;
}

void await(const Tensor& tensor, bool written) {
  await_gpu_copies(tensor, written);
  // Other threads may submit more while this one waits, so look again after each wait.
  while (PendingWork* pending = pending_on(tensor)) {
    std::erase_if(pending->reads, host::is_done);
    if (pending->last_write.valid() && host::is_done(pending->last_write)) {
      rethrow_for_reader(pending->last_write);
      pending->last_write = {};
    }
    if (!pending->last_write.valid()) {
      if (pending->reads.empty() && !pending->gpu_reads) return tensor.storage().pending().reset();
      if (!written || pending->reads.empty()) return;
    }
    require(pending->process == getpid(), "a collective was still using this tensor when the process was forked");
    host::wait(pending->last_write.valid() ? pending->last_write : pending->reads.back());
  }
}

// Only a copy to or from the host can block, and it does so unless the host's side is pinned.
void run_on_gpu(const Instruction& instruction) {
  bool copies = false;
  for_each_tensor(instruction, [&](const Tensor& tensor, bool written) {
    order_after_users(tensor, written);
    copies |= !tensor.local_device().is_cuda() && (written || tensor.numel() > 1);
  });
  if (!copies) return run_kernel(instruction);
  const Snapshot snapshot(instruction);
  host::unlocked([&] { snapshot.run(); });
  for_each_tensor(instruction, [gpu = instruction.device().index](const Tensor& tensor, bool written) {
    // Borrowed memory may have been pinned by its owner, and then the driver has not waited.
    if (tensor.storage().is_borrowed() && !tensor.local_device().is_cuda()) {
      host::unlocked([&] { cuda::runtime().synchronize(gpu, cuda::runtime().current_stream(gpu)); });
    }
    if (!tensor.storage().is_pinned()) return;
    PendingWork& pending = ensure_pending(tensor);
    (written ? pending.gpu_writes : pending.gpu_reads) = true;
    if (tensor.storage().is_exposed()) await_gpu_copies(tensor, /*written=*/true);
  });
}

}  // namespace

void run(const Instruction& instruction) {
  if (recorder != nullptr) return recorder->record(instruction);
  if (instruction.op.communicates) {
    last_communication = submit(comm::stream_for(instruction), instruction);
    return;
  }
  if (cuda::in_use() && instruction.device().is_cuda()) return run_on_gpu(instruction);
  int64_t elements = 0;
  for_each_tensor(instruction, [&](const Tensor& tensor, bool written) {
    require_memory(tensor);
    if (pending_on(tensor) != nullptr) await(tensor, written);
    elements += tensor.numel();
  });
  if (elements < host::kLongWork) return run_kernel(instruction);
  const Snapshot snapshot(instruction);
  host::unlocked([&] { snapshot.run(); });
}

Event submit(Stream& stream, const Instruction& instruction) {
  Prerequisites prerequisites;
  for_each_tensor(instruction, [&](const Tensor& tensor, bool written) {
    require_memory(tensor);
    await_gpu_copies(tensor, written);
    if (tensor.local_device().is_cuda()) hand_to_communication_stream(tensor.storage(), written);
    prerequisites.add(tensor, written);
  });
  const bool communicates = instruction.op.communicates;
  const std::string name = communicates ? comm::label_of(instruction) : std::string(instruction.op.name);
  Event done = stream.enqueue([prerequisites, snapshot = Snapshot(instruction), name, communicates] {
    try {
      prerequisites.await();
      snapshot.run();
    } catch (const std::exception& error) {
      if (communicates) comm::report_failure(name, error);
      fail(name, "() failed: ", error.what());
    }
  });
  for_each_tensor(instruction, [&](const Tensor& tensor, bool written) {
    PendingWork& pending = ensure_pending(tensor);
    if (written) {
      pending.last_write = done;
      pending.reads.clear();
    } else {
      std::erase_if(pending.reads, host::is_done);
      pending.reads.push_back(done);
    }
  });
  return done;
}

Event take_last_communication() { return std::exchange(last_communication, {}); }

void order_after_users(const Tensor& tensor, bool written) {
  require_memory(tensor);
  if (pending_on(tensor) != nullptr) await(tensor, written);
  if (tensor.local_device().is_cuda()) hand_to_current_stream(tensor.storage(), written);
}

Tensor readable(const Tensor& tensor) {
  Tensor local = tensor.is_global() ? call(op_named("gather_whole"), std::array<Value, 1>{tensor.alias()})[0] : tensor;
  if (local.local_device().is_cuda()) {
    check_host_access(local);
    const Recording now(nullptr);
    const Tensor copy = Tensor::allocate(local.shape(), strides_for(local, MemoryFormat::Preserve), local.dtype());
    return call(op_named("assign_"), std::array<Value, 2>{copy, local.alias()})[0];
  }
  await_writes(local);
  return local;
}

void await_writes(const Tensor& tensor) {
  require_host_memory(tensor);
  await(tensor, false);
}

void await_all(const Tensor& tensor) {
  require_host_memory(tensor);
  await(tensor, true);
  tensor.storage().expose();
}

}  // namespace oneflow::vm
