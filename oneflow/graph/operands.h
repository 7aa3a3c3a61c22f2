#pragma once

#include <vector>

#include "oneflow/tensor/tensor.h"

// How an operand lies in its storage, which is all that a program knows of it.
namespace oneflow::graph {

// The same geometry in another storage.
Tensor rebased(const Tensor& tensor, Ref<Storage> storage);

// All of a storage, as bytes.
Tensor bytes_of(const Ref<Storage>& storage);

// The bytes from the operand's first element to its last, whose writers have been waited for.
std::vector<std::byte> read_bytes(const Tensor& operand);

// Whether the tensor has each byte of its storage once.
bool covers_storage(const Tensor& tensor);

// Whether both have the same shape and order their elements alike.
bool same_layout(const Tensor& a, const Tensor& b);

}  // namespace oneflow::graph
