#include <map>

#include "oneflow/device/cuda/context.h"
#include "oneflow/device/cuda_plugin.h"
#include "oneflow/kernels/cuda/copy_batch.h"
#include "oneflow/kernels/cuda/formulas/group_launch.h"
#include "oneflow/kernels/cuda/random.h"

namespace oneflow::cuda {
namespace {

class FusedKernel final : public GroupKernel {
 public:
  explicit FusedKernel(Group group) : group_(std::move(group)) {}

  void map(int device, kernels::Views operands) override {
    launch_map(begin(device, operands), operands.back().numel(),
               [this](Variant variant) -> const CompiledGroup& { return compiled(variant); });
  }

  void reduce(int device, kernels::Views operands, const kernels::View& folded, uint64_t reduced,
              const kernels::View& out) override {
    if (!group_.reduction) fail("the group ", group_.name, " has no reduction");
    const DType dtype = group_.reduction->dtype;
    Operands elements = begin(device, operands);
    launch_reduce(elements, folded, reduced, dtype, out,
                  [this](Variant variant) -> const CompiledGroup& { return compiled(variant); });
  }

 private:
  Operands begin(int device, kernels::Views views) const {
    begin_op(group_.name, device);
    Operands operands;
    for (const kernels::View& view : views) {
      Dims order;
      for (int64_t dim = view.ndim(); dim-- > 0;) order.push_back(dim);
      operands.push_back(view.device.is_cuda() ? elements_of(view, view.shape, order)
                                               : value_of(view, group_.inputs[operands.size()].dtype));
    }
    return operands;
  }

  const CompiledGroup& compiled(Variant variant) {
    return variants_.try_emplace({variant.frame, variant.width}, group_, variant).first->second;
  }

  Group group_;
  std::map<std::pair<FrameSize, int>, CompiledGroup> variants_;
};

class PluginGraphKernels final : public GraphKernels {
 public:
  std::unique_ptr<GroupKernel> kernel_for(Group group) override {
    return std::make_unique<FusedKernel>(std::move(group));
  }

  void copy_all(kernels::Views targets, kernels::Views sources) override {
    begin_op("copy", targets[0].device.index);
    CopyBatch batch;
    for (size_t i = 0; i < targets.size(); ++i) batch.add(targets[i], sources[i]);
    batch.flush();
  }

  void draw_from(const uint64_t* key) override { replayed_key = key; }
};

}  // namespace
}  // namespace oneflow::cuda

ONEFLOW_PLUGIN_EXPORT void* oneflow_cuda_graph_kernels() {
  static oneflow::cuda::PluginGraphKernels kernels;
  return static_cast<oneflow::cuda::GraphKernels*>(&kernels);
}
