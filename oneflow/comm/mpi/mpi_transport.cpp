#include "oneflow/comm/mpi/mpi_transport.h"

#include <algorithm>
#include <thread>

#include "oneflow/base/error.h"
#include "oneflow/comm/batch.h"
#include "oneflow/comm/envelope.h"

namespace oneflow::comm {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

// Spins for about as long as a sleep would cost, and then sleeps for a fixed share of the time waited so far.
void back_off(Clock::duration idle) {
  if (idle < 100us) return std::this_thread::yield();
  std::this_thread::sleep_for(std::min<Clock::duration>(idle / 8, 2ms));
}

// A poll that takes this long has been copying part of some large message, and more will follow.
constexpr auto kBusyPoll = 30us;

constexpr auto kWatchPeriod = 20ms;

// Reports can be stale, and a message may be on its way, so a circle counts only once it has lasted.
constexpr int kCirclesForDeadlock = 6;

// Counts itself while it lives.
class Tally {
 public:
  explicit Tally(std::atomic<int>& count) : count_(count) { ++count_; }
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;
  ~Tally() { --count_; }

 private:
  std::atomic<int>& count_;
};

}  // namespace

void MpiTransport::start(Clock::time_point deadline) {
  session_.start(deadline);
  const std::scoped_lock lock(mutex_);
  is_running_ = true;
  notices_left_ = session_.settings().world_size - 1;
  expect_notice();
  std::thread([this] { keep_watch(); }).detach();
}

std::unique_lock<std::mutex> MpiTransport::lock_healthy() {
  std::unique_lock lock(mutex_);
  if (fault_) fail(*fault_);
  require(is_running_, "this rank has left the world");
  return lock;
}

void MpiTransport::check(int result, int64_t peer) const {
  if (result == MpiLibrary::kSuccess) return;
  fail("the link from rank ", session_.settings().rank, " to ", name_ranks({&peer, 1}),
       " broke: ", mpi().describe(result));
}

Request MpiTransport::send(int64_t peer, int tag, Bytes bytes) {
  const std::unique_lock lock = lock_healthy();
  MpiLibrary::Handle handle = 0;
  check(mpi().isend(bytes.data(), bytes.size(), MpiLibrary::kByte, peer, tag, MpiLibrary::kWorld, &handle), peer);
  return {.handle = handle, .peer = peer, .tag = tag, .sends = true};
}

Request MpiTransport::receive(int64_t peer, int tag, Bytes bytes) {
  const std::unique_lock lock = lock_healthy();
  const int source = peer == kAnyRank ? MpiLibrary::kAnySource : static_cast<int>(peer);
  MpiLibrary::Handle handle = 0;
  check(mpi().irecv(bytes.data(), bytes.size(), MpiLibrary::kByte, source, tag, MpiLibrary::kWorld, &handle), peer);
  return {.handle = handle, .peer = peer, .tag = tag, .sends = false};
}

void MpiTransport::poll(std::vector<Request>& pending) {
  const std::unique_lock lock = lock_healthy();
  std::erase_if(pending, [&](const Request& request) {
    auto handle = static_cast<MpiLibrary::Handle>(request.handle);
    int done = 0;
    MpiLibrary::Status status{};
    check(mpi().test(&handle, &done, &status), request.peer);
    return done != 0;
  });
}

void MpiTransport::wait(std::vector<Request>& pending, Clock::time_point deadline, std::string_view label) {
  const Tally tally(waits_);
  Clock::time_point last_progress = Clock::now();
  Stall stall{.last_report = last_progress};
  while (true) {
    const size_t unfinished = pending.size();
    const Clock::time_point before = Clock::now();
    poll(pending);
    const Clock::time_point now = Clock::now();
    if (pending.empty() || before > deadline) return;
    if (pending.size() < unfinished) stall = {.last_report = now};
    if (pending.size() < unfinished || now - before > kBusyPoll) last_progress = now;
    if (const auto obstacle = session_.roster().obstacle_to(pending, session_.settings().world_size)) {
      stall.obstructed_since = std::min(stall.obstructed_since, now);
      require(before - stall.obstructed_since < obstacle->grace, obstacle->reason);
    }
    if (now - stall.last_report > DeadlockFinder::kReportPeriod) check_for_deadlock(pending, label, stall);
    back_off(now - last_progress);
  }
}

void MpiTransport::check_for_deadlock(std::span<const Request> pending, std::string_view label, Stall& stall) {
  stall.last_report = Clock::now();
  const std::string report = DeadlockFinder::report(pending, label);
  const bool is_stuck = session_.rendezvous() != nullptr && !report.empty() && waits_ == 1 && is_program_blocked_();
  const std::optional<std::string> circle = is_stuck ? session_.rendezvous()->report_stuck(report) : std::nullopt;
  stall.circles_seen = circle ? stall.circles_seen + 1 : 0;
  if (circle && stall.circles_seen == kCirclesForDeadlock) fail(*circle);
}

void MpiTransport::abort(const std::string& reason) {
  {
    const std::scoped_lock lock(mutex_);
    if (fault_) return;
    fault_ = reason;
    session_.roster().note_fault(reason);
    if (is_running_ && session_.rendezvous() == nullptr) send_notices(reason);
  }
  if (Rendezvous* rendezvous = session_.rendezvous()) rendezvous->announce_fault(reason);
}

void MpiTransport::leave_last_words(const std::string& words) {
  if (Rendezvous* rendezvous = session_.rendezvous()) rendezvous->leave_last_words(words);
}

void MpiTransport::leave() {
  Roster& roster = session_.roster();
  std::vector<Request> farewells;
  {
    const std::scoped_lock lock(mutex_);
    if (!is_running_ || roster.trouble()) return;
    farewells = send_notices("");
  }
  const Clock::time_point start = Clock::now();
  while (!farewells.empty() || roster.farewells() < session_.settings().world_size - 1) {
    if (roster.trouble()) return;
    poll(farewells);
    std::this_thread::sleep_for(std::min<Clock::duration>((Clock::now() - start) / 8, kWatchPeriod));
  }
  {
    const std::scoped_lock lock(mutex_);
    is_running_ = false;
  }
  session_.finish();
}

// A rank sends each other one notice in its life: an empty one as its farewell, or else the reason for a fault.
std::vector<Request> MpiTransport::send_notices(std::string_view text) {
  own_notice_ = text.substr(0, notice_.size() - 1);
  std::vector<Request> requests;
  for (int peer = 0; peer < session_.settings().world_size; ++peer) {
    if (peer == session_.settings().rank) continue;
    MpiLibrary::Handle handle = 0;
    const int result = mpi().isend(own_notice_.c_str(), own_notice_.size() + 1, MpiLibrary::kByte, peer, kNoticeTag,
                                   MpiLibrary::kWorld, &handle);
    if (result == MpiLibrary::kSuccess) {
      requests.push_back({.handle = handle, .peer = peer, .tag = kNoticeTag, .sends = true});
    }
  }
  return requests;
}

void MpiTransport::expect_notice() {
  mpi().irecv(notice_.data(), notice_.size(), MpiLibrary::kByte, MpiLibrary::kAnySource, kNoticeTag, MpiLibrary::kWorld,
              &notice_request_);
}

// Besides taking in notices, this keeps MPI moving while the rank computes: others may be waiting for it to accept a
// connection or to acknowledge a message.
void MpiTransport::keep_watch() {
  while (true) {
    std::this_thread::sleep_for(kWatchPeriod);
    const std::scoped_lock lock(mutex_);
    for (int done = 1; done != 0;) {
      if (!is_running_ || fault_ || notices_left_ == 0) return;
      MpiLibrary::Status status{};
      if (mpi().test(&notice_request_, &done, &status) != MpiLibrary::kSuccess) return;
      if (done == 0) break;
      notice_[0] == '\0' ? session_.roster().note_farewell(status.source)
                         : session_.roster().note_fault(notice_.data());
      if (--notices_left_ > 0) expect_notice();
    }
  }
}

}  // namespace oneflow::comm
