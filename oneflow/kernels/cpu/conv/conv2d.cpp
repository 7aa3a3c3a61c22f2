#include <algorithm>
#include <type_traits>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/chained.h"
#include "oneflow/kernels/cpu/conv/algorithms.h"
#include "oneflow/kernels/cpu/depthwise/depthwise.h"
#include "oneflow/kernels/cpu/gemm/epilogue.h"
#include "oneflow/kernels/view.h"

namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

// The three tensors of a convolution, whichever of them is being computed.
struct Call {
  const View& input;
  const View& weight;
  const View& output;
  int64_t groups;
  Convolution conv;
  bool channels_last = !(input.is_contiguous() && weight.is_contiguous() && output.is_contiguous());

  template <class T>
  ImageStack<T> images(const View& view) const {
    const int64_t channels = view.size(1);
    const int64_t pixels = view.size(2) * view.size(3);
    return {view.data<T>(), channels * pixels, channels_last ? 1 : pixels, channels_last ? channels : 1};
  }

  bool is_empty() const { return input.numel() == 0 || weight.numel() == 0 || output.numel() == 0; }
  bool is_one_implicit_gemm() const {
    return groups == 1 && !is_empty() && !channels_last && !Winograd::is_faster(conv);
  }
  bool is_depthwise() const {
    return input.dtype == DType::Float32 && groups > 1 && conv.in_channels == 1 && conv.out_channels == 1 &&
           suits_depthwise(conv.y.input, conv.y.padding) && suits_depthwise(conv.x.input, conv.x.padding);
  }
};

Call describe(const View& x, const View& w, const View& y, Ints stride, Ints padding, Ints dilation, int64_t groups) {
  const auto axis = [&](int i) {
    return ConvAxis{x.size(2 + i), y.size(2 + i), w.size(2 + i), stride[i], padding[i], dilation[i]};
  };
  Convolution conv = {x.size(0), x.size(1) / groups, y.size(1) / groups, axis(0), axis(1)};
  if (conv.is_pointwise()) {  // rows do not matter, and one long row copies faster
    conv.x = {conv.in_pixels(), conv.in_pixels()};
    conv.y = {1, 1};
  }
  return {x, w, y, groups, conv};
}

// Calls run(algorithm, input, weight, output, first output channel) for each group.
template <class Run>
void for_each_group(const Call& call, const Run& run) {
  const Convolution& conv = call.conv;
  visit_floating(call.input.dtype, [&]<class T> {
    const auto run_group = [&](int64_t group) {
      const int64_t first = group * conv.out_channels;
      const auto run_with = [&](auto algorithm) {
        run(algorithm, call.images<T>(call.input).from(0, group * conv.in_channels),
            call.images<T>(call.weight).from(first, 0), call.images<T>(call.output).from(0, first), first);
      };
      if constexpr (std::is_same_v<T, float>) {
        if (Winograd::is_faster(conv)) return run_with(Winograd());
        if (!call.channels_last) return run_with(ImplicitGemm());
      }
      run_with(PatchGemm<T>());
    };
    const int64_t threads = threads_for(conv.multiplications() * static_cast<double>(call.groups));
    if (threads > 1 && call.groups >= 2 * threads) return parallel_tasks(call.groups, run_group);
    for (int64_t group = 0; group < call.groups; ++group) run_group(group);
  });
}

void fill_zero(const View& out) { std::fill_n(out.bytes, out.numel() * size_of(out.dtype), std::byte{0}); }

void fill_bias(const View& bias, const View& out) {
  visit_floating(out.dtype, [&]<class T> {
    for (int64_t i = 0; i < out.numel(); ++i) out.data<T>()[i] = bias.data<T>()[i / out.stride(1) % out.size(1)];
  });
}

}  // namespace

void conv2d(const View& input, const View& weight, const View& bias, Ints stride, Ints padding, Ints dilation,
            int64_t groups, const View& out) {
  const Call call = describe(input, weight, out, stride, padding, dilation, groups);
  if (call.is_empty()) return bias ? fill_bias(bias, out) : fill_zero(out);
  if (call.is_depthwise()) return depthwise_conv2d(input, weight, bias, stride, padding, dilation, groups, out);
  for_each_group(call, [&]<class T>(auto algorithm, ImageStack<T> x, ImageStack<T> w, ImageStack<T> y, int64_t first) {
    algorithm.forward(call.conv, x, w, bias ? bias.data<T>() + first : nullptr, y);
  });
}

void conv2d_input_grad(const View& grad, const View& weight, Ints input_size, Ints stride, Ints padding, Ints dilation,
                       int64_t groups, const View& out) {
  const Call call = describe(out, weight, grad, stride, padding, dilation, groups);
  if (call.is_empty()) return fill_zero(out);
  if (call.is_depthwise()) {
    return depthwise_conv2d_input_grad(grad, weight, input_size, stride, padding, dilation, groups, out);
  }
  for_each_group(call,
                 [&](auto algorithm, auto x, auto w, auto y, int64_t) { algorithm.input_grad(call.conv, y, w, x); });
}

void conv2d_weight_grad(const View& grad, const View& input, Ints kernel_size, Ints stride, Ints padding, Ints dilation,
                        int64_t groups, const View& out) {
  const Call call = describe(input, out, grad, stride, padding, dilation, groups);
  if (call.is_empty()) return fill_zero(out);
  if (call.is_depthwise()) {
    return depthwise_conv2d_weight_grad(grad, input, kernel_size, stride, padding, dilation, groups, out);
  }
  for_each_group(call,
                 [&](auto algorithm, auto x, auto w, auto y, int64_t) { algorithm.weight_grad(call.conv, y, x, w); });
}

void conv2d_then(const View& input, const View& weight, const View& bias, Ints stride, Ints padding, Ints dilation,
                 int64_t groups, const View& out, const MapChain& chain) {
  const Call call = describe(input, weight, out, stride, padding, dilation, groups);
  const Epilogue epilogue = {chain, out};
  if (call.is_one_implicit_gemm()) {
    return ImplicitGemm{&epilogue}.forward(call.conv, call.images<float>(input), call.images<float>(weight),
                                           bias.data<float>(), call.images<float>(out));
  }
  conv2d(input, weight, bias, stride, padding, dilation, groups, out);
  epilogue.run_on_all();
}

void conv2d_input_grad_then(const View& grad, const View& weight, Ints input_size, Ints stride, Ints padding,
                            Ints dilation, int64_t groups, const View& out, const MapChain& chain) {
  const Call call = describe(out, weight, grad, stride, padding, dilation, groups);
  const Epilogue epilogue = {chain, out};
  if (call.is_one_implicit_gemm()) {
    return ImplicitGemm{&epilogue}.input_grad(call.conv, call.images<float>(grad), call.images<float>(weight),
                                              call.images<float>(out));
  }
  conv2d_input_grad(grad, weight, input_size, stride, padding, dilation, groups, out);
  epilogue.run_on_all();
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
