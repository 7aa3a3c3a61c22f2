#pragma once

#include <span>
#include <string_view>

namespace oneflow::cuda {

// Device code that is generated from ops.yaml. It defines the struct NAME_formula, whose `of` is the formula.
struct FormulaText {
  std::string_view name;  // an op's, which a reduction's further formulas follow with _prepare and _finish
  std::span<const std::string_view> callees;
  std::string_view text;
};

// Sorted by name.
std::span<const FormulaText> formula_texts();

}  // namespace oneflow::cuda
