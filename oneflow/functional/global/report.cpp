#include "oneflow/functional/global/report.h"

#include <vector>

#include "oneflow/boxing/steps.h"
#include "oneflow/tensor/ambient.h"

namespace oneflow::global {
namespace {

thread_local std::vector<std::weak_ptr<const ConversionObserver>> observers;

bool is_observed() {
  std::erase_if(observers, [](const auto& observer) { return observer.expired(); });
  return !observers.empty();
}

void report(Ints shape, DType dtype, const Layout* from, const Layout* to, int64_t elements) {
  const Conversion conversion = {current_op(), shape, dtype, from, to, elements * size_of(dtype)};
  // A copy, since an observer may start or end observations.
  for (const auto& each : std::vector(observers)) {
    if (const auto observer = each.lock()) (*observer)(conversion);
  }
}

}  // namespace

std::string current_op() { return std::string(ambient.op); }

void observe_conversions(std::weak_ptr<const ConversionObserver> observer) { observers.push_back(std::move(observer)); }

void report_conversion(Ints shape, DType dtype, const Layout* from, const Layout* to) {
  if (!is_observed()) return;
  int64_t elements = 0;
  for (const boxing::Step& step : boxing::plan_steps(shape, from, to)) elements += boxing::elements_sent(shape, step);
  report(shape, dtype, from, to, elements);
}

void report_exchange(DType dtype, const boxing::Side& from, const boxing::Side& to) {
  if (is_observed()) report(from.region.size, dtype, from.layout, to.layout, boxing::elements_sent(from, to));
}

}  // namespace oneflow::global
