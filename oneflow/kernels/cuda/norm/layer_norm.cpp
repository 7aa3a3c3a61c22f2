#include "oneflow/kernels/cuda/norm/layer_norm.cuh"

#include "oneflow/kernels/cuda/norm/channels.h"
#include "oneflow/kernels/cuda/norm/slices.h"
#include "oneflow/kernels/portable/views.h"

namespace oneflow::kernels {

void layer_norm(const View& input, Ints normalized_shape, const View& weight, const View& bias, double eps,
                const View& out, const View& mean, const View& invstd) {
  if (input.numel() == 0) {
    if (mean) fill(mean, 0);
    return fill(invstd, 0);
  }
  const int64_t width = product(normalized_shape);
  cuda::visit_packets(input.dtype, width, {&input, &weight, &bias, &out}, [&]<class T, int N> {
    using Number = cuda::Wide<T>;
    cuda::launch_on_slices(cuda::LayerNorm<T, N>{cuda::slices_of(invstd.numel(), width, 1, N), input.data<T>(),
                                                 weight.data<Number>(), bias.data<Number>(), out.data<T>(),
                                                 mean.data<Number>(), invstd.data<Number>(), static_cast<Number>(eps)});
  });
}

void layer_norm_backward(const View& grad, const View& input, Ints normalized_shape, const View& weight,
                         const View& mean, const View& invstd, const View& input_grad, const View& weight_grad,
                         const View& bias_grad) {
  if (input.numel() == 0) {
    if (bias_grad) fill(bias_grad, 0);
    return fill(weight_grad, 0);
  }
  const int64_t width = product(normalized_shape);
  const int64_t rows = invstd.numel();
  cuda::visit_packets(input.dtype, width, {&grad, &input, &weight, &input_grad}, [&]<class T, int N> {
    using Number = cuda::Wide<T>;
    cuda::launch_on_slices(cuda::LayerNormBackward<T, N>{cuda::slices_of(rows, width, 1, N), grad.data<T>(),
                                                         input.data<T>(), weight.data<Number>(), mean.data<Number>(),
                                                         invstd.data<Number>(), input_grad.data<T>()});
    const cuda::ChannelLaunch<std::min(N, cuda::kMostChannelLanes), true> columns(
        {.samples = 1, .rows = rows, .channels = width, .plane = 1}, sizeof(T));
    columns.sum_and_finish(cuda::LayerNormParameterGrads<T>{grad.data<T>(), input.data<T>(), mean.data<Number>(),
                                                            invstd.data<Number>(), weight_grad.data<Number>(),
                                                            bias_grad.data<Number>()});
  });
}

void rms_norm(const View& input, Ints normalized_shape, const View& weight, double eps, const View& out,
              const View& invstd) {
  layer_norm(input, normalized_shape, weight, {}, eps, out, {}, invstd);
}

void rms_norm_backward(const View& grad, const View& input, Ints normalized_shape, const View& weight,
                       const View& invstd, const View& input_grad, const View& weight_grad) {
  layer_norm_backward(grad, input, normalized_shape, weight, {}, invstd, input_grad, weight_grad, {});
}

}  // namespace oneflow::kernels
