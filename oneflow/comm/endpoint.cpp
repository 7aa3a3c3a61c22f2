#include "oneflow/comm/endpoint.h"

#include <algorithm>

namespace oneflow::comm {

Endpoint::Endpoint(int64_t rank, int64_t local_rank, int64_t world_size, std::unique_ptr<Transport> transport)
    : rank_(rank), local_rank_(local_rank), world_size_(world_size), transport_(std::move(transport)) {}

Stream& Endpoint::stream(const Lane& lane) {
  auto found = std::ranges::find(streams_, lane, &LaneStream::lane);
  // There is no end to the tags that a program may use, so a new lane takes over an idle stream.
  if (found == streams_.end()) {
    found = std::ranges::find_if(streams_, [](const LaneStream& other) { return other.stream.is_idle(); });
  }
  if (found == streams_.end()) {
    found = streams_.emplace(streams_.end());
    found->stream.enqueue([this] { thread_endpoint = this; });
  }
  found->lane = lane;
  return found->stream;
}

bool Endpoint::drain() {
  for (auto& [lane, stream] : streams_) {
    if (lane.kind != Lane::Receives && !stream.is_idle()) stream.enqueue([] {}).wait();
  }
  gpu_links_.finish();
  return std::ranges::all_of(streams_, [](const LaneStream& each) { return each.stream.is_idle(); });
}

}  // namespace oneflow::comm
