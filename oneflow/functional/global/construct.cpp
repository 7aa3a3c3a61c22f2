#include <algorithm>

#include "oneflow/boxing/dataflow.h"
#include "oneflow/comm/world.h"
#include "oneflow/functional/execute.h"
#include "oneflow/functional/global/execute.h"
#include "oneflow/functional/global/generator.h"
#include "oneflow/functional/global/shards.h"
#include "oneflow/functional/ops.h"
#include "oneflow/schema/dims.h"
#include "oneflow/schema/infer.h"

namespace oneflow::global {
namespace {

Value* find_argument(const OpDef& op, Arguments& args, std::string_view name) {
  const auto param = std::ranges::find(op.params, name, &Param::name);
  return param == op.params.end() ? nullptr : &args[param - op.params.begin()];
}

// The argument that gives the result's whole shape, if the kernel can make any block by itself: `size` in "-> *size",
// or `count` in "-> count" when the parameter `first` says where to begin.
Value* shape_argument(const OpDef& op, Arguments& args) {
  if (op.dims == nullptr || op.dims->outputs.size() != 1 || op.dims->outputs[0].axes.size() != 1) return nullptr;
  const Axis& axis = op.dims->outputs[0].axes[0];
  const bool makes_blocks =
      axis.kind == Axis::Group ? op.dims->inputs.empty() : find_argument(op, args, "first") != nullptr;
  return makes_blocks ? find_argument(op, args, axis.name) : nullptr;
}

// Rewrites the arguments that describe the whole result, so that they describe one block of it.
void ask_for_block(const OpDef& op, Arguments& args, Value& size, const Box& block, bool in_placement) {
  if (Value* first = find_argument(op, args, "first")) {
    size = block.size[0];
    *first = first->as<int64_t>() + block.start[0];
  } else {
    size = block.size;
  }
  if (Value* stride = find_argument(op, args, "stride")) {
    *stride = in_placement ? strides_in_order(block.size, stride_order(stride->as<Dims>())) : Dims{1};
  }
}

}  // namespace

// A result that is not in the layout asked for is converted by the call's scope.
Tensors construct(const OpDef& op, Args args, const Layout* layout) {
  const Inference inference = infer(op, args);
  Arguments local = args;
  Value* size = shape_argument(op, local);
  const bool leaves_values_open = &op == &ops::empty_strided;
  const Dims& shape = inference.outputs[0].shape;
  checked_numel(shape);
  layout = size == nullptr ? Layout::broadcast_on(layout->placement) : layout->fitted_to(std::ssize(shape));
  if (!leaves_values_open) layout = layout->settled;  // no kernel makes terms

  // Ranks outside make a block without elements, which keeps their generators in step.
  const std::optional<Box> held = layout->box_of(shape, comm::rank());
  const Box block = held.value_or(Box::all_of(Dims{0}));
  for (size_t i = 0; i < local.size(); ++i) {
    Value& arg = local[i];
    if (op.params[i].type == ParamType::Device) arg = shard_device(layout->placement);
    if (const auto* generator = arg.get_if<GeneratorPtr>()) {
      const GeneratorPtr agreed = agreed_generator(*generator);
      arg = size != nullptr && held ? Generator::for_block(agreed, {shape, block.start}) : agreed;
    }
  }
  if (size != nullptr) ask_for_block(op, local, *size, block, held.has_value());
  Tensors results = oneflow::execute(op, local, {});
  for (size_t i = 0; i < results.size(); ++i) {
    const TensorSpec& spec = inference.outputs[i];
    results[i] = assemble(spec.shape, spec.strides.value_or(contiguous_strides(spec.shape)), layout,
                          held ? results[i] : no_shard(spec.dtype, layout->placement));
    if (boxing::recorded_dataflow != nullptr) boxing::recorded_dataflow->add_constructed(results[i]);
  }
  return results;
}

}  // namespace oneflow::global
