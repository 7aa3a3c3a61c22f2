#include <algorithm>
#include <array>

#include "oneflow/device/cuda/context.h"
#include "oneflow/kernels/cuda/conv/direct.cuh"
#include "oneflow/kernels/cuda/cudnn/graph.h"
#include "oneflow/kernels/cuda/formulas/formula_ops.h"
#include "oneflow/kernels/cuda/packet.h"
#include "oneflow/kernels/portable/for_each.h"

namespace oneflow::kernels {
namespace {

// cuDNN has other names for the same attributes in each direction.
struct Direction {
  cudnnBackendDescriptorType_t operation;
  cudnnBackendAttributeName_t input, weight, output, convolution, alpha, beta;
};

constexpr Direction kForward = {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                                CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                                CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                                CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
                                CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
                                CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
                                CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA};
constexpr Direction kInputGrad = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
                                  CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                                  CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                                  CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
                                  CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
                                  CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
                                  CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA};
constexpr Direction kWeightGrad = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
                                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
                                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
                                   CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA};

// The three tensors of a convolution, whichever of them is being computed.
class Call {
 public:
  Call(const View& input, const View& weight, const View& output, Ints stride, Ints padding, Ints dilation,
       int64_t groups)
      : input_(input),
        weight_(weight),
        output_(output),
        stride_(stride),
        padding_(padding),
        dilation_(dilation),
        groups_(groups) {
    // cuDNN tells the layout from the strides, even from those of dimensions with one element.
    const bool channels_last = !(input.is_contiguous() && weight.is_contiguous() && output.is_contiguous());
    for (View* view : {&input_, &weight_, &output_}) {
      view->strides = channels_last ? channels_last_strides(view->shape) : contiguous_strides(view->shape);
    }
  }

  bool is_empty() const { return input_.numel() == 0 || weight_.numel() == 0 || output_.numel() == 0; }

  // The number of groups is implied by the shapes.
  bool run_with_cudnn(const Direction& direction) const {
    if (!cuda::settings().cudnn_enabled) return false;
    return cuda::cudnn::run(
        {&input_, &weight_, &output_},
        {direction.operation, stride_[0], stride_[1], padding_[0], padding_[1], dilation_[0], dilation_[1]},
        [&](cuda::cudnn::Graph& graph) { describe(graph, direction); });
  }

  // Calls run(convolution) with the tensors in their own type.
  template <class Run>
  void run_directly(const Run& run) const {
    cuda::visit_floats(input_.dtype, [&]<class T> {
      run(cuda::Convolution<T>{images<T>(input_), images<T>(weight_), images<T>(output_), sliding(0), sliding(1),
                               weight_.size(0) / groups_});
    });
  }

 private:
  void describe(cuda::cudnn::Graph& graph, const Direction& direction) const {
    cuda::cudnn::Descriptor& convolution = graph.add_part(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
    convolution.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, cuda::cudnn::data_type(widened(input_.dtype)))
        .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION)
        .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, int64_t{2})
        .set_all(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, padding_)
        .set_all(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, padding_)
        .set_all(CUDNN_ATTR_CONVOLUTION_DILATIONS, dilation_)
        .set_all(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, stride_);
    cuda::cudnn::Descriptor& operation = graph.add_operation(direction.operation);
    operation.set(direction.input, graph[input_].handle)
        .set(direction.weight, graph[weight_].handle)
        .set(direction.output, graph[output_].handle)
        .set(direction.convolution, convolution.finalize());
    visit_floating(widened(input_.dtype),
                   [&]<class Sum> { operation.set(direction.alpha, Sum{1}).set(direction.beta, Sum{0}).finalize(); });
  }

  template <class T>
  static cuda::Images<T> images(const View& view) {
    cuda::Images<T> result = {view.data<T>(), {}, {}};
    std::ranges::copy(view.shape, result.sizes);
    std::ranges::copy(view.strides, result.strides);
    return result;
  }

  cuda::Sliding sliding(size_t axis) const { return {stride_[axis], padding_[axis], dilation_[axis]}; }

  View input_;
  View weight_;
  View output_;
  Ints stride_;
  Ints padding_;
  Ints dilation_;
  int64_t groups_;
};

}  // namespace

void conv2d(const View& input, const View& weight, const View& bias, Ints stride, Ints padding, Ints dilation,
            int64_t groups, const View& out) {
  const Call call(input, weight, out, stride, padding, dilation, groups);
  if (call.is_empty()) {
    fill(out, 0);
  } else if (!call.run_with_cudnn(kForward)) {
    call.run_directly(
        [&]<class T>(const cuda::Convolution<T>& conv) { for_each(out.numel(), cuda::DirectForward<T>{conv}); });
  }
  if (!bias) return;
  const View channels = {bias.bytes, bias.dtype, {bias.size(0), 1, 1}, {1, 1, 1}, bias.device};
  cuda::run_map("add", out.dtype, std::array{out, channels}, out);
}

void conv2d_input_grad(const View& grad, const View& weight, Ints /*input_size*/, Ints stride, Ints padding,
                       Ints dilation, int64_t groups, const View& out) {
  const Call call(out, weight, grad, stride, padding, dilation, groups);
  if (call.is_empty()) return fill(out, 0);
  if (call.run_with_cudnn(kInputGrad)) return;
  call.run_directly(
      [&]<class T>(const cuda::Convolution<T>& conv) { for_each(out.numel(), cuda::DirectInputGrad<T>{conv}); });
}

void conv2d_weight_grad(const View& grad, const View& input, Ints /*kernel_size*/, Ints stride, Ints padding,
                        Ints dilation, int64_t groups, const View& out) {
  const Call call(input, out, grad, stride, padding, dilation, groups);
  if (call.is_empty()) return fill(out, 0);
  if (call.run_with_cudnn(kWeightGrad)) return;
  const int64_t terms = grad.numel() / grad.size(1);
  const cuda::Grid grid = {.blocks = {std::min<int64_t>(out.numel(), 1 << 20)},
                           .threads = {terms > 1024 ? 256 : cuda::kWarpSize}};
  call.run_directly([&]<class T>(const cuda::Convolution<T>& conv) {
    cuda::launch(grid, cuda::DirectWeightGrad<T>{conv, out.numel()});
  });
}

}  // namespace oneflow::kernels
