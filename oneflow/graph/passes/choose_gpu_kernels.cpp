
#include "oneflow/graph/builder.h"
#include "oneflow/graph/gpu/kernels.h"
#include "oneflow/graph/passes/passes.h"
#include "oneflow/graph/pointwise.h"
#include "oneflow/graph/uses.h"

namespace oneflow::graph::passes {
namespace {

// Below this many elements, one more launch costs more than doing a channel's arithmetic for each of them.
constexpr int64_t kSmallTensor = int64_t{1} << 21;

// A vector with one element for each channel, so that it broadcasts to `features`.
Tensor by_channel(const Tensor& vector, const Tensor& features) {
  if (!vector) return {};
  Geometry geometry = {
      .shape = Dims(features.ndim(), 1), .strides = Dims(features.ndim(), 1), .offset = vector.offset()};
  geometry.shape[1] = vector.shape()[0];
  geometry.strides[1] = vector.strides()[0];
  return {vector.impl().storage, std::move(geometry), vector.dtype()};
}

// Writes pointwise nodes whose results are all laid out like one tensor, so that they can be fused.
class Arithmetic {
 public:
  Arithmetic(Program& program, Builder& builder, Tensor model, DType dtype)
      : program_(program), builder_(builder), model_(std::move(model)), dtype_(dtype) {}

  template <class... Rest>
  Tensor operator()(std::string_view op, const Tensor& first, const Rest&... rest) {
    Tensor result = program_.add_value(model_, strides_for(model_, MemoryFormat::Preserve), dtype_);
    builder_.into(result, op, builder_("expand", first, model_.shape()), rest...);
    return result;
  }

 private:
  Program& program_;
  Builder& builder_;
  Tensor model_;
  DType dtype_;
};

// The nodes that leave a batch norm with a last step that is pointwise.
std::vector<Node> split_batch_norm(Program& program, const Node& norm) {
  std::vector<Node> nodes;
  Builder builder(program, nodes, norm);
  const Tensor& input = norm.args[0].tensor();
  const Tensor& out = norm.outputs[0];
  const bool trains = norm.is("batch_norm_train");
  const auto argument = [&](size_t i) { return by_channel(norm.args[i].tensor(), input); };
  const Tensor none;
  const Tensor mean = trains ? by_channel(norm.outputs[1], input) : argument(3);
  Arithmetic on_all(program, builder, out, mean.dtype());
  Arithmetic on_channels(program, builder, out.numel() < kSmallTensor ? out : mean, mean.dtype());

  Tensor scale;
  if (trains) {
    Node& statistics = nodes.emplace_back(norm);
    statistics.op = &gpu::kBatchStatistics;
    statistics.args = {input, norm.args[3], norm.args[4], norm.args[5], norm.args[6]};
    statistics.outputs = {norm.outputs[1], norm.outputs[2]};
    scale = by_channel(norm.outputs[2], input);
  } else {
    scale = on_channels("rsqrt", on_channels("add", argument(4), Tensor::number(norm.args[5].as<double>()), none));
  }
  // In training the gain is one more product, which is not worth a launch.
  if (argument(1) && !trains) scale = on_channels("mul", scale, argument(1));
  Tensor value = on_all("mul", on_all("sub", input, mean, none), scale);
  if (argument(1) && trains) value = on_all("mul", value, argument(1));
  if (argument(2)) value = on_all("add", value, argument(2), none);
  builder.assign(out, value);
  return nodes;
}

std::vector<Node> split_bias(Program& program, const Node& conv) {
  std::vector<Node> nodes = {conv};
  const Tensor& out = conv.outputs[0];
  const Tensor plain = rebased(out, program.add_buffer_like(out));
  nodes[0].args[2] = Tensor();
  nodes[0].outputs = {plain};
  Builder(program, nodes, conv).into(out, "add", plain, by_channel(conv.args[2].tensor(), out), Tensor());
  return nodes;
}

// The node that is first to read the result, if it can be fused with whatever computes that.
Node* pointwise_reader(Program& program, const Uses& uses, const Node& node) {
  const Tensor& result = node.outputs[0];
  if (!uses.is_value(result) || uses.nodes(result).size() < 2) return nullptr;
  Node& reader = program.nodes[uses.nodes(result)[1]];
  return is_pointwise(reader) && reader.tags == node.tags && reader.outputs[0].numel() == result.numel() ? &reader
                                                                                                         : nullptr;
}

// cuBLASLt then writes the ReLU's result at once.
void take_in_relu(Node& linear, Node& relu, const Uses& uses) {
  const Tensor& product = linear.outputs[0];
  const Tensor& out = relu.outputs[0];
  if (relu.is("relu") && uses.nodes(product).size() == 2 && !uses.is_output(product) && uses.is_value(out) &&
      same_elements(relu.args[0].tensor(), product) && is_in_step(relu.args[0].tensor(), relu) &&
      out.dtype() == product.dtype()) {
    linear.op = &op_named("linear_relu");
    linear.outputs = {rebased(product, out.impl().storage)};
    relu = {};
  }
}

}  // namespace

void choose_gpu_kernels(Program& program) {
  const Uses uses(program);
  Insertions insertions(program.nodes.size());
  for (size_t position = 0; position < program.nodes.size(); ++position) {
    Node& node = program.nodes[position];
    const bool normalizes = node.is("batch_norm_train") || node.is("batch_norm_eval");
    const bool adds_bias = node.is("conv2d") && node.args[2].tensor();
    if ((!normalizes && !adds_bias && !node.is("linear")) || !is_on_gpu(node)) continue;
    Node* reader = pointwise_reader(program, uses, node);
    if (reader == nullptr) continue;
    if (node.is("linear")) {
      take_in_relu(node, *reader, uses);
    } else {
      insertions[position] = normalizes ? split_batch_norm(program, node) : split_bias(program, node);
      node = {};
    }
  }
  program.insert(std::move(insertions));
}

}  // namespace oneflow::graph::passes
