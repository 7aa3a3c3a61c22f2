#include "oneflow/kernels/cuda/table.h"

#include "oneflow/device/cuda/context.h"
#include "oneflow/device/cuda_plugin.h"
#include "oneflow/kernels/cuda/formulas/formula_ops.h"

namespace oneflow::cuda {
namespace {

class PluginKernels final : public Kernels {
 public:
  Function prepare(std::string_view op, int device) override {
    const auto found = table_.find(op);
    require<ErrorKind::NotImplementedError>(found != table_.end(), "the op ", op, " has no kernel for CUDA");
    begin_op(op, device);
    return found->second;
  }

  void map(std::string_view op, DType dtype, kernels::Views inputs, const kernels::View& out) override {
    begin_op(op, out.device.index);
    run_map(op, dtype, inputs, out);
  }

  void reduce(std::string_view op, DType dtype, const kernels::View& input, uint64_t reduced,
              const kernels::View& out) override {
    begin_op(op, out.device.index);
    run_reduce(op, dtype, input, reduced, out);
  }

 private:
  KernelTable table_ = make_kernel_table();
};

}  // namespace

ONEFLOW_PLUGIN_EXPORT void* oneflow_cuda_kernels() { return static_cast<Kernels*>(new PluginKernels); }

}  // namespace oneflow::cuda
