#include "oneflow/kernels/cuda/formulas/reduce.cuh"

#include <algorithm>

#include "oneflow/kernels/cuda/formulas/group_launch.h"
#include "oneflow/kernels/scratch.h"

namespace oneflow::cuda {
namespace {

// About what the largest GPUs hold at once. It is fixed, so that every GPU adds in the same order.
constexpr int64_t kEnoughThreads = int64_t{1} << 18;

int64_t count_of(std::span<const Axis> axes) {
  int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.size;
  return count;
}

// The host's form of a ReduceSide.
struct Side {
  explicit Side(const Axes& axes) {
    if (axes.empty()) return;
    row = axes[0];
    rows = Axes(axes.begin() + 1, axes.end());
  }

  int64_t packs_in_row() const { return ceil_div(row.size, width); }
  int64_t packs() const { return packs_in_row() * count_of(rows); }

  // Whether this side moves positions only by multiples of the unit.
  bool moves_by(int64_t unit) const {
    return row.stride * width % unit == 0 &&
           std::ranges::all_of(rows, [&](Axis axis) { return axis.stride % unit == 0; });
  }

  template <class Frame, class Index = Frame::Index>
  ReduceSide<Index> fill(FrameFiller<Frame>& filler) const {
    return {.packs = static_cast<Index>(packs()),
            .row = Level<Index>::of(std::max<int64_t>(packs_in_row(), 1), row.stride * width),
            .row_length = static_cast<Index>(row.size),
            .rows = filler.add_path(rows),
            .width = static_cast<uint32_t>(width),
            .threads = static_cast<uint32_t>(threads)};
  }

  Axis row = {.size = 1, .stride = 0};
  Axes rows;
  int64_t width = 1;
  int64_t threads = 1;
};

// How one launch shares out its work.
struct Pass {
  Pass(const Axes& kept_axes, const Axes& folded_axes, int width)
      : kept(kept_axes),
        folded(folded_axes),
        across(folded_axes.empty() || (!kept_axes.empty() && kept.row.stride < folded.row.stride)) {
    (across ? kept : folded).width = width;
    // A block has enough threads along the innermost dimension to use whole cache lines.
    const int64_t outputs = kept.packs();
    const int64_t terms = folded.packs();
    const int64_t most = kMostReducingThreads / (across ? power_of_two_from(outputs, 16) : 1);
    folded.threads = across ? 1 : power_of_two_from(terms, kWarpSize);
    while (folded.threads < most && 2 * folded.threads < terms && outputs * folded.threads < kEnoughThreads) {
      folded.threads *= 2;
    }
    kept.threads = power_of_two_from(outputs, kMostReducingThreads / folded.threads);
  }

  // Into how many partial totals to cut each.
  int64_t best_shares() const {
    constexpr int64_t kFewestRounds = 8;
    constexpr int64_t kMostShares = 1024;
    const int64_t to_fill = kEnoughThreads / (kept.packs() * folded.threads);
    return std::clamp<int64_t>(std::min(to_fill, folded.packs() / (folded.threads * kFewestRounds)), 1, kMostShares);
  }

  Grid grid(int64_t shares) const {
    return {.blocks = {ceil_div(kept.packs(), kept.threads), shares},
            .threads = across ? Extent{kept.threads, folded.threads} : Extent{folded.threads, kept.threads}};
  }

  Side kept;
  Side folded;
  bool across;
};

struct Launcher {
  const Operands& operands;  // the last two are the partial totals and the result
  const CompiledGroup& compiled;
  Variant variant;
  int64_t outputs;
  int64_t count;

  void run(const Pass& pass, int64_t shares, bool reads_partials) const {
    const int width = variant.width;
    const int64_t step = (pass.across ? pass.kept : pass.folded).row.stride;
    const bool reads_aligned = step == 1 && pass.kept.moves_by(width) && pass.folded.moves_by(width);
    const bool writes_aligned = pass.across && pass.kept.row.size % width == 0;
    visit_frame(variant.frame, [&]<class Frame> {
      ReduceArguments<Frame> arguments = {};
      FrameFiller filler(arguments.frame);
      for (size_t i = 0; i < operands.size(); ++i) {
        const bool is_read = i + (reads_partials ? 1 : 2) < operands.size();
        filler.add_operand(operands[i], access_for(operands[i], width, is_read ? reads_aligned : writes_aligned));
      }
      arguments.kept = pass.kept.fill(filler);
      arguments.folded = pass.folded.fill(filler);
      arguments.step = step;
      arguments.outputs = outputs;
      arguments.count = count;
      arguments.across = pass.across;
      arguments.reads_partials = reads_partials;
      compiled.launch(pass.grid(shares), arguments);
    });
  }
};

}  // namespace

void launch_reduce(Operands& operands, const kernels::View& folded, uint64_t reduced, DType dtype,
                   const kernels::View& out, FindVariant find) {
  const int64_t outputs = out.numel();
  if (outputs == 0) return;
  const auto is_reduced = [&](int64_t dim) { return ((reduced >> dim) & 1) != 0; };
  Dims out_strides(folded.shape.size());
  for (int64_t dim = folded.ndim(), stride = 1; dim-- > 0;) {
    out_strides[dim] = stride;
    if (!is_reduced(dim)) stride *= folded.shape[dim];
  }
  // Outputs are numbered in the order of the input's memory.
  Axes kept_axes;
  Axes folded_axes;
  Elements result = {.data = out.bytes, .dtype = out.dtype, .axes = {}};
  for (const int64_t dim : stride_order(folded.strides)) {
    extend(is_reduced(dim) ? folded_axes : kept_axes, {.size = folded.shape[dim], .stride = folded.strides[dim]});
    if (!is_reduced(dim)) extend(result.axes, {.size = folded.shape[dim], .stride = out_strides[dim]});
  }
  if (folded.numel() == 0) folded_axes = {{.size = 0, .stride = 1}};

  const int width = width_for(operands);
  const Pass first(kept_axes, folded_axes, width);
  const int64_t shares = first.best_shares();
  const DType lane = lane_dtype(dtype);
  std::optional<kernels::Scratch<std::byte>> partials;
  if (shares > 1) partials.emplace(shares * outputs * size_of(lane));
  operands.push_back({.data = partials ? partials->data() : nullptr, .dtype = lane, .axes = {{shares * outputs, 1}}});
  operands.push_back(std::move(result));

  const int64_t positions = std::max(folded.numel(), extent_of(folded.shape, folded.strides));
  const Variant variant = {
      .frame = frame_size_for(operands, positions, first.kept.rows.size() + first.folded.rows.size()), .width = width};
  const Launcher launcher = {operands, find(variant), variant, outputs, count_of(folded_axes)};
  launcher.run(first, shares, false);
  if (shares == 1) return;
  kept_axes.clear();
  extend(kept_axes, {.size = outputs, .stride = 1});
  launcher.run(Pass(kept_axes, {{.size = shares, .stride = outputs}}, width), 1, true);
}

}  // namespace oneflow::cuda
