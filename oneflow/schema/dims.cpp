#include "oneflow/schema/dims.h"

namespace oneflow {
namespace {

// Matches one tensor's shape against its pattern.
class Matcher {
 public:
  Matcher(std::string_view param, const Pattern& pattern, Ints shape, Sizes& sizes)
      : param_(param), pattern_(pattern), shape_(shape), sizes_(sizes) {}

  void match(Args args) {
    Dims rest = shape_;
    for (const Axis& axis : pattern_.axes) {
      if (axis.anchor < 0) continue;
      check_rank(!rest.empty());
      const int64_t position = wrap_dim(args[axis.anchor].as<int64_t>(), std::ssize(rest));
      bind_one(axis, rest[position]);
      rest.erase(position);
    }
    int64_t spare = std::ssize(rest);
    bool elastic = false;
    for (const Axis& axis : pattern_.axes) {
      const std::optional<int64_t> length = length_of(axis);
      spare -= length.value_or(0);
      elastic |= !length;
    }
    check_rank(elastic ? spare >= 0 : spare == 0);
    Ints unmatched = rest;
    for (const Axis& axis : pattern_.axes) {
      if (axis.anchor >= 0) continue;
      const size_t length = length_of(axis).value_or(spare);
      if (axis.kind == Axis::One) {
        bind_one(axis, unmatched[0]);
      } else {
        bind_group(axis, unmatched.first(length));
      }
      unmatched = unmatched.subspan(length);
    }
  }

 private:
  std::optional<int64_t> length_of(const Axis& axis) const {
    if (axis.kind == Axis::One) return axis.anchor < 0 ? 1 : 0;
    if (axis.kind == Axis::Broadcast || axis.id == Axis::kUnnamed) return std::nullopt;
    const std::optional<Dims>& known = sizes_.groups[axis.id];
    return known ? std::optional(std::ssize(*known)) : std::nullopt;
  }

  void check_rank(bool fits) const {
    require(fits, param_, " has shape ", shape_, ", which has the wrong number of dimensions for (", pattern_.text,
            ")");
  }

  template <class T>
  void check_equal(const Axis& axis, const T& expected, const T& actual) const {
    require(expected == actual, param_, " has shape ", shape_, " for (", pattern_.text, "), but ", axis.name,
            " must be ", expected);
  }

  void bind_one(const Axis& axis, int64_t size) {
    if (axis.id == Axis::kUnnamed) return;
    std::optional<int64_t>& known = sizes_.dims[axis.id];
    if (known) check_equal(axis, *known, size);
    known = size;
  }

  void bind_group(const Axis& axis, Ints group) {
    if (axis.id == Axis::kUnnamed) return;
    std::optional<Dims>& known = sizes_.groups[axis.id];
    if (!known) {
      known = group;
    } else if (axis.kind == Axis::Broadcast) {
      known = broadcast_shapes(*known, group);
    } else {
      check_equal(axis, *known, Dims(group));
    }
  }

  std::string_view param_;
  const Pattern& pattern_;
  Ints shape_;
  Sizes& sizes_;
};

}  // namespace

void solve_dims(const OpDef& op, Args args, Sizes& sizes) {
  const DimsRule& rule = *op.dims;
  if (rule.bind != nullptr) rule.bind(args, sizes);
  for (const Pattern& pattern : rule.inputs) {
    for (const Tensor& tensor : args[pattern.param].tensors()) {
      Matcher(op.params[pattern.param].name, pattern, tensor.shape(), sizes).match(args);
    }
  }
  if (rule.derive != nullptr) rule.derive(args, sizes);
}

Dims output_shape(const Pattern& pattern, Args args, const Sizes& sizes) {
  const auto known = [](const auto& size, const Axis& axis) -> const auto& {
    if (!size) fail("no argument gives the size of ", axis.name);
    return *size;
  };
  Dims shape;
  for (const Axis& axis : pattern.axes) {
    if (axis.kind != Axis::One) {
      const Dims& group = known(sizes.groups[axis.id], axis);
      shape.append(group.begin(), group.end());
    } else if (axis.anchor < 0) {
      shape.push_back(known(sizes.dims[axis.id], axis));
    }
  }
  for (const Axis& axis : pattern.axes) {
    if (axis.anchor < 0) continue;
    shape.insert(wrap_dim(args[axis.anchor].as<int64_t>(), std::ssize(shape) + 1), known(sizes.dims[axis.id], axis));
  }
  return shape;
}

Labels label_dims(const Pattern& pattern, int64_t rank, Args args, const Sizes& sizes) {
  const auto is_elastic = [](const Axis& axis) {
    return axis.kind == Axis::Broadcast || (axis.kind == Axis::Group && axis.id == Axis::kUnnamed);
  };
  const auto full_length = [&](const Axis& axis) {
    return axis.kind == Axis::One ? 1 : std::ssize(sizes.groups[axis.id].value_or(Dims()));
  };
  int64_t spare = rank;
  for (const Axis& axis : pattern.axes) spare -= is_elastic(axis) ? 0 : full_length(axis);
  Labels labels;
  for (const Axis& axis : pattern.axes) {
    if (axis.anchor >= 0) continue;
    const int64_t length = is_elastic(axis) ? spare : full_length(axis);
    const bool grouped = axis.kind != Axis::One && axis.id != Axis::kUnnamed;
    for (int64_t i = 0; i < length; ++i) {
      labels.push_back({.name = grouped ? Sizes::kMaxDims + axis.id : axis.id,
                        .position = grouped ? full_length(axis) - length + i : 0,
                        .broadcasts = axis.kind == Axis::Broadcast});
    }
  }
  for (const Axis& axis : pattern.axes) {
    if (axis.anchor < 0) continue;
    labels.insert(wrap_dim(args[axis.anchor].as<int64_t>(), std::ssize(labels) + 1), {axis.id, 0, false});
  }
  return labels;
}

int64_t size_of(Label label, const Sizes& sizes) {
  if (label.name < Sizes::kMaxDims) return sizes.dims[label.name].value_or(0);
  return sizes.groups[label.name - Sizes::kMaxDims].value_or(Dims(label.position + 1))[label.position];
}

}  // namespace oneflow
