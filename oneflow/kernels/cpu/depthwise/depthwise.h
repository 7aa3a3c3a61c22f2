#pragma once

#include <cstdint>

#include "oneflow/kernels/view.h"

// float32 convolution with one filter for each channel, in either format. The arguments are those of conv2d's kernels.
namespace oneflow::kernels::ONEFLOW_ISA {

// These kernels may hold a padded plane, so the padding along each axis must not dwarf the input.
constexpr bool suits_depthwise(int64_t input_size, int64_t padding) { return padding <= input_size + 64; }

void depthwise_conv2d(const View& input, const View& weight, const View& bias, Ints stride, Ints padding, Ints dilation,
                      int64_t groups, const View& out);

void depthwise_conv2d_input_grad(const View& grad, const View& weight, Ints input_size, Ints stride, Ints padding,
                                 Ints dilation, int64_t groups, const View& out);

void depthwise_conv2d_weight_grad(const View& grad, const View& input, Ints kernel_size, Ints stride, Ints padding,
                                  Ints dilation, int64_t groups, const View& out);

}  // namespace oneflow::kernels::ONEFLOW_ISA
