#pragma once

#include <atomic>
#include <cstdint>

namespace oneflow::host {

// A mutex for work that may drop the host's lock midway. Waiting for it drops that lock too. A forked child finds it
// free, since the thread that had it is not there to give it back.
class Turn {
 public:
  void lock();
  void unlock();

 private:
  bool try_lock();

  std::atomic<uint32_t> taken_in_{0};  // the generation of the process whose thread has it; 0 if none has
};

}  // namespace oneflow::host
