#include "oneflow/comm/world.h"

#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <utility>

#include "oneflow/comm/collective.h"
#include "oneflow/comm/endpoint.h"
#include "oneflow/comm/environment.h"
#include "oneflow/comm/mpi/mpi_transport.h"
#include "oneflow/comm/simulation.h"
#include "oneflow/device/host.h"

namespace oneflow::comm {
namespace {

constexpr int64_t kDefaultTimeout = 1800;
constexpr int64_t kLongestTimeout = 1'000'000'000;  // a clock's nanoseconds hold this with room to spare

// The world of this process. Nothing in it is ever destroyed, since its threads may outlive static destructors.
struct Process {
  Endpoint* endpoint = nullptr;
  MpiTransport* mpi = nullptr;  // null in a world of one
  Event* forming = nullptr;     // null once it has formed
  bool is_forked_copy = false;
  bool has_last_words = false;
} process;

std::optional<std::string> on_library_path() { return "libmpi.so.12"; }

MpiLocator locate_mpi = on_library_path;
std::atomic<double> chosen_timeout = 0;

// The one thread that has communicated, or no thread once there have been two.
std::atomic<std::thread::id> sole_speaker;
bool has_spoken = false;
std::atomic<bool> is_leaving = false;

void note_speaker() {
  const std::thread::id self = std::this_thread::get_id();
  sole_speaker = !std::exchange(has_spoken, true) || sole_speaker == self ? self : std::thread::id();
}

bool is_program_blocked() {
  const std::thread::id speaker = sole_speaker;
  return is_leaving || (speaker != std::thread::id() && speaker == host::blocked_thread());
}

Endpoint* current_endpoint() { return thread_endpoint != nullptr ? thread_endpoint : process.endpoint; }

Endpoint* working_endpoint() {
  return thread_endpoint == nullptr && process.is_forked_copy ? nullptr : current_endpoint();
}

// The child has none of the threads. A world of one can simply form again.
void after_fork_in_child() {
  if (process.mpi == nullptr && !process.is_forked_copy) {
    process = {};
  } else {
    process = {.endpoint = process.endpoint, .is_forked_copy = true};
  }
}

void at_exit(int status, void* /*unused*/) {
  leave(status);
  if (process.mpi != nullptr) process.mpi->halt();
}

void leave_at_exit() {
#ifdef __GLIBC__
  on_exit(at_exit, nullptr);
#else
  std::atexit([] { at_exit(0, nullptr); });
#endif
}

void start_forming() {
  [[maybe_unused]] static const int hooked = pthread_atfork(nullptr, nullptr, after_fork_in_child);
  const int64_t on_host = local_rank();
  if (world_size() == 1) {
    process.endpoint = new Endpoint(0, on_host, 1, std::move(simulate_transports(1)[0]));
    return;
  }
  const std::optional<std::string> library = locate_mpi();
  if (!library || process.endpoint != nullptr) return;  // another thread may have run meanwhile
  SessionSettings settings{
      .library = *library, .rank = rank(), .world_size = world_size(), .master = {}, .exits_file = {}};
  if (const char* path = std::getenv("ONEFLOW_LAUNCHER_EXITS")) settings.exits_file = path;
  if (!environment::has_process_manager()) settings.master = environment::master();
  const Clock::time_point deadline = deadline_after(timeout());
  process.mpi = new MpiTransport(settings, is_program_blocked);
  process.endpoint = new Endpoint(settings.rank, on_host, settings.world_size, std::unique_ptr<Transport>(process.mpi));
  process.forming = new Event(process.endpoint->stream({}).enqueue([mpi = process.mpi, deadline] {
    mpi->start(deadline);
    leave_at_exit();  // after MPI has set its own handlers, so as to run before them
  }));
}

}  // namespace

int64_t rank() {
  const Endpoint* endpoint = current_endpoint();
  return endpoint == nullptr ? environment::rank() : endpoint->rank();
}

int64_t local_rank() {
  const Endpoint* endpoint = current_endpoint();
  return endpoint == nullptr ? environment::local_rank() : endpoint->local_rank();
}

int64_t world_size() {
  const Endpoint* endpoint = current_endpoint();
  return endpoint == nullptr ? environment::world_size() : endpoint->world_size();
}

void join() {
  if (thread_endpoint != nullptr) return;
  if (process.endpoint == nullptr) start_forming();
  if (process.forming == nullptr) return;
  const Event forming = *process.forming;
  host::wait(forming);
  process.forming = nullptr;
  try {
    forming.get();
  } catch (const Error& error) {
    process = {};  // the caller may try again, on another port perhaps
    fail("the world could not form: ", error.what());
  }
}

bool has_joined() { return current_endpoint() != nullptr; }

void leave(int status) {
  if (process.mpi == nullptr || process.forming != nullptr) return;
  is_leaving = true;
  set_last_words(status == 0 ? "has exited" : concat("has exited with status ", status));
  try {
    if (status == 0 && process.endpoint->drain()) process.mpi->leave();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the fault is another rank's to report
  }
}

void set_mpi_locator(MpiLocator locator) { locate_mpi = locator; }

void set_last_words(const std::string& words) {
  if (process.mpi != nullptr && !std::exchange(process.has_last_words, true)) process.mpi->leave_last_words(words);
}

Event collectives_so_far() {
  Endpoint* endpoint = working_endpoint();
  return endpoint == nullptr ? Event() : endpoint->stream({}).enqueue([] {});
}

int64_t bytes_sent() {
  const Endpoint* endpoint = current_endpoint();
  return endpoint == nullptr ? 0 : endpoint->bytes_sent();
}

double timeout() {
  if (chosen_timeout == 0) {
    chosen_timeout = environment::integer("ONEFLOW_COMM_TIMEOUT", 1, kLongestTimeout).value_or(kDefaultTimeout);
  }
  return chosen_timeout;
}

void set_timeout(double seconds) {
  require<ErrorKind::ValueError>(seconds > 0, "the timeout must be positive, got ", seconds, " seconds");
  chosen_timeout = std::min<double>(seconds, kLongestTimeout);
}

Stream& stream_for(const Instruction& instruction) {
  timeout();  // read here, since a stream's thread may not touch the environment
  join();
  Endpoint* endpoint = working_endpoint();
  require(endpoint != nullptr, "a loader worker, or any process forked from a rank, cannot communicate");
  if (endpoint == process.endpoint) note_speaker();
  // A message that the user posts by itself has the parameters (tensor, peer, tag, ...).
  const std::span<const Param> params = instruction.op.params;
  if (params.size() < 3 || params[2].name != "tag") return endpoint->stream({});
  return endpoint->stream({.kind = params[0].written ? Lane::Receives : Lane::Sends,
                           .peer = instruction.args[1].as<int64_t>(),
                           .tag = instruction.args[2].as<int64_t>()});
}

std::string label_of(const Instruction& instruction) { return instruction.args.back().as<std::string>(); }

void report_failure(std::string_view label, const std::exception& error) {
  if (dynamic_cast<const Disagreement*>(&error) != nullptr) return;
  thread_endpoint->transport().abort(concat("rank ", rank(), " gave up in ", label, "(): ", error.what()));
}

}  // namespace oneflow::comm
