#include <algorithm>
#include <optional>

#include "oneflow/device/cuda/events.h"
#include "oneflow/device/out_of_memory.h"
#include "oneflow/kernels/cuda/cudnn/graph.h"
#include "oneflow/kernels/cuda/plan_cache.h"
#include "oneflow/kernels/scratch.h"

// Choosing an engine for a graph, and running it.
namespace oneflow::cuda::cudnn {
namespace {

using kernels::View;

constexpr int kTimedEngines = 10;
constexpr int kTimedRuns = 3;

struct Plan {
  Descriptor config;  // cuDNN does not promise that a plan outlives it
  Descriptor descriptor;
  int64_t workspace_bytes = 0;
};

// The last plan is the one in use. Those before it ran out of memory, but a CUDA Graph may still launch their code.
struct Plans {
  std::vector<Plan> chosen;
  bool has_no_engine = false;
};

struct Demands {
  bool exact_float32;
  bool deterministic;
  bool timed;
};

Demands demands_on(Operands operands) {
  const Settings& chosen = settings();
  return {(*operands.begin())->dtype == DType::Float32 && !chosen.cudnn_tf32,
          chosen.cudnn_deterministic || chosen.deterministic, chosen.cudnn_benchmark};
}

PlanKey key_of(Operands operands, std::initializer_list<int64_t> options, Demands demands) {
  PlanKey key = options;
  key.push_back(demands.exact_float32 + 2 * demands.deterministic + 4 * demands.timed);
  for (const View* view : operands) {
    key.push_back(*view ? alignment_of(view->bytes, kFullAlignment) * kDTypeCount + static_cast<int>(view->dtype) : 0);
    if (!*view) continue;
    key.append(view->shape.begin(), view->shape.end());
    key.append(view->strides.begin(), view->strides.end());
  }
  return key;
}

// Nothing if there is no memory for the workspace.
std::optional<cudnnStatus_t> execute(cudnnHandle_t handle, const Plan& plan, Operands operands) {
  std::optional<kernels::Scratch<std::byte>> workspace;
  try {
    if (plan.workspace_bytes > 0) workspace.emplace(plan.workspace_bytes);
  } catch (const OutOfMemory&) {
    return std::nullopt;
  }
  SmallVector<int64_t, 16> numbers;
  SmallVector<std::byte*, 16> addresses;
  for (const View* view : operands) {
    if (!*view) continue;
    addresses.push_back(view->bytes);
    numbers.push_back(std::ssize(addresses));
  }
  Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  pack.set_all(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, numbers)
      .set_all(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, addresses)
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, workspace ? workspace->data() : nullptr);
  return ONEFLOW_CUDA_TRY(cudnn, cudnnBackendExecute, handle, plan.descriptor.handle(), pack.finalize());
}

// The best first.
std::vector<Descriptor> suggested_configs(const Descriptor& graph, cudnnBackendHeurMode_t mode) try {
  Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph.handle())
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, mode)
      .finalize();
  const int64_t most = heuristics.read<cudnnBackendDescriptor_t>(CUDNN_ATTR_ENGINEHEUR_RESULTS, nullptr, 0);
  return heuristics.read_descriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, most);
} catch (const Unsupported&) {
  return {};
}

bool meets(const Descriptor& config, Demands demands) {
  const std::vector<Descriptor> engine =
      config.read_descriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1);
  cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT] = {};
  const int64_t count = engine.at(0).read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, notes, std::ssize(notes));
  return std::none_of(notes, notes + std::min(count, std::ssize(notes)), [&](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && demands.exact_float32) ||
           (note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC && demands.deterministic);
  });
}

float milliseconds_of(FunctionRef<void()> queue_work) {
  const RunningOp& op = running_op();
  DriverEvent start(op.device, CU_EVENT_DEFAULT);
  DriverEvent end(op.device, CU_EVENT_DEFAULT);
  start.record_on(op.stream);
  queue_work();
  end.record_on(op.stream);
  end.synchronize();
  return start.milliseconds_until(end);
}

// Tries the engines that cuDNN suggests. A plan counts only once it has run, since some fail no earlier than that.
class Search {
 public:
  Search(cudnnHandle_t handle, Operands operands, Demands demands, int64_t most_workspace)
      : handle_(handle), operands_(operands), demands_(demands), most_workspace_(most_workspace) {}

  // The results are those of the plan that it returns.
  std::optional<Plan> run(FunctionRef<void(Graph&)> describe) try {
    Graph graph(operands_);
    describe(graph);
    const Descriptor& operations = graph.finalize(handle_);
    const size_t wanted = demands_.timed && !running_op().capturing ? kTimedEngines : 1;
    std::vector<Plan> working;
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      for (Descriptor& config : suggested_configs(operations, mode)) {
        if (std::optional<Plan> plan = try_config(std::move(config))) working.push_back(std::move(*plan));
        if (working.size() == wanted) break;
      }
      if (!working.empty()) return working.size() == 1 ? std::move(working[0]) : quickest_of(working);
    }
    // To go on without cuDNN after a real failure would only hide it behind a slow kernel.
    if (failure_) std::rethrow_exception(failure_);
    return std::nullopt;
  } catch (const Unsupported&) {
    return std::nullopt;
  }

  bool lacked_memory() const { return lacked_memory_; }

 private:
  std::optional<Plan> try_config(Descriptor config) {
    if (!meets(config, demands_)) return std::nullopt;
    Plan plan = {.config = std::move(config), .descriptor = Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)};
    plan.descriptor.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, plan.config.handle());
    if (!succeeded("cudnnBackendFinalize", plan.descriptor.try_to_finalize())) return std::nullopt;
    plan.descriptor.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, &plan.workspace_bytes, 1);
    if (plan.workspace_bytes > most_workspace_ || !runs(plan)) return std::nullopt;
    return plan;
  }

  bool runs(const Plan& plan) {
    if (const auto status = execute(handle_, plan, operands_)) return succeeded("cudnnBackendExecute", *status);
    lacked_memory_ = true;
    most_workspace_ = plan.workspace_bytes / 2;
    return false;
  }

  bool succeeded(const char* call, cudnnStatus_t status) try {
    if (!is_unsupported(status)) check_status(Library::cudnn, call, status);
    return status == CUDNN_STATUS_SUCCESS;
  } catch (const Error&) {
    failure_ = std::current_exception();
    return false;
  }

  std::optional<Plan> quickest_of(std::vector<Plan>& plans) {
    Plan* quickest = nullptr;
    float least = 0;
    for (Plan& plan : plans) {
      bool ran = true;
      const float elapsed = milliseconds_of([&] {
        for (int i = 0; i < kTimedRuns; ++i) ran = ran && runs(plan);
      });
      if (!ran || (quickest != nullptr && elapsed >= least)) continue;
      quickest = &plan;
      least = elapsed;
    }
    if (quickest == nullptr || !runs(*quickest)) return std::nullopt;
    return std::move(*quickest);
  }

  cudnnHandle_t handle_;
  Operands operands_;
  Demands demands_;
  int64_t most_workspace_;
  bool lacked_memory_ = false;
  std::exception_ptr failure_;
};

// Enough to lay every operand out anew, which the quick engines may do, but not for the largest Fourier transforms.
int64_t workspace_limit(Operands operands) {
  int64_t bytes = 0;
  for (const View* view : operands) bytes += view->numel() * size_of(view->dtype);
  return std::max<int64_t>(4 * bytes, running_op().properties->total_bytes / 32);
}

}  // namespace

bool run(Operands operands, std::initializer_list<int64_t> options, FunctionRef<void(Graph&)> describe) {
  auto& cache = PlanCache<cudnnHandle_t, Plans>::of_running_op();
  const std::scoped_lock lock(cache.mutex);
  const Demands demands = demands_on(operands);
  Plans& plans = cache[key_of(operands, options, demands)];
  if (plans.has_no_engine) return false;

  if (cache.handle == nullptr) ONEFLOW_CUDA_CALL(cudnn, cudnnCreate, &cache.handle);
  ONEFLOW_CUDA_CALL(cudnn, cudnnSetStream, cache.handle, running_op().stream);
  const bool is_new = plans.chosen.empty();
  if (const auto status = is_new ? std::nullopt : execute(cache.handle, plans.chosen.back(), operands)) {
    check_status(Library::cudnn, "cudnnBackendExecute", *status);
    return true;
  }

  Search search(cache.handle, operands, demands,
                is_new ? workspace_limit(operands) : plans.chosen.back().workspace_bytes / 2);
  std::optional<Plan> plan = search.run(describe);
  if (plan) plans.chosen.push_back(std::move(*plan));
  plans.has_no_engine = plans.chosen.empty() && !search.lacked_memory();
  return plan.has_value();
}

}  // namespace oneflow::cuda::cudnn
