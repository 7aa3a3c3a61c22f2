#pragma once

#include "oneflow/base/scoped_value.h"
#include "oneflow/schema/op_def.h"

// How a trace stands in for the VM: while a thread has a recorder, its instructions are noted and not run.
namespace oneflow::vm {

class Recorder {
 public:
  Recorder() = default;
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  virtual ~Recorder() = default;

  // A storage that has no memory yet.
  virtual Ref<Storage> allocate(size_t bytes, Device device) = 0;
  virtual void record(const Instruction& instruction) = 0;
  // Throws unless the host may look at the tensor's elements now.
  virtual void host_reads(const Tensor& tensor) = 0;
};

inline thread_local Recorder* recorder = nullptr;

// Sets this thread's recorder for a scope. With none, ops run at once even within a trace.
struct Recording : ScopedValue<Recorder*> {
  explicit Recording(Recorder* current) : ScopedValue(recorder, current) {}
};

inline bool is_lazy(const Tensor& tensor) {
  return (tensor.is_global() ? tensor.shard() : tensor).storage().data() == nullptr;
}

inline void require_memory(const Tensor& tensor) {
  require(!is_lazy(tensor), "this tensor has no value: it was made while tracing a graph that has not run");
}

inline void check_host_access(const Tensor& tensor) {
  if (recorder != nullptr) recorder->host_reads(tensor);
  require_memory(tensor);
}

// Uninitialised, for instructions to fill. Unlike Tensor::allocate, these take no memory within a trace.
inline Tensor allocate(Ints shape, Ints strides, DType dtype, Device device) {
  if (recorder == nullptr) [[likely]] {
    return Tensor::allocate(shape, strides, dtype, device);
  }
  checked_numel(shape);
  require(shape.size() == strides.size(), "shape ", shape, " and strides ", strides, " differ in length");
  return {recorder->allocate(extent_of(shape, strides) * size_of(dtype), device),
          {.shape = shape, .strides = strides},
          dtype};
}

inline Tensor allocate(Ints shape, DType dtype, Device device) {
  return recorder == nullptr ? Tensor::allocate(shape, dtype, device)
                             : allocate(shape, contiguous_strides(shape), dtype, device);
}

}  // namespace oneflow::vm
