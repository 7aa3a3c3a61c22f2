#pragma once

#include "oneflow/device/host.h"
#include "oneflow/schema/op_def.h"

// Runs instructions in an order that looks sequential. CPU compute runs inline on the caller, where it does not
// fight the thread pool; other work goes to streams. Each storage remembers the events of its unfinished reads and
// of its last write, and later instructions wait for just those that they conflict with.
//
// A GPU's instructions are queued on its current stream by the caller. That stream first waits for the others that
// have conflicting work on the same memory, so no result depends on which stream ran what.
//
// An instruction that fails on a stream marks what it was to write. Using that memory raises its error from then
// on, and all other tensors stay usable.
//
// All of this bookkeeping counts on the host's lock.
namespace oneflow::vm {

// An op that communicates is submitted to its stream, and any other runs here and now.
void run(const Instruction& instruction);

// Returns at once. The instruction's tensors stay alive until it has run.
Event submit(Stream& stream, const Instruction& instruction);

// Of the last communication that this thread submitted, unless that has been taken. It is how to wait for one that
// writes no tensor.
Event take_last_communication();

// Blocks until the host may read the tensor's memory. Throws for that of a GPU.
void await_writes(const Tensor& tensor);

// Blocks until the host may also write it, now or later.
void await_all(const Tensor& tensor);

// Makes the tensor ready for an instruction of this thread: the host waits, or else the current stream of its GPU does.
void order_after_users(const Tensor& tensor, bool written);

// The tensor, or a copy on the host of one that is global or on a GPU, once the host may read it.
Tensor readable(const Tensor& tensor);

// The first element, once it is ready.
template <class T>
T item(const Tensor& tensor) {
  const Tensor ready = readable(tensor);
  return visit_dtype(ready.dtype(), [&]<class Stored> { return convert<T>(*reinterpret_cast<Stored*>(ready.data())); });
}

}  // namespace oneflow::vm
