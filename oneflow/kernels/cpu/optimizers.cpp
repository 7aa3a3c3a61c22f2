#include <utility>

#include "oneflow/kernels/cpu/simd/exact.h"
#include "oneflow/kernels/cpu/simd/loop.h"
#include "oneflow/kernels/host/stretches.h"
#include "oneflow/kernels/portable/optimizers/adam.cuh"
#include "oneflow/kernels/portable/optimizers/adaptive.cuh"
#include "oneflow/kernels/portable/optimizers/sgd.cuh"

// Runs the optimizers' rules on vectors.
namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

using optimizers::Stretch;

template <class T, int Lists>
struct VectorElement : optimizers::Element<Vec<T>, Lists> {
  static Vec<T> sqrt(Vec<T> x) { return math::sqrt(x); }
};

// The arguments come by value: no store can alias a local copy, so their fields stay in registers.
template <class Rule, class T, unsigned Given, class Update, int... List>
[[gnu::flatten, gnu::noinline]] void update_vectors(const Update update, const Stretch stretch,
                                                    std::integer_sequence<int, List...> /*lists*/) {
  for_each_vector<T>(0, stretch.count, [&](auto lanes) {
    VectorElement<T, Rule::kLists> element = {{{}, Given}};
    const auto read = [&](int list) {
      if (element.has(list)) element[list] = lanes.load(stretch.data<T>(list));
    };
    const auto write = [&](int list) {
      if (element.has(list) && (Rule::kReadOnly >> list & 1) == 0) lanes.store(stretch.data<T>(list), element[list]);
    };
    (read(List), ...);
    update(element);
    (write(List), ...);
  });
}

// Each choice of the optional lists has a loop of its own, since testing for them slows it by a third.
template <class Rule, class T, unsigned Given = 0, int List = 0>
void update_given(const auto& update, const Stretch& stretch) {
  if constexpr (List == Rule::kLists) {
    update_vectors<Rule, T, Given>(update, stretch, std::make_integer_sequence<int, List>());
  } else {
    if constexpr ((Rule::kOptional >> List & 1) != 0) {
      if (stretch.bytes[List] == nullptr) return update_given<Rule, T, Given, List + 1>(update, stretch);
    }
    update_given<Rule, T, Given | 1U << List, List + 1>(update, stretch);
  }
}

}  // namespace

template <class Rule>
void update_stretch(const Rule& rule, float* const* scalars, const Stretch& stretch) {
  visit_floating(stretch.dtype, [&]<class T> { update_given<Rule, T>(rule.template at<T>(scalars), stretch); });
}

template void update_stretch(const optimizers::Sgd&, float* const*, const Stretch&);
template void update_stretch(const optimizers::AveragedSgd&, float* const*, const Stretch&);
template void update_stretch(const optimizers::Adam&, float* const*, const Stretch&);
template void update_stretch(const optimizers::RAdam&, float* const*, const Stretch&);
template void update_stretch(const optimizers::NAdam&, float* const*, const Stretch&);
template void update_stretch(const optimizers::Adamax&, float* const*, const Stretch&);
template void update_stretch(const optimizers::LambDirection&, float* const*, const Stretch&);
template void update_stretch(const optimizers::Adagrad&, float* const*, const Stretch&);
template void update_stretch(const optimizers::Adadelta&, float* const*, const Stretch&);
template void update_stretch(const optimizers::RmsProp&, float* const*, const Stretch&);
template void update_stretch(const optimizers::Rprop&, float* const*, const Stretch&);

}  // namespace oneflow::kernels::ONEFLOW_ISA
