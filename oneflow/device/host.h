#pragma once

#include <cstdint>
#include <limits>

#include "oneflow/base/function_ref.h"
#include "oneflow/device/stream.h"

// How a thread of the host program blocks. Bookkeeping counts on a lock of the host's, Python's GIL, and these hooks
// are all that the core knows of it.
namespace oneflow::host {

// Drops that lock around long work.
using Unlocker = void (*)(FunctionRef<void()> work);
void set_unlocker(Unlocker unlocker);
void unlocked(FunctionRef<void()> work);
// Work on fewer elements keeps the lock: other threads would gain less than it costs to let them in.
inline constexpr int64_t kLongWork = int64_t{1} << 17;

// Waits call this now and then, with the lock held. It throws to end them, as for Ctrl-C.
using InterruptCheck = void (*)();
void set_interrupt_check(InterruptCheck check);

bool is_done(const Event& event);

// False if the time ran out. It does not rethrow the work's error.
bool wait(Event event, double seconds = std::numeric_limits<double>::infinity());

// A thread that is in a wait with no time limit, if the latest wait was one and still lasts.
std::thread::id blocked_thread();

}  // namespace oneflow::host
