#pragma once

#include <atomic>
#include <list>
#include <memory>

#include "oneflow/comm/gpu_links.h"
#include "oneflow/comm/transport.h"
#include "oneflow/device/stream.h"

namespace oneflow::comm {

// Work on one lane runs in order. Collectives share a lane. Sends and receives that the user posts one by one have a
// lane for each peer, direction and tag, so that two ranks may both send first, or both receive first.
struct Lane {
  enum Kind : uint8_t { Collectives, Sends, Receives };

  Kind kind = Collectives;
  int64_t peer = 0;
  int64_t tag = 0;

  bool operator==(const Lane&) const = default;
};

// One rank's end of a world. A process has one, and each thread of a simulation has its own.
class Endpoint {
 public:
  Endpoint(int64_t rank, int64_t local_rank, int64_t world_size, std::unique_ptr<Transport> transport);

  int64_t rank() const { return rank_; }
  int64_t local_rank() const { return local_rank_; }
  int64_t world_size() const { return world_size_; }
  Transport& transport() const { return *transport_; }
  GpuLinks& gpu_links() { return gpu_links_; }

  // Like the VM's bookkeeping, these two count on the host's lock.
  Stream& stream(const Lane& lane);
  // Blocks until all is sent. False if receives are left that nobody has answered.
  bool drain();

  void count_sent(int64_t bytes) { bytes_sent_ += bytes; }
  int64_t bytes_sent() const { return bytes_sent_; }

 private:
  struct LaneStream {
    Lane lane;
    Stream stream;
  };

  int64_t rank_;
  int64_t local_rank_;
  int64_t world_size_;
  std::unique_ptr<Transport> transport_;
  GpuLinks gpu_links_;
  std::atomic<int64_t> bytes_sent_ = 0;
  std::list<LaneStream> streams_;
};

// Set on the threads of streams and of simulated ranks. Kernels find their world here.
inline thread_local Endpoint* thread_endpoint = nullptr;

}  // namespace oneflow::comm
