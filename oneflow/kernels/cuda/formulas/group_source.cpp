#include "oneflow/kernels/cuda/formulas/group_source.h"

#include <algorithm>
#include <array>

#include "oneflow/kernels/loops.h"

namespace oneflow::cuda {
namespace {

std::string_view type_of(DType dtype) {
  constexpr std::array<std::string_view, kDTypeCount> kTypes = {"bool",    "uint8_t", "int8_t",   "int16_t", "int32_t",
                                                                "int64_t", "Float16", "BFloat16", "float",   "double"};
  return kTypes[static_cast<int>(dtype)];
}

std::string converted(std::string_view value, DType dtype) {
  return concat("convert<", type_of(dtype), ">(", value, ")");
}
std::string pack_of(DType dtype) { return concat("Pack<", type_of(dtype), ", kWidth>"); }

// Prints the program that MapKernel and ReduceKernel run.
class Printer {
 public:
  explicit Printer(const Group& group) : group_(group) {}

  GroupSource print(Variant variant) {
    constexpr std::array kFrames = {"SmallFrame", "LargeFrame", "WideFrame"};
    const std::string_view kind = group_.reduction ? "reduce" : "map";
    const std::string_view last = group_.reduction ? group_.reduction->op : group_.steps.back().op;
    const std::string name = concat(last.empty() ? "copy" : last, "_program");  // for profilers to show

    std::string members = concat("  using Frame = ", kFrames[static_cast<int>(variant.frame)], ";\n",
                                 "  static constexpr int kWidth = ", variant.width, ";\n");
    if (group_.reduction) members += reduction_members(*group_.reduction);
    members += run_function();
    return {.text = concat("#include \"oneflow/kernels/cuda/formulas/", kind, ".cuh\"\n",
                           formulas_.empty() ? "" : "#include \"oneflow/kernels/cuda/formulas/formula.cuh\"\n",
                           "namespace oneflow::cuda {\n", formulas_, "struct ", name, " {\n", members, "};\n}\n"),
            .body = concat("oneflow::cuda::", group_.reduction ? "Reduce" : "Map", "Kernel<oneflow::cuda::", name, ">"),
            .divides_integers = divides_integers_};
  }

 private:
  // All loads come first and all stores last, so an operand may be written in place.
  std::string run_function() {
    std::string loads;
    std::string steps;
    std::string stores;
    size_t value = 0;
    for (const auto [dtype, is_single] : group_.inputs) {
      const std::string load = is_single ? concat("load_single<", type_of(dtype), ">(", value, ")")
                                         : concat("load<", type_of(dtype), ", kWidth>(", value, ", lanes)");
      loads += concat("    const auto value", value++, " = frame.", load, ";\n");
    }
    for (const Group::Step& step : group_.steps) {
      loads += concat("    ", pack_of(step.result), " value", value, ";\n");
      steps += concat("      value", value++, ".set(i, ", converted(expression(step), step.result), ");\n");
    }
    for (size_t i = 0; i < group_.stored.size(); ++i) {
      stores += concat("    frame.store(", group_.inputs.size() + i, ", lanes, value", group_.stored[i], ");\n");
    }
    if (const auto& reduction = group_.reduction) {
      const DType lane = lane_dtype(reduction->dtype);
      const std::string term = converted(lane_of(reduction->inputs[0]), lane);
      loads += concat("    ", pack_of(lane), " terms;\n");
      steps +=
          concat("      terms.set(i, ", call_if_defined(concat(reduction->op, "_prepare"), lane, term, term), ");\n");
      stores += "    return terms;\n";
    }
    return concat("  static auto run(const Frame& frame, Lanes<Frame::Index> lanes) {\n",
                  divides_integers_ ? "    division_by_zero() = frame.fault;\n" : "", loads,
                  "    ONEFLOW_UNROLL\n    for (int i = 0; i < kWidth; ++i) {\n", steps, "    }\n", stores, "  }\n");
  }

  std::string reduction_members(const Group::Step& step) {
    const DType lane = lane_dtype(step.dtype);
    const std::string combined = call(step.op, lane, "a, b");
    const std::string finished = call_if_defined(concat(step.op, "_finish"), lane, "total, count", "total");
    return concat("  static constexpr int kOperands = ", group_.inputs.size() + group_.stored.size(), ";\n",
                  "  using Total = ", type_of(lane), ";\n  using Result = ", type_of(step.result), ";\n",
                  "  static Total identity() { return constant<Total>(", step.op, "_formula::kIdentity); }\n",
                  "  static Total combine(Total a, Total b) { return ", combined, "; }\n",
                  "  static Total finish(Total total, [[maybe_unused]] Total count) { return ", finished, "; }\n");
  }

  std::string lane_of(size_t value) const {
    return concat("value", value, value < group_.inputs.size() && group_.inputs[value].is_single ? "" : "[i]");
  }

  std::string expression(const Group::Step& step) {
    if (step.op.empty()) return lane_of(step.inputs[0]);
    const DType lane = lane_dtype(step.dtype);
    std::string arguments;
    for (const size_t input : step.inputs)
      arguments += concat(arguments.empty() ? "" : ", ", converted(lane_of(input), lane));
    return call(step.op, lane, arguments);
  }

  std::string call_if_defined(std::string_view name, DType lane, std::string_view arguments,
                              std::string_view otherwise) {
    return find_formula(name) != nullptr ? call(name, lane, arguments) : std::string(otherwise);
  }

  std::string call(std::string_view name, DType lane, std::string_view arguments) {
    define(name, lane);
    return concat(name, "_formula::of(", arguments, ")");
  }

  void define(std::string_view name, DType lane) {
    const FormulaText* formula = find_formula(name);
    require(formula != nullptr, "the CUDA plugin has no formula named ", name);
    for (const std::string_view callee : formula->callees) define(callee, lane);
    const auto uses = [&](std::string_view word) { return formula->text.find(word) != std::string_view::npos; };
    divides_integers_ |= !is_floating(lane) && (uses("math::divide") || uses("math::fmod"));
    if (std::ranges::count(defined_, formula) > 0) return;
    defined_.push_back(formula);
    formulas_ += formula->text;
  }

  const Group& group_;
  std::vector<const FormulaText*> defined_;
  std::string formulas_;
  bool divides_integers_ = false;
};

}  // namespace

GroupSource group_source(const Group& group, Variant variant) { return Printer(group).print(variant); }

const FormulaText* find_formula(std::string_view name) {
  const std::span<const FormulaText> all = formula_texts();
  const auto found = std::ranges::lower_bound(all, name, {}, &FormulaText::name);
  return found != all.end() && found->name == name ? &*found : nullptr;
}

DType lane_dtype(DType dtype) { return kernels::kLaneDTypes[kernels::lane_index(dtype)]; }

}  // namespace oneflow::cuda
