#pragma once

#include "oneflow/schema/op_def.h"

// The part of a call on global tensors below autograd. It chooses layouts, converts the inputs to them, and hands
// this rank's shards to the local execute().
namespace oneflow::global {

// Whether the call reads, writes or makes a global tensor.
bool is_involved(const OpDef& op, Args args, const Tensor& into);

Tensors execute(const OpDef& op, Args args, const Tensor& into);

// The three kinds of call that execute() tells apart, besides views and `boxing` ops.
Tensors construct(const OpDef& op, Args args, const Layout* layout);
Tensors execute_item_by_item(const OpDef& op, Args args);
Tensors execute_sharded(const OpDef& op, Args args, const Tensor& into, const Placement* placement);

}  // namespace oneflow::global
