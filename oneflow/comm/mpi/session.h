#pragma once

#include <memory>

#include "oneflow/comm/mpi/library.h"
#include "oneflow/comm/mpi/rendezvous.h"

namespace oneflow::comm {

struct SessionSettings {
  std::string library;
  int64_t rank;
  int64_t world_size;
  std::optional<Address> master;  // absent under a process manager such as mpiexec
  std::string exits_file;
};

// MPI from its start to its end. Neither may wait for a rank that will not come, and both would.
class Session {
 public:
  explicit Session(SessionSettings settings) : settings_(std::move(settings)) {}

  // Blocks until the world has formed. A session that has been started may never be destroyed.
  void start(Clock::time_point deadline);
  // For when all ranks have said farewell.
  void finish();

  const SessionSettings& settings() const { return settings_; }
  const MpiLibrary& mpi() const { return *mpi_; }
  Roster& roster() { return roster_; }
  // Null under a process manager, which itself ends the job when a rank dies.
  Rendezvous* rendezvous() const { return rendezvous_; }

 private:
  std::vector<std::string> meet(const Address& master, const std::string& host, Clock::time_point deadline);
  void initialize(Clock::time_point deadline);

  SessionSettings settings_;
  Roster roster_;
  std::unique_ptr<MpiLibrary> mpi_;
  std::atomic<Rendezvous*> rendezvous_ = nullptr;
  Socket pmi_socket_;  // MPI's end
};

}  // namespace oneflow::comm
