#pragma once

#include <span>
#include <string_view>

#include "oneflow/base/bits.h"
#include "oneflow/schema/value.h"

namespace oneflow {

namespace autograd {
class BackwardCall;
}

struct DimsRule;
struct OpDef;

enum class ParamType : uint8_t {
  Tensor,
  TensorOrScalar,
  TensorList,
  Int,
  Float,
  Bool,
  IntList,
  String,
  DType,
  MemoryFormat,
  Device,
  Generator
};

// How a tensor's dtype relates to the op's common dtype: the `<...>` of a signature.
enum class DTypeRole : uint8_t {
  Common,
  Wide,  // the common dtype, but float32 if that has 16 bits
  Any,
  Bool,
  Int64
};

// One bit for each parameter, or for each output, of an op.
using Bits = uint32_t;

struct Param {
  std::string_view name;
  ParamType type;
  DTypeRole role = DTypeRole::Common;
  uint8_t length = 0;  // of an int list; 0 allows any
  bool optional = false;
  bool keyword_only = false;
  bool written = false;
  bool strided = false;  // the kernel takes it as it is, without a contiguous copy
  Value (*default_value)() = nullptr;
};

struct Result {
  std::string_view name;
  DTypeRole role = DTypeRole::Common;
};

enum class Body : uint8_t { Map, Reduce, Composite, View, Kernel, Boxing };

enum class DTypeRule : uint8_t {
  Promote,
  Floating,    // promote, then integers become the default float
  Accumulate,  // promote, then integers become int64
  Same,
  Any  // the op has no common dtype
};

enum class Autocast : uint8_t { None, Low, Float32 };

enum class Accepts : uint8_t { All, Numeric, Floating, Integral };

// What one differentiable parameter's formula reads.
struct SavedFor {
  uint8_t param;
  Bits inputs;
  Bits outputs;
};

struct Gradient {
  void (*backward)(autograd::BackwardCall&);
  std::span<const SavedFor> formulas;
  Bits measured_inputs;  // read for their shape or dtype alone
  Bits differentiable_outputs;
};

// A kernel's whole job. It borrows all that it names.
struct Instruction {
  const OpDef& op;
  Args args;
  std::span<const Tensor> outputs;
  DType dtype;

  // The GPU that it touches, the outputs' and written tensors' first; or else the CPU.
  Device device() const;
};

// One row of the table that is generated from ops.yaml.
struct OpDef {
  std::string_view name;
  std::span<const Param> params;
  std::span<const Result> results;
  bool returns_list = false;
  bool returns_bool = false;   // Python gets the truth of the one result
  int8_t returned_param = -1;  // the written input that is also the result
  int8_t dtype_param = -1;

  Body body;
  DTypeRule dtype_rule = DTypeRule::Any;
  Accepts accepts = Accepts::All;
  Autocast autocast = Autocast::None;
  bool widens = false;           // the kernel sees 16-bit floats as float32
  bool widens_on_gpu = false;    // so does the GPU's, being a portable one
  bool on_host = false;          // there is no kernel for the GPU, whose tensors are copied to the host and back
  bool finishes = false;         // a reduction with a last step, so its results cannot be reduced again
  bool communicates = false;     // the kernel talks to other ranks, so it runs on the communication stream
  Bits memory_format_from = 0;   // 4-d tensors are channels-last if any of these is
  std::span<const Bits> linear;  // the result is linear in each of these groups of parameters
  const DimsRule* dims = nullptr;

  // Runs the checks, then the rewrite or composite. True if that produced the results, perhaps straight `into`.
  bool (*expand)(Args, const Tensor& into, Tensors& results) = nullptr;
  Tensors (*view)(Args) = nullptr;  // for a `boxing` op too
  void (*kernel)(const Instruction&) = nullptr;
  const Gradient* gradient = nullptr;

  // For fusion: the kernels::MapLoops or ReduceLoops for this CPU, and the parameters that a map's formula reads.
  const void* (*loops)() = nullptr;
  Bits operands = 0;
};

// The device that a call names; or else the first GPU among its tensors, the CPU if it has only others, and the ambient
// device if it has none but numbers.
Device device_of(Args args);

std::span<const OpDef* const> all_ops();
const OpDef& op_named(std::string_view name);

// The dispatcher, defined in functional/. Lower layers reach ops through it and through nothing else.
// With `into`, the op's one result is written there: that is both `x.op_()` and `op(x, out=y)`.
Tensors call(const OpDef& op, Args args, const Tensor& into = {});

}  // namespace oneflow
