#pragma once

#include <cstdint>
#include <optional>

#include "oneflow/comm/mpi/socket.h"

// What whoever started this process has told it about its world.
namespace oneflow::comm::environment {

// Throws if the variable is set to anything but an integer from `least` to `most`.
std::optional<int64_t> integer(const char* name, int64_t least, int64_t most);

// Whether mpiexec, or a scheduler like it, stands ready to start MPI.
bool has_process_manager();

int64_t world_size();
int64_t rank();
// Unless the launcher has said, all ranks are taken to share one host.
int64_t local_rank();

// Where rank 0 holds the rendezvous.
Address master();

}  // namespace oneflow::comm::environment
