#include "oneflow/functional/global/buckets.h"

#include <algorithm>

#include "oneflow/autograd/grad_mode.h"
#include "oneflow/boxing/steps.h"
#include "oneflow/comm/world.h"
#include "oneflow/functional/global/report.h"
#include "oneflow/functional/global/shards.h"
#include "oneflow/functional/global/views.h"
#include "oneflow/functional/ops.h"
#include "oneflow/tensor/ambient.h"
#include "oneflow/vm/recorder.h"

namespace oneflow::global {
namespace {

using boxing::Step;

// Hands out neighbouring parts of a vector.
class Cursor {
 public:
  explicit Cursor(Tensor flat) : flat_(std::move(flat)) {}

  Tensor next(Ints shape, Ints strides) {
    return flat_.alias({.shape = shape, .strides = strides, .offset = std::exchange(offset_, offset_ + product(shape))},
                       flat_.dtype());
  }

 private:
  Tensor flat_;
  int64_t offset_ = 0;
};

class Bucket {
 public:
  Bucket(const Step& step, DType dtype) : step_(step), dtype_(dtype) {}

  bool takes(const Step& step, DType dtype) const {
    return step.kind == step_.kind && step.axes == step_.axes && step.from->placement == step_.from->placement &&
           dtype == dtype_;
  }

  // The tensor is replaced by its result in convert().
  void add(Tensor& tensor, const Layout* layout) { members_.push_back({&tensor, layout}); }

  void convert() const {
    const std::optional<Dims> coordinates = step_.from->placement->coordinates_of(comm::rank());
    Cursor totals(coordinates ? reduce(step_.from->placement->group(*coordinates, step_.axes))
                              : no_shard(dtype_, step_.from->placement));
    for (const Member& member : members_) {
      const Tensor& tensor = *member.tensor;
      report_conversion(tensor.shape(), dtype_, tensor.layout(), member.layout);
      const Tensor shard =
          coordinates ? place_for(member, comm::rank(), totals) : no_shard(dtype_, step_.from->placement);
      *member.tensor = assemble(tensor.shape(), strides_for(tensor, MemoryFormat::Preserve), member.layout, shard);
    }
  }

 private:
  struct Member {
    Tensor* tensor;
    const Layout* layout;
  };

  static Box box_for(const Member& member, int64_t rank) {
    return member.layout->box_of(member.tensor->shape(), rank).value_or(Box());
  }

  // Nested as the tensor is, so that neither packing nor unpacking has to reorder it.
  static Tensor place_for(const Member& member, int64_t rank, Cursor& cursor) {
    const Dims size = box_for(member, rank).size;
    return cursor.next(size, strides_in_order(size, stride_order(strides_for(*member.tensor, MemoryFormat::Preserve))));
  }

  Tensor reduce(const Dims& ranks) const {
    const Dims receivers = step_.kind == Step::AllReduce ? Dims{comm::rank()} : ranks;
    Dims counts;
    int64_t all = 0;
    for (const int64_t rank : receivers) {
      int64_t& count = counts.emplace_back(0);
      for (const Member& member : members_) count += product(box_for(member, rank).size);
      all += count;
    }
    const Device device = shard_device(step_.from->placement);
    const Tensor terms = vm::allocate(Dims{all}, dtype_, device);
    Cursor cursor(terms);
    for (const int64_t rank : receivers) {
      for (const Member& member : members_) {
        const Tensor& tensor = *member.tensor;
        const Box held = tensor.layout()->box_of(tensor.shape(), comm::rank()).value_or(Box());
        functional::assign_(place_for(member, rank, cursor),
                            window(tensor.shard(), box_for(member, rank).relative_to(held)));
      }
    }
    if (step_.kind == Step::AllReduce) return functional::all_reduce_(terms, ranks, "sum", current_op());
    const int64_t own = counts[std::ranges::find(ranks, comm::rank()) - ranks.begin()];
    return functional::reduce_scatter_(vm::allocate(Dims{own}, dtype_, device), terms, counts, ranks, "sum",
                                       current_op());
  }

  Step step_;
  DType dtype_;
  std::vector<Member> members_;
};

}  // namespace

TensorList convert_together(const TensorList& tensors, std::span<const Layout* const> layouts) {
  require(tensors.size() == layouts.size(), "got ", tensors.size(), " tensors but ", layouts.size(), " layouts");
  const autograd::GradMode no_history(false);
  const AmbientScope on_shards({.layout = nullptr, .op = "backward"});
  TensorList results = tensors;
  std::vector<Bucket> buckets;
  for (size_t i = 0; i < results.size(); ++i) {
    Tensor& tensor = results[i];
    require(tensor.is_global(), "tensor ", i, " must be global, but is local");
    layouts[i]->check_fits(tensor.shape());
    current_shard(tensor);
    const auto steps = boxing::plan_steps(tensor.shape(), tensor.layout(), layouts[i]);
    if (steps.size() != 1 || (steps[0].kind != Step::AllReduce && steps[0].kind != Step::ReduceScatter)) {
      tensor = functional::to_global(tensor, {.layout = layouts[i]}, {}, /*share=*/true);
      continue;
    }
    const auto bucket =
        std::ranges::find_if(buckets, [&](const Bucket& b) { return b.takes(steps[0], tensor.dtype()); });
    (bucket == buckets.end() ? buckets.emplace_back(steps[0], tensor.dtype()) : *bucket).add(tensor, layouts[i]);
  }
  for (const Bucket& bucket : buckets) bucket.convert();
  return results;
}

}  // namespace oneflow::global
