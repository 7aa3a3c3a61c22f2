#include "oneflow/comm/mpi/session.h"

#include <array>
#include <csignal>
#include <cstdlib>
#include <future>

#include "oneflow/base/error.h"
#include "oneflow/comm/mpi/pmi.h"
#include "oneflow/comm/mpi/shared_memory.h"

namespace oneflow::comm {
namespace {

using std::chrono_literals::operator""ms;

// MPI takes its settings from the environment. They last for a scope, so that child processes do not inherit them.
class Variables {
 public:
  Variables() = default;
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;
  ~Variables() {
    for (const auto& [name, value] : previous_) value ? setenv(name, value->c_str(), 1) : unsetenv(name);
  }

  void set(const char* name, const std::string& value) {
    const char* old = std::getenv(name);
    previous_.emplace_back(name, old == nullptr ? std::nullopt : std::optional<std::string>(old));
    setenv(name, value.c_str(), 1);
  }

  // False if the user has made the choice.
  bool suggest(const char* name, const std::string& value) {
    if (std::getenv(name) != nullptr) return false;
    set(name, value);
    return true;
  }

 private:
  std::vector<std::pair<const char*, std::optional<std::string>>> previous_;
};

// MPICH and the libraries that it loads take over signals that are the program's own business. This gives them back.
class SignalHandlers {
 public:
  SignalHandlers() {
    for (size_t i = 0; i < kTaken.size(); ++i) sigaction(kTaken[i], nullptr, &previous_[i]);
  }
  SignalHandlers(const SignalHandlers&) = delete;
  SignalHandlers& operator=(const SignalHandlers&) = delete;
  ~SignalHandlers() {
    for (size_t i = 0; i < kTaken.size(); ++i) sigaction(kTaken[i], &previous_[i], nullptr);
  }

 private:
  static constexpr std::array kTaken = {SIGHUP, SIGUSR1, SIGSEGV, SIGBUS, SIGILL, SIGFPE};

  std::array<struct sigaction, kTaken.size()> previous_{};
};

// On a thread that can be left behind.
template <class Call>
std::future<int> call_aside(Call call) {
  std::packaged_task<int()> task(std::move(call));
  std::future<int> result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

bool is_ready(const std::future<int>& result) { return result.wait_for(20ms) == std::future_status::ready; }

}  // namespace

void Session::start(Clock::time_point deadline) {
  Variables variables;
  const SignalHandlers handlers;
  const bool is_users_choice = std::getenv("ONEFLOW_MPI_LIBRARY") != nullptr;
  // As it loads, the wheel's UCX would rewrite the code of mmap and its kin, under the feet of our other threads.
  if (!is_users_choice) variables.suggest("UCX_MEM_EVENTS", "no");
  mpi_ = std::make_unique<MpiLibrary>(settings_.library);
  int started = 0;
  mpi_->initialized(&started);
  require(started == 0, "MPI has been started before in this process, and can start only once");
  if (!settings_.master) return initialize(deadline);

  const int64_t rank = settings_.rank;
  const int64_t size = settings_.world_size;
  const bool shares_memory = shared_memory::has_room_for_queues(size);
  const std::string host = shares_memory ? shared_memory::identity() : concat("rank-", rank);
  if (!shares_memory) {
    // Even a rank that is alone on its host makes a queue, which it never uses.
    variables.suggest("MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_NUM_CELLS", "1");
    variables.suggest("MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_CELL_SIZE", "256");
  }
  const std::vector<std::string> hosts = meet(*settings_.master, host, deadline);
  // The wheel's default, UCX, cannot use TCP on loopback and can hang as it ends. Either would listen on every network.
  if (!is_users_choice && variables.suggest("MPIR_CVAR_CH4_NETMOD", "ofi") && variables.suggest("FI_PROVIDER", "tcp")) {
    variables.suggest("FI_TCP_IFACE", rendezvous_.load()->interface());
  }
  auto [ours, theirs] = Socket::pair();
  pmi_socket_ = std::move(theirs);
  variables.set("PMI_FD", concat(pmi_socket_.descriptor()));
  variables.set("PMI_RANK", concat(rank));
  variables.set("PMI_SIZE", concat(size));
  std::thread([this, socket = std::move(ours), hosts]() mutable {
    serve_pmi(std::move(socket), *rendezvous_, hosts);
  }).detach();
  initialize(deadline);
}

// Returns the host of each rank.
std::vector<std::string> Session::meet(const Address& master, const std::string& host, Clock::time_point deadline) {
  Rendezvous::Ticket ticket = {.address = master,
                               .rank = settings_.rank,
                               .world_size = settings_.world_size,
                               .host = host,
                               .exits_file = settings_.exits_file};
  auto rendezvous = std::make_unique<Rendezvous>(std::move(ticket), roster_, deadline);
  try {
    std::vector<std::string> hosts = rendezvous->await_world(deadline);
    rendezvous_ = rendezvous.release();
    return hosts;
  } catch (const Error& error) {
    rendezvous->announce_fault(error.what());
    throw;
  }
}

void Session::initialize(Clock::time_point deadline) {
  std::future<int> result = call_aside([this] {
    int provided = 0;
    return mpi_->init_thread(nullptr, nullptr, MpiLibrary::kThreadSerialized, &provided);
  });
  // A quick rank may be done with MPI, and gone, while this one is in the last steps.
  for (int rounds_in_trouble = 0; !is_ready(result);) {
    const std::optional<std::string> trouble = roster_.trouble();
    if ((trouble && ++rounds_in_trouble > 50) || Clock::now() > deadline) {
      shared_memory::unlink_queues();
      fail(trouble.value_or("some rank did not start MPI within the timeout"));
    }
  }
  if (const int error = result.get(); error != MpiLibrary::kSuccess) fail("cannot start MPI: ", mpi_->describe(error));
  shared_memory::unlink_queues();
  mpi_->comm_set_errhandler(MpiLibrary::kWorld, MpiLibrary::kErrorsReturn);
  int size = 0;
  mpi_->comm_size(MpiLibrary::kWorld, &size);
  require(size == settings_.world_size, "expected ", settings_.world_size, " ranks, but MPI has found ", size);
}

void Session::finish() {
  // All messages have arrived, so nothing is lost if it gets stuck.
  call_aside(mpi_->finalize).wait_for(3000ms);
}

}  // namespace oneflow::comm
