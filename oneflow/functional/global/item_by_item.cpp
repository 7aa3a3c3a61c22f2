
#include "oneflow/functional/execute.h"
#include "oneflow/functional/global/border.h"
#include "oneflow/functional/global/execute.h"
#include "oneflow/functional/global/transfer.h"
#include "oneflow/functional/global/views.h"
#include "oneflow/functional/ops.h"

namespace oneflow::global {

// Each item of the first written list, such as an optimizer's parameters, sets the layout for the items at its
// position in the other lists. Ranks outside an item's placement run the kernel on empty tensors.
Tensors execute_item_by_item(const OpDef& op, Args args) {
  size_t first = 0;
  while (!op.params[first].written || op.params[first].type != ParamType::TensorList) ++first;
  const std::span<const Tensor> leaders = args[first].tensors();

  struct Written {
    Tensor tensor;
    const Layout* layout;
    Tensor shard;
  };
  std::vector<Written> written;
  Arguments local = args;
  for (size_t i = 0; i < args.size(); ++i) {
    const Param& param = op.params[i];
    for (size_t item = 0; item < local[i].tensors().size(); ++item) {
      Tensor& tensor = local[i].tensors()[item];
      const bool follows = param.type == ParamType::TensorList && item < leaders.size();
      if (!follows && tensor.is_global()) {
        require(!param.written, param.name, " must be a local tensor");
        tensor = gather_whole(tensor);
      } else if (follows && tensor.is_global()) {
        const Tensor& leader = leaders[item];
        require(leader.is_global() && leader.shape() == tensor.shape(), param.name, "[", item,
                "] is a global tensor of shape ", tensor.shape(), ", and so must be ", op.params[first].name, "[", item,
                "]");
        const Layout* layout = leader.layout()->settled;
        Tensor shard = convert(current_shard(tensor), tensor.shape(), tensor.layout(), layout);
        if (param.written) written.push_back({tensor, layout, shard});
        tensor = std::move(shard);
      } else if (follows && leaders[item].is_global()) {
        require(tensor.ndim() == 0, param.name, "[", item, "] is local, but ", op.params[first].name, "[", item,
                "] is global");
      }
    }
  }
  Tensors results = oneflow::execute(op, local, {});
  for (const auto& [tensor, layout, shard] : written) {
    if (layout != tensor.layout()) {
      functional::assign_(tensor.shard(), convert(shard, tensor.shape(), layout, tensor.layout()));
    }
    finish_write(tensor);
  }
  return results;
}

}  // namespace oneflow::global
