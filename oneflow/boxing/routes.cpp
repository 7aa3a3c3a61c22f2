#include "oneflow/boxing/routes.h"

#include <algorithm>

#include "oneflow/base/bits.h"

namespace oneflow::boxing {
namespace {

// Ranks that stand for one another: a source's replicas, or the holders of a target's terms.
struct Team {
  Dims ranks;
  Box box;
  int64_t turn;  // tells apart the teams that have the same box, to spread the traffic
  bool concerns_us;
};

int64_t index_along(const Placement& placement, Ints coordinates, uint32_t axes) {
  int64_t index = 0;
  for (size_t axis = 0; axis < placement.axes(); ++axis) {
    if (has_bit(axes, axis)) index = index * placement.mesh()[axis] + coordinates[axis];
  }
  return index;
}

std::vector<Team> teams_of(const Side& side, Sbp::Kind within, Sbp::Kind across, std::optional<int64_t> us) {
  const Placement& placement = *side.layout->placement;
  const uint32_t axes = side.layout->axes_of(within);
  std::vector<Team> teams;
  for (const int64_t rank : placement.ranks()) {
    const Dims coordinates = placement.coordinates_of(rank).value_or(Dims());
    if (index_along(placement, coordinates, axes) != 0) continue;
    Dims ranks = placement.group(coordinates, axes);
    const bool concerns_us = !us || std::ranges::find(ranks, *us) != ranks.end();
    teams.push_back({std::move(ranks), side.held_by(rank).value_or(Box()),
                     index_along(placement, coordinates, side.layout->axes_of(across)), concerns_us});
  }
  return teams;
}

// Which of the target's terms a source's piece goes into. It is the same for all replicas, or they would differ, and
// if it can be, the one that a holder of the piece has.
int64_t term_for(const Team& senders, const Layout& target) {
  for (const int64_t rank : senders.ranks) {
    const std::optional<Dims> coordinates = target.placement->coordinates_of(rank);
    if (coordinates) return index_along(*target.placement, *coordinates, target.axes_of(Sbp::Partial));
  }
  return senders.turn;
}

// Nothing travels if the receiver holds the piece.
std::pair<int64_t, int64_t> pair_up(const Team& senders, const Team& receivers, int64_t term) {
  const int64_t receiver = receivers.ranks[term % std::ssize(receivers.ranks)];
  if (std::ranges::find(senders.ranks, receiver) != senders.ranks.end()) return {receiver, receiver};
  return {senders.ranks[receivers.turn % std::ssize(senders.ranks)], receiver};
}

}  // namespace

std::optional<Box> Side::held_by(int64_t rank) const {
  const std::optional<Box> box = layout->box_of(shape, rank);
  return box ? std::optional(box->intersect(region).relative_to(region)) : std::nullopt;
}

std::vector<Route> plan_routes(const Side& from, const Side& to, std::optional<int64_t> rank) {
  const std::vector<Team> targets = teams_of(to, Sbp::Partial, Sbp::Broadcast, rank);
  std::vector<Route> routes;
  for (const Team& source : teams_of(from, Sbp::Broadcast, Sbp::Partial, rank)) {
    const int64_t term = term_for(source, *to.layout);
    for (const Team& target : targets) {
      if (!source.concerns_us && !target.concerns_us) continue;
      Box box = source.box.intersect(target.box);
      if (box.empty()) continue;
      const auto [sender, receiver] = pair_up(source, target, term);
      if (!rank || sender == *rank || receiver == *rank) routes.push_back({sender, receiver, std::move(box)});
    }
  }
  return routes;
}

}  // namespace oneflow::boxing
