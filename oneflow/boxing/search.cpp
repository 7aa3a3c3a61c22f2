#include "oneflow/boxing/search.h"

#include <algorithm>
#include <map>

#include "oneflow/boxing/choice.h"

namespace oneflow::boxing {
namespace {

// What a byte of parameter on a rank counts as, in bytes sent. It is small, so it mostly breaks ties.
constexpr double kMemoryRatio = 0.05;

// The search stops after replaying this many calls, though never before it has tried kLeastTries layouts.
constexpr size_t kMostReplayedCalls = 3'000'000;
constexpr size_t kLeastTries = 900;

// Descends from the classic plans, changing one role's or one variable's SBP on one axis at a time.
class Search {
 public:
  Search(const Dataflow& dataflow, std::span<const Variable> variables, double compute_ratio)
      : dataflow_(dataflow), variables_(variables), compute_ratio_(compute_ratio) {
    std::map<int64_t, Team> by_role;
    for (const Variable& variable : variables) {
      by_role[variable.role].push_back(variable.memory);
      singles_.push_back({variable.memory});
      axes_ = std::max(axes_, dataflow.memory(variable.memory).layout->sbps.size());
    }
    for (auto& [role, team] : by_role) roles_.push_back(std::move(team));
  }

  Dataflow::Layouts run() {
    std::vector<Plan> starts = classic_plans();
    const size_t tries = std::max(kLeastTries, kMostReplayedCalls / std::max<size_t>(dataflow_.size(), 1));
    // The first change that helps is taken, so going from the last layer finds other plans than from the first.
    const std::vector<Team> backwards(roles_.rbegin(), roles_.rend());
    for (size_t i = 0, count = starts.size(); i < count; ++i) {
      starts.push_back(starts[i]);
      descend(starts.back(), backwards, tries / (3 * count));
      descend(starts[i], roles_, tries / (3 * count));
    }
    Plan best = std::move(*std::ranges::min_element(starts, {}, &Plan::cost));
    if (singles_.size() != roles_.size()) descend(best, singles_, tries / 3);
    return std::move(best.layouts);
  }

 private:
  using Team = std::vector<size_t>;  // of memories

  struct Plan {
    Dataflow::Layouts layouts;
    double cost = 0;
  };

  double cost_of(const Dataflow::Layouts& layouts) const {
    const Dataflow::Cost run = dataflow_.cost(layouts);
    double cost = run.flops * compute_ratio_ + run.bytes_sent;
    for (const Variable& variable : variables_) {
      const Dataflow::Memory& memory = dataflow_.memory(variable.memory);
      const Dims& shape = memory.geometry.shape;
      const Layout* layout = layouts[variable.memory];
      const auto ranks = static_cast<double>(layout->placement->ranks().size());
      const int64_t held = product(layout->box_at(shape, Dims(layout->sbps.size(), 0)).size) * size_of(memory.dtype);
      cost += variable.is_input ? bytes_to_convert(shape, memory.dtype, memory.layout, layout) / ranks
                                : static_cast<double>(held) * kMemoryRatio;
    }
    return cost;
  }

  // False if that is no change, or if the tensor is too small for it.
  bool set(Dataflow::Layouts& layouts, size_t memory, size_t axis, Sbp sbp) const {
    const Layout* layout = layouts[memory];
    const Dims& shape = dataflow_.memory(memory).geometry.shape;
    if (axis >= layout->sbps.size() || layout->sbps[axis] == sbp) return false;
    if (sbp.kind == Sbp::Split && (sbp.dim >= shape.size() || shape[sbp.dim] < layout->placement->mesh()[axis])) {
      return false;
    }
    Sbps sbps = layout->sbps;
    sbps[axis] = sbp;
    layouts[memory] = Layout::of(layout->placement, sbps);
    return true;
  }

  // The user's layouts, and each way to have some leading axes split the inputs and the rest the parameters or nothing.
  std::vector<Plan> classic_plans() const {
    std::vector<Plan> plans = {{dataflow_.recorded_layouts()}};
    for (size_t data_axes = 0; data_axes <= axes_; ++data_axes) {
      for (const bool splits_parameters : {true, false}) {
        if (data_axes == axes_ && !splits_parameters) continue;
        Dataflow::Layouts& layouts = plans.emplace_back(dataflow_.recorded_layouts()).layouts;
        for (const Variable& variable : variables_) {
          for (size_t axis = 0; axis < axes_; ++axis) {
            const bool splits = variable.is_input ? axis < data_axes : axis >= data_axes && splits_parameters;
            set(layouts, variable.memory, axis, Sbp());
            if (splits) set(layouts, variable.memory, axis, Sbp::split(0));
          }
        }
      }
    }
    for (Plan& plan : plans) plan.cost = cost_of(plan.layouts);
    return plans;
  }

  void descend(Plan& plan, std::span<const Team> teams, size_t tries) const {
    for (bool improved = true; std::exchange(improved, false);) {
      for (const Team& team : teams) {
        const int64_t dims = std::ssize(dataflow_.memory(team[0]).geometry.shape);
        for (size_t axis = 0; axis < axes_; ++axis) {
          for (int64_t dim = -1; dim < dims; ++dim) {
            Plan tried = plan;
            bool changed = false;
            for (const size_t memory : team) {
              changed |= set(tried.layouts, memory, axis, dim < 0 ? Sbp() : Sbp::split(dim));
            }
            if (!changed) continue;
            if (tries-- == 0) return;
            tried.cost = cost_of(tried.layouts);
            if (tried.cost >= plan.cost) continue;
            plan = std::move(tried);
            improved = true;
          }
        }
      }
    }
  }

  const Dataflow& dataflow_;
  std::span<const Variable> variables_;
  double compute_ratio_;
  size_t axes_ = 0;
  std::vector<Team> roles_;
  std::vector<Team> singles_;
};

}  // namespace

std::vector<const Layout*> search_layouts(const Dataflow& dataflow, std::span<const Variable> variables,
                                          double compute_ratio) {
  const Dataflow::Layouts layouts = Search(dataflow, variables, compute_ratio).run();
  std::vector<const Layout*> chosen;
  for (const Variable& variable : variables) chosen.push_back(layouts[variable.memory]);
  return chosen;
}

}  // namespace oneflow::boxing
