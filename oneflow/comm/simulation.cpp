#include "oneflow/comm/simulation.h"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>
#include <unordered_set>

#include "oneflow/base/error.h"

namespace oneflow::comm {
namespace {

// As in MPI, a short message is buffered, while the sender of a long one waits for its receiver.
constexpr size_t kLongestBuffered = 8192;

// One side of a message, which waits at the receiver for the other.
struct Posted {
  int64_t handle;
  int64_t sender;
  int tag;
  Bytes bytes;
  std::vector<std::byte> buffer;
};

struct Mailbox {
  std::list<Posted> arrived;
  std::list<Posted> expected;
  std::condition_variable changed;
  bool has_left = false;
};

struct Network {
  explicit Network(int64_t world_size) : mailboxes(world_size) {}

  void wake_all() {
    for (Mailbox& mailbox : mailboxes) mailbox.changed.notify_all();
  }

  std::mutex mutex;
  std::vector<Mailbox> mailboxes;
  std::unordered_set<int64_t> unfinished;
  int64_t handles = 0;
  std::optional<std::string> fault;
};

bool matches(const Posted& sent, const Posted& expected) {
  return sent.tag == expected.tag && (expected.sender == sent.sender || expected.sender == kAnyRank);
}

class SimulatedTransport final : public Transport {
 public:
  // With kAnyRank it is an observer, which can only abort.
  SimulatedTransport(std::shared_ptr<Network> network, int64_t rank) : network_(std::move(network)), rank_(rank) {}
  SimulatedTransport(const SimulatedTransport&) = delete;
  SimulatedTransport& operator=(const SimulatedTransport&) = delete;

  ~SimulatedTransport() override {
    if (rank_ == kAnyRank) return;
    const std::scoped_lock lock(network_->mutex);
    network_->mailboxes[rank_].has_left = true;
    network_->wake_all();
  }

  Request send(int64_t peer, int tag, Bytes bytes) override {
    const std::scoped_lock lock(network_->mutex);
    Posted sent = post(rank_, tag, bytes);
    const Request request{.handle = sent.handle, .peer = peer, .tag = tag, .sends = true};
    Mailbox& mailbox = network_->mailboxes[peer];
    const auto match = std::ranges::find_if(mailbox.expected, [&](const Posted& each) { return matches(sent, each); });
    if (match != mailbox.expected.end()) {
      deliver(sent, *match);
      mailbox.expected.erase(match);
      mailbox.changed.notify_all();
    } else if (Posted& kept = mailbox.arrived.emplace_back(std::move(sent)); bytes.size() <= kLongestBuffered) {
      kept.buffer.assign(bytes.begin(), bytes.end());
      kept.bytes = kept.buffer;
      network_->unfinished.erase(kept.handle);
    }
    return request;
  }

  Request receive(int64_t peer, int tag, Bytes bytes) override {
    const std::scoped_lock lock(network_->mutex);
    const Posted expected = post(peer, tag, bytes);
    Mailbox& mailbox = network_->mailboxes[rank_];
    const auto match =
        std::ranges::find_if(mailbox.arrived, [&](const Posted& each) { return matches(each, expected); });
    if (match == mailbox.arrived.end()) {
      mailbox.expected.push_back(expected);
    } else {
      deliver(*match, expected);
      if (match->bytes.size() > kLongestBuffered) network_->mailboxes[match->sender].changed.notify_all();
      mailbox.arrived.erase(match);
    }
    return {.handle = expected.handle, .peer = peer, .tag = tag, .sends = false};
  }

  void wait(std::vector<Request>& pending, Clock::time_point deadline, std::string_view /*label*/) override {
    std::unique_lock lock(network_->mutex);
    network_->mailboxes[rank_].changed.wait_until(lock, deadline, [&] {
      std::erase_if(pending, [&](const Request& request) { return !network_->unfinished.contains(request.handle); });
      for (const Request& request : pending) {
        if (network_->fault) fail(*network_->fault);
        check_present(request.peer);
      }
      return pending.empty();
    });
  }

  void abort(const std::string& reason) override {
    const std::scoped_lock lock(network_->mutex);
    if (!network_->fault) network_->fault = reason;
    network_->wake_all();
  }

  std::optional<std::string> trouble() override {
    const std::scoped_lock lock(network_->mutex);
    return network_->fault;
  }

  std::unique_ptr<Transport> observer() const { return std::make_unique<SimulatedTransport>(network_, kAnyRank); }

 private:
  Posted post(int64_t sender, int tag, Bytes bytes) {
    if (network_->fault) fail(*network_->fault);
    network_->unfinished.insert(++network_->handles);
    return {.handle = network_->handles, .sender = sender, .tag = tag, .bytes = bytes, .buffer = {}};
  }

  void deliver(const Posted& sent, const Posted& expected) {
    std::copy_n(sent.bytes.begin(), std::min(sent.bytes.size(), expected.bytes.size()), expected.bytes.begin());
    network_->unfinished.erase(sent.handle);
    network_->unfinished.erase(expected.handle);
  }

  void check_present(int64_t peer) const {
    const std::vector<Mailbox>& mailboxes = network_->mailboxes;
    if (peer != kAnyRank) return require(!mailboxes[peer].has_left, "rank ", peer, " has exited");
    require(std::ranges::count(mailboxes, false, &Mailbox::has_left) > 1, "every other rank has exited");
  }

  std::shared_ptr<Network> network_;
  int64_t rank_;
};

}  // namespace

std::vector<std::unique_ptr<Transport>> simulate_transports(int64_t world_size) {
  const auto network = std::make_shared<Network>(world_size);
  std::vector<std::unique_ptr<Transport>> transports(world_size);
  for (int64_t rank = 0; rank < world_size; ++rank) {
    transports[rank] = std::make_unique<SimulatedTransport>(network, rank);
  }
  return transports;
}

Simulation::Simulation(int64_t world_size) {
  require<ErrorKind::ValueError>(0 < world_size && world_size <= 1024, "expected 1 to 1024 ranks, got ", world_size);
  std::vector<std::unique_ptr<Transport>> transports = simulate_transports(world_size);
  observer_ = static_cast<const SimulatedTransport&>(*transports[0]).observer();
  for (int64_t rank = 0; rank < world_size; ++rank) {
    endpoints_.push_back(
        std::make_unique<Endpoint>(rank, /*local_rank=*/rank, world_size, std::move(transports[rank])));
  }
}

void Simulation::enter(int64_t rank) { thread_endpoint = endpoints_.at(rank).get(); }

void Simulation::leave(int64_t rank) {
  require(thread_endpoint != nullptr && thread_endpoint == endpoints_.at(rank).get(), "this thread is not rank ", rank);
  if (!thread_endpoint->drain()) abort(concat("rank ", rank, " has exited while it was receiving"));
  thread_endpoint = nullptr;
  endpoints_[rank].reset();
}

void Simulation::abort(const std::string& reason) { observer_->abort(reason); }

}  // namespace oneflow::comm
