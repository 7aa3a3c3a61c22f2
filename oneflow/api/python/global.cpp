#include "oneflow/api/python/module.h"
#include "oneflow/boxing/choice.h"
#include "oneflow/comm/world.h"
#include "oneflow/functional/global/report.h"
#include "oneflow/functional/global/shards.h"
#include "oneflow/functional/ops.h"
#include "oneflow/tensor/ambient.h"
#include "oneflow/vm/recorder.h"
#include "oneflow/vm/vm.h"

namespace oneflow::python {
namespace {

using Numbers = std::vector<int64_t>;

// In Python a split is the number of its dimension.
constexpr int64_t kBroadcast = -1;
constexpr int64_t kPartialSum = -2;

Sbp sbp_numbered(int64_t code) {
  if (code >= 0) return Sbp::split(code);
  return code == kPartialSum ? Sbp::partial() : Sbp();
}

int64_t number_of(Sbp sbp) {
  if (sbp.kind == Sbp::Split) return sbp.dim;
  return sbp.kind == Sbp::Partial ? kPartialSum : kBroadcast;
}

Numbers numbers_of(Ints items) { return {items.begin(), items.end()}; }

std::optional<int64_t> id_of(const Layout* layout) {
  return layout == nullptr ? std::nullopt : std::optional(layout->id);
}

const Placement* placement_in_world(bool on_gpus, const Numbers& mesh, const Numbers& ranks) {
  for (const int64_t rank : ranks) {
    require<ErrorKind::ValueError>(0 <= rank && rank < comm::world_size(), "placement(): there is no rank ", rank,
                                   " in a world of ", comm::world_size());
  }
  return Placement::of(mesh, ranks, on_gpus ? DeviceType::Cuda : DeviceType::Cpu);
}

int64_t intern_layout(bool on_gpus, const Numbers& mesh, const Numbers& ranks, const Numbers& codes) {
  Sbps sbps;
  for (const int64_t code : codes) {
    require<ErrorKind::ValueError>(kPartialSum <= code && code < kMaxRank, "there is no SBP ", code);
    sbps.push_back(sbp_numbered(code));
  }
  return Layout::of(placement_in_world(on_gpus, mesh, ranks), sbps)->id;
}

// The first item names the device of this rank's shards.
std::tuple<std::string, Numbers, Numbers, Numbers> describe_layout(int64_t id) {
  const Layout* layout = Layout::with_id(id);
  Numbers codes;
  for (const Sbp sbp : layout->sbps) codes.push_back(number_of(sbp));
  return {concat(global::shard_device(layout->placement)), numbers_of(layout->placement->mesh()),
          numbers_of(layout->placement->ranks()), codes};
}

std::pair<Numbers, Numbers> shard_box(int64_t id, const Numbers& shape, int64_t rank) {
  const Layout* layout = Layout::with_id(id);
  layout->check_fits(shape);
  const std::optional<Box> box = rank < 0 ? std::nullopt : layout->box_of(shape, rank);
  if (!box) fail<ErrorKind::ValueError>("rank ", rank, " is not among ", layout->placement);
  return {numbers_of(box->start), numbers_of(box->size)};
}

std::vector<Numbers> gather_numbers(const Numbers& numbers, const std::string& label) {
  const int64_t ranks = comm::world_size();
  if (ranks == 1 || is_dry_run) return std::vector<Numbers>(ranks, numbers);
  const vm::Recording now(nullptr);
  const int64_t count = std::ssize(numbers);
  const Tensor own = Tensor::allocate(Dims{count}, DType::Int64);
  const Tensor all = Tensor::allocate(Dims{ranks * count}, DType::Int64);
  std::ranges::copy(numbers, reinterpret_cast<int64_t*>(own.data()));
  functional::all_gather_(all, own, Dims(ranks, count), global::world_placement()->ranks(), label);
  vm::await_writes(all);
  std::vector<Numbers> rows;
  const auto* row = reinterpret_cast<const int64_t*>(all.data());
  for (int64_t rank = 0; rank < ranks; ++rank, row += count) rows.emplace_back(row, row + count);
  return rows;
}

// Returns the function that ends the observation, in any thread.
py::cpp_function observe_conversions(const py::function& note) {
  auto observer = std::make_shared<const global::ConversionObserver>(
      [note](const global::Conversion& c) { note(c.op, numbers_of(c.shape), c.dtype, c.from->id, c.to->id, c.bytes); });
  global::observe_conversions(observer);
  return py::cpp_function([observer]() mutable { observer.reset(); });
}

}  // namespace

void bind_global(py::module_& module) {
  module.def("_check_placement",
             [](const Numbers& mesh, const Numbers& ranks) { placement_in_world(false, mesh, ranks); });
  module.def("_intern_layout", intern_layout);
  module.def("_describe_layout", describe_layout);
  module.def("_shard_box", shard_box);
  module.def("_layout_id", [](const Tensor& tensor) { return id_of(tensor.layout()); });
  module.def("_storage_id", [](const Tensor& tensor) { return reinterpret_cast<uintptr_t>(&tensor.storage()); });
  module.def("_wrap_shard", [](const Tensor& shard, const Numbers& shape, int64_t id) {
    return global::wrap_shard(shard.alias(), shape, Layout::with_id(id));
  });
  module.def("_ambient_layout", [] { return id_of(ambient.layout); });
  module.def("_set_ambient_layout",
             [](std::optional<int64_t> id) { ambient.layout = id ? Layout::with_id(*id) : nullptr; });
  module.def("_force_candidate", [](size_t index) { boxing::forced_choice = {.index = index}; });
  module.def("_stop_forcing",
             [] { return std::exchange(boxing::forced_choice, {}).value_or(boxing::ForcedChoice()).most_seen; });
  module.def("_gather_numbers", gather_numbers);
  module.def("_observe_conversions", observe_conversions);
  module.def("_shared_generator_state", [](Generator& generator) {
    const GeneratorPtr shared = generator.shared();
    return std::tuple(shared->state().seed, shared->state().call, shared->is_agreed());
  });
  module.def("_set_shared_generator_state", [](Generator& generator, uint64_t seed, uint64_t call, bool agreed) {
    generator.shared()->set_state({.seed = seed, .call = call}, agreed);
  });
}

}  // namespace oneflow::python
