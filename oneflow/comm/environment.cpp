#include "oneflow/comm/environment.h"

#include <charconv>
#include <cstdlib>
#include <string_view>

#include "oneflow/base/error.h"

namespace oneflow::comm::environment {
namespace {

constexpr int64_t kMaxWorldSize = int64_t{1} << 20;

}  // namespace

std::optional<int64_t> integer(const char* name, int64_t least, int64_t most) {
  const char* found = std::getenv(name);
  if (found == nullptr) return std::nullopt;
  const std::string_view text = found;
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  require<ErrorKind::ValueError>(error == std::errc() && end == text.end() && least <= value && value <= most,
                                 "the environment variable ", name, " must be an integer from ", least, " to ", most,
                                 ", got '", text, "'");
  return value;
}

bool has_process_manager() {
  const std::optional<int64_t> size = integer("PMI_SIZE", 1, kMaxWorldSize);
  // Where they differ, the manager has started launchers, one for each host, and those have started the ranks.
  return size && integer("WORLD_SIZE", 1, kMaxWorldSize).value_or(*size) == *size;
}

int64_t world_size() {
  return integer(has_process_manager() ? "PMI_SIZE" : "WORLD_SIZE", 1, kMaxWorldSize).value_or(1);
}

int64_t rank() {
  const int64_t size = world_size();
  const char* name = has_process_manager() ? "PMI_RANK" : "RANK";
  const std::optional<int64_t> rank = integer(name, 0, size - 1);
  require<ErrorKind::ValueError>(rank || size == 1, "the world has ", size, " ranks, but the environment variable ",
                                 name, " is not set");
  return rank.value_or(0);
}

int64_t local_rank() {
  for (const char* name : {"LOCAL_RANK", "MPI_LOCALRANKID"}) {
    // Some training scripts set -1 to say that there is none.
    if (const int64_t given = integer(name, -1, kMaxWorldSize).value_or(-1); given >= 0) return given;
  }
  return rank();
}

Address master() {
  // torchrun holds MASTER_PORT itself.
  const int shift = std::getenv("TORCHELASTIC_RUN_ID") == nullptr ? 0 : 1;
  const char* host = std::getenv("MASTER_ADDR");
  const std::optional<int64_t> port = integer("MASTER_PORT", 1, 65535 - shift);
  if (host == nullptr || !port) {
    fail<ErrorKind::ValueError>("a world of ", world_size(),
                                " ranks needs the environment variables MASTER_ADDR and MASTER_PORT");
  }
  return {.host = host, .port = static_cast<int>(*port + shift)};
}

}  // namespace oneflow::comm::environment
