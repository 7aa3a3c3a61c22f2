#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "oneflow/base/shape.h"
#include "oneflow/device/device.h"

// Where the elements of a global tensor are. Placements and layouts are interned and never freed, so they are
// passed by pointer and compared by address.
namespace oneflow {

inline constexpr size_t kMaxMeshAxes = 8;

// How the ranks along one axis of a mesh share a tensor.
struct Sbp {
  enum Kind : uint8_t { Broadcast, Split, Partial };

  Kind kind = Broadcast;
  uint8_t dim = 0;  // of a split

  static constexpr Sbp split(int64_t dim) { return {.kind = Split, .dim = static_cast<uint8_t>(dim)}; }
  static constexpr Sbp partial() { return {.kind = Partial}; }

  constexpr bool splits(int64_t dimension) const { return kind == Split && dim == dimension; }
  bool operator==(const Sbp&) const = default;
};

using Sbps = SmallVector<Sbp, kMaxMeshAxes>;

// An n-dimensional mesh of ranks, each of which uses its CPU or its GPU.
class Placement {
 public:
  // `ranks` lists the mesh in row-major order.
  static const Placement* of(Ints mesh, Ints ranks, DeviceType type = DeviceType::Cpu);

  DeviceType type() const { return type_; }
  const Dims& mesh() const { return mesh_; }
  size_t axes() const { return mesh_.size(); }
  Ints ranks() const { return ranks_; }

  std::optional<Dims> coordinates_of(int64_t rank) const;

  // The ranks that differ from these coordinates along the marked axes at most, in the mesh's order.
  Dims group(Ints coordinates, uint32_t axes) const;

 private:
  Placement(Ints mesh, Ints ranks, DeviceType type);

  DeviceType type_;
  Dims mesh_;
  std::vector<int64_t> ranks_;
  std::vector<int64_t> positions_;  // by rank; -1 for one outside
};

// A block of a tensor's elements.
struct Box {
  Dims start;
  Dims size;

  static Box all_of(Ints shape) { return {.start = Dims(shape.size(), 0), .size = shape}; }

  bool empty() const { return product(size) == 0; }
  Box intersect(const Box& other) const;
  // The same block, counted from the other's first element.
  Box relative_to(const Box& other) const;
  bool operator==(const Box&) const = default;
};

struct Layout {
  static const Layout* of(const Placement* placement, const Sbps& sbps);
  static const Layout* broadcast_on(const Placement* placement);
  static const Layout* with_id(int64_t id);

  // False in a program that has never made a layout, whose calls then skip all that concerns global tensors.
  static bool in_use() { return any_made_.load(std::memory_order_relaxed); }

  // The axes of more than one rank that have this kind of SBP, as bits.
  uint32_t axes_of(Sbp::Kind kind) const;

  // Into how many parts a dimension is cut.
  int64_t parts_of(int64_t dim) const;

  // What the rank at these coordinates holds of a tensor, or holds a term of.
  Box box_at(Ints shape, Ints coordinates) const;
  std::optional<Box> box_of(Ints shape, int64_t rank) const;

  // Throws if a dimension is split that a tensor of this shape lacks.
  void check_fits(Ints shape) const;
  // Broadcasts along the axes that split such a dimension.
  const Layout* fitted_to(int64_t ndim) const;

  const Placement* placement;
  Sbps sbps;
  int64_t id;
  const Layout* settled;  // with broadcast in place of partial_sum

 private:
  static inline std::atomic<bool> any_made_{false};
};

void append_text(std::string& text, const Placement* placement);
void append_text(std::string& text, const Layout* layout);

}  // namespace oneflow
