#include "oneflow/tensor/layout.h"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "oneflow/base/bits.h"
#include "oneflow/base/error.h"
#include "oneflow/base/immortal.h"

namespace oneflow {
namespace {

constexpr int64_t kMaxRanks = int64_t{1} << 20;

struct Registry {
  std::recursive_mutex mutex;
  std::map<std::vector<int64_t>, const Placement*> placements;
  std::map<std::pair<const Placement*, uint64_t>, const Layout*> layouts;
  std::deque<const Layout*> by_id;
};

Registry& registry() {
  static auto& instance = immortal<Registry>();
  return instance;
}

uint64_t pack(const Sbps& sbps) {
  uint64_t key = 0;
  for (const Sbp sbp : sbps) key = (key << 8U) | (uint64_t{sbp.dim} << 2U) | sbp.kind;
  return key;
}

}  // namespace

Placement::Placement(Ints mesh, Ints ranks, DeviceType type)
    : type_(type), mesh_(mesh), ranks_(ranks.begin(), ranks.end()) {
  require<ErrorKind::ValueError>(!mesh.empty() && mesh.size() <= kMaxMeshAxes, "a mesh has 1 to ", kMaxMeshAxes,
                                 " axes, got shape ", mesh);
  require<ErrorKind::ValueError>(!ranks.empty() && checked_numel(mesh) == std::ssize(ranks), "the ranks ", ranks,
                                 " do not fill a mesh of shape ", mesh);
  for (int64_t position = 0; position < std::ssize(ranks); ++position) {
    const int64_t rank = ranks[position];
    require<ErrorKind::ValueError>(0 <= rank && rank < kMaxRanks, "there is no rank ", rank);
    if (rank >= std::ssize(positions_)) positions_.resize(rank + 1, -1);
    require<ErrorKind::ValueError>(positions_[rank] < 0, "rank ", rank, " appears twice in ", ranks);
    positions_[rank] = position;
  }
}

const Placement* Placement::of(Ints mesh, Ints ranks, DeviceType type) {
  std::vector<int64_t> key(ranks.begin(), ranks.end());
  key.push_back(-1 - static_cast<int64_t>(type));
  key.insert(key.end(), mesh.begin(), mesh.end());
  const std::scoped_lock lock(registry().mutex);
  const Placement*& placement = registry().placements[key];
  if (placement == nullptr) placement = new Placement(mesh, ranks, type);
  return placement;
}

std::optional<Dims> Placement::coordinates_of(int64_t rank) const {
  if (rank >= std::ssize(positions_) || positions_[rank] < 0) return std::nullopt;
  Dims coordinates(axes());
  int64_t position = positions_[rank];
  for (size_t axis = axes(); axis-- > 0; position /= mesh_[axis]) coordinates[axis] = position % mesh_[axis];
  return coordinates;
}

Dims Placement::group(Ints coordinates, uint32_t axes) const {
  Dims members = {0};
  for (size_t axis = 0; axis < mesh_.size(); ++axis) {
    const bool varies = has_bit(axes, axis);
    Dims longer;
    for (const int64_t position : members) {
      for (int64_t i = 0; i < (varies ? mesh_[axis] : 1); ++i) {
        longer.push_back(position * mesh_[axis] + (varies ? i : coordinates[axis]));
      }
    }
    members = std::move(longer);
  }
  for (int64_t& member : members) member = ranks_[member];
  return members;
}

Box Box::intersect(const Box& other) const {
  Box common = *this;
  for (size_t dim = 0; dim < size.size(); ++dim) {
    const int64_t end = std::min(start[dim] + size[dim], other.start[dim] + other.size[dim]);
    common.start[dim] = std::max(start[dim], other.start[dim]);
    common.size[dim] = std::max<int64_t>(end - common.start[dim], 0);
  }
  return common;
}

Box Box::relative_to(const Box& other) const {
  Box moved = *this;
  for (size_t dim = 0; dim < size.size(); ++dim) moved.start[dim] -= other.start[dim];
  return moved;
}

const Layout* Layout::of(const Placement* placement, const Sbps& sbps) {
  require(sbps.size() == placement->axes(), "a mesh of shape ", placement->mesh(), " needs ", placement->axes(),
          " SBPs, one for each axis, got ", sbps.size());
  const std::scoped_lock lock(registry().mutex);
  const Layout*& known = registry().layouts[{placement, pack(sbps)}];
  if (known != nullptr) return known;
  auto* layout = new Layout{.placement = placement, .sbps = sbps, .id = std::ssize(registry().by_id), .settled = {}};
  known = registry().by_id.emplace_back(layout);
  Sbps settled = sbps;
  std::ranges::replace(settled, Sbp::partial(), Sbp());
  layout->settled = of(placement, settled);
  any_made_ = true;
  return layout;
}

const Layout* Layout::broadcast_on(const Placement* placement) { return of(placement, Sbps(placement->axes())); }

const Layout* Layout::with_id(int64_t id) {
  const std::scoped_lock lock(registry().mutex);
  require<ErrorKind::ValueError>(0 <= id && id < std::ssize(registry().by_id), "there is no layout ", id);
  return registry().by_id[id];
}

uint32_t Layout::axes_of(Sbp::Kind kind) const {
  uint32_t axes = 0;
  for (size_t axis = 0; axis < sbps.size(); ++axis) {
    if (sbps[axis].kind == kind && placement->mesh()[axis] > 1) axes |= 1U << axis;
  }
  return axes;
}

int64_t Layout::parts_of(int64_t dim) const {
  int64_t parts = 1;
  for (size_t axis = 0; axis < sbps.size(); ++axis) {
    if (sbps[axis].splits(dim)) parts *= placement->mesh()[axis];
  }
  return parts;
}

Box Layout::box_at(Ints shape, Ints coordinates) const {
  Box box = Box::all_of(shape);
  for (size_t axis = 0; axis < sbps.size(); ++axis) {
    if (sbps[axis].kind != Sbp::Split) continue;
    const size_t dim = sbps[axis].dim;
    const int64_t index = coordinates[axis];
    const int64_t least = box.size[dim] / placement->mesh()[axis];
    const int64_t longer = box.size[dim] % placement->mesh()[axis];
    box.start[dim] += index * least + std::min(index, longer);
    box.size[dim] = least + (index < longer ? 1 : 0);
  }
  return box;
}

std::optional<Box> Layout::box_of(Ints shape, int64_t rank) const {
  const std::optional<Dims> coordinates = placement->coordinates_of(rank);
  return coordinates ? std::optional(box_at(shape, *coordinates)) : std::nullopt;
}

void Layout::check_fits(Ints shape) const {
  require(fitted_to(std::ssize(shape)) == this, "a tensor of shape ", shape, " lacks a dimension that ", this,
          " splits");
}

const Layout* Layout::fitted_to(int64_t ndim) const {
  const auto is_beyond = [&](Sbp sbp) { return sbp.kind == Sbp::Split && sbp.dim >= ndim; };
  if (std::ranges::none_of(sbps, is_beyond)) return this;
  Sbps fitted = sbps;
  std::ranges::replace_if(fitted, is_beyond, Sbp());
  return of(placement, fitted);
}

void append_text(std::string& text, const Placement* placement) {
  text += concat(placement->type() == DeviceType::Cuda ? "the GPUs of ranks " : "ranks ", placement->ranks());
  if (placement->axes() > 1) text += concat(" in a mesh ", placement->mesh());
}

void append_text(std::string& text, const Layout* layout) {
  for (const Sbp& sbp : layout->sbps) {
    text += &sbp == layout->sbps.begin() ? "(" : ", ";
    if (sbp.kind == Sbp::Split) {
      text += concat("split(", sbp.dim, ")");
    } else {
      text += sbp.kind == Sbp::Partial ? "partial_sum" : "broadcast";
    }
  }
  text += concat(") on ", layout->placement);
}

}  // namespace oneflow
