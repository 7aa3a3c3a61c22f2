#pragma once

#include <optional>

#include "oneflow/tensor/tensor.h"

// The functions that `boxing` entries name: they move tensors between layouts, and between global and local.
namespace oneflow::global {

Tensor to_global(const Tensor& input, Device device, std::optional<Device> grad_device, bool share);
Tensor from_shards(const Tensor& input, Ints size, Device device);
Tensor own_shard(const Tensor& input);
Tensor gather_whole(const Tensor& input);

}  // namespace oneflow::global
