// Streams, events and graphs. Work runs as late as it may: when the host waits for it, or for work that waits for it.
#include <algorithm>
#include <chrono>
#include <deque>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "driver.h"

namespace {

using Clock = std::chrono::steady_clock;

// The point in a stream after so many pieces of work.
struct Mark {
  CUstream stream = nullptr;
  int64_t position = 0;
};

struct Work {
  const char* kind;  // null for a wait or an event's record
  std::function<void()> run;
  Mark after = {};
};

struct Capture {
  CUstream origin;
  CUstreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  std::vector<Work> works = {};
  bool invalidated = false;
};

// For each stream of a capture, how much of its work comes before some point.
using Frontier = std::vector<std::pair<CUstream, size_t>>;

}  // namespace

struct CUstream_st {
  int device;
  bool blocking;
  std::deque<Work> queue = {};
  int64_t submitted = 0;
  int64_t completed = 0;
  int64_t last_asked = -1;
  std::shared_ptr<Capture> capture = {};
  Frontier frontier = {};
};

struct CUevent_st {
  int device;
  bool timed;
  Mark mark = {};
  bool asked = false;
  std::shared_ptr<Clock::time_point> time = {};
  std::shared_ptr<Capture> capture = {};
  Frontier frontier = {};
};

struct CUgraph_st {
  int device;
  std::vector<Work> works;
};

struct CUgraphExec_st : CUgraph_st {};

namespace standin {
namespace {

constexpr size_t kQueueDepth = 1024;

// The first of them are the devices' default streams.
auto& streams = *new std::vector<CUstream>{new CUstream_st{0, true}, new CUstream_st{1, true}};
// A real GPU would refuse all calls from then on. The stand-in tells once, so that other tests can run.
bool work_failed = false;

CUstream resolve(CUstream stream) {
  if (stream != nullptr && stream != CU_STREAM_LEGACY) {
    expect(std::ranges::count(streams, stream) == 1, CUDA_ERROR_INVALID_HANDLE, "no such stream");
    return stream;
  }
  expect(current_device() != kHost, CUDA_ERROR_INVALID_CONTEXT, "the default stream needs a current context");
  return streams[current_device()];
}

bool is_default(CUstream stream) { return stream == streams[stream->device]; }
Mark end_of(CUstream stream) { return {stream, stream->submitted}; }
bool is_reached(Mark mark) { return mark.stream == nullptr || mark.stream->completed >= mark.position; }

void perform(const Work& work) {
  open_device_memory(true);
  try {
    work.run();
  } catch (const Refusal& refusal) {
    violation(work.kind + (": " + refusal.reason));
    work_failed = true;
  } catch (const std::exception& error) {
    violation(work.kind + (": " + std::string(error.what())));
    work_failed = true;
  }
  open_device_memory(false);
}

void reach(Mark mark) {
  while (!is_reached(mark)) {
    reach(mark.stream->queue.front().after);
    const Work work = std::move(mark.stream->queue.front());
    mark.stream->queue.pop_front();
    if (work.run) perform(work);
    ++mark.stream->completed;
  }
}

void await(Mark mark) {
  reach(mark);
  expect(!std::exchange(work_failed, false), CUDA_ERROR_LAUNCH_FAILED, "earlier work failed");
}

void append(CUstream stream, Work work) {
  stream->queue.push_back(std::move(work));
  ++stream->submitted;
}

// The default stream and the blocking ones wait for each other.
void push(CUstream stream, Work work) {
  for (CUstream other : streams) {
    if (other == stream || other->device != stream->device || !other->blocking || !stream->blocking) continue;
    if (!is_default(stream) && !is_default(other)) continue;
    expect(!other->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the default stream would wait for a capture");
    if (!other->queue.empty()) append(stream, {nullptr, {}, end_of(other)});
  }
  append(stream, std::move(work));
  if (stream->queue.size() > kQueueDepth) reach({stream, stream->completed + 1});
}

[[noreturn]] void invalidate(Capture& capture, CUresult status, const char* reason) {
  capture.invalidated = true;
  throw Refusal{status, reason};
}

void forbid_captured(CUstream stream) {
  if (stream->capture) invalidate(*stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the stream is capturing");
}

void forbid_captured(CUevent event) {
  if (event->capture) invalidate(*event->capture, CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture");
  forbid_during_capture();
}

void advance(Frontier& frontier, CUstream stream, size_t position) {
  const auto found = std::ranges::find(frontier, stream, &Frontier::value_type::first);
  if (found == frontier.end()) {
    frontier.emplace_back(stream, position);
  } else {
    found->second = std::max(found->second, position);
  }
}

void record(CUevent event, CUstream stream) {
  expect(event->device == stream->device, CUDA_ERROR_INVALID_HANDLE, "the event and the stream differ in context");
  *event = {.device = event->device, .timed = event->timed, .capture = stream->capture, .frontier = stream->frontier};
  if (stream->capture) return;
  event->time = std::make_shared<Clock::time_point>();
  push(stream, {nullptr, [time = event->time] { *time = Clock::now(); }});
  event->mark = end_of(stream);
}

void wait(CUstream stream, CUevent event) {
  if (!event->capture) {
    if (event->mark.stream == nullptr) return;
    if (!stream->capture) return push(stream, {nullptr, {}, event->mark});
    invalidate(*stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a capture waits for work outside it");
  }
  expect(event->capture->origin->capture == event->capture, CUDA_ERROR_INVALID_VALUE, "the event's capture has ended");
  if (is_default(stream)) {
    invalidate(*event->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the default stream cannot join a capture");
  }
  stream->capture = event->capture;
  for (const auto& [other, position] : event->frontier) advance(stream->frontier, other, position);
}

CUgraph end_capture(CUstream stream) {
  const std::shared_ptr<Capture> capture = stream->capture;
  expect(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
  expect(capture->origin == stream, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture began on another stream");
  expect(capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture->thread == std::this_thread::get_id(),
         CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread");
  const Frontier joined = stream->frontier;
  bool all_joined = true;
  for (CUstream other : streams) {
    if (other->capture != capture) continue;
    for (const auto& point : std::exchange(other->frontier, {})) {
      if (point.first == other) all_joined &= std::ranges::count(joined, point) == 1;
    }
    other->capture = nullptr;
  }
  expect(!capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  expect(all_joined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "a stream has not rejoined the capture");
  return new CUgraph_st{stream->device, std::move(capture->works)};
}

CUstream create_stream(unsigned flags) {
  return streams.emplace_back(new CUstream_st{current_device(), (flags & CU_STREAM_NON_BLOCKING) == 0});
}

}  // namespace

void submit(CUstream given, const char* kind, std::function<void()> work) {
  CUstream stream = resolve(given);
  expect(stream->device == current_device(), CUDA_ERROR_INVALID_HANDLE, "the stream is not of the current context");
  count(kind);
  if (!stream->capture) return push(stream, {kind, std::move(work)});
  expect(!stream->capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  stream->capture->works.push_back({kind, std::move(work)});
  advance(stream->frontier, stream, stream->capture->works.size());
}

void synchronize(CUstream given) {
  CUstream stream = resolve(given);
  forbid_captured(stream);
  forbid_during_capture();
  count("synchronizations");
  push(stream, {});
  await(end_of(stream));
}

// The newest streams go first, since the default stream usually holds what they ought to have waited for.
void synchronize_device(int device) {
  for (size_t i = streams.size(); i-- > 0;) {
    if (streams[i]->device == device) reach(end_of(streams[i]));
  }
}

bool is_capturing(CUstream stream) { return resolve(stream)->capture != nullptr; }

void forbid_during_capture() {
  for (CUstream stream : streams) {
    Capture* capture = stream->capture.get();
    if (capture == nullptr || capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED) continue;
    if (capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL || capture->thread == std::this_thread::get_id()) {
      invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not allowed during a capture");
    }
  }
}

CUresult enqueue(CUstream stream, const char* kind, std::function<void()> work) {
  SERVE(Context, submit(stream, kind, std::move(work)));
}

void flush(CUstream stream) {
  serve(__func__, Needs::Driver, [&] {
    if (!is_capturing(stream)) reach(end_of(resolve(stream)));
  });
}

extern "C" void standin_run_all() {
  serve(__func__, Needs::Nothing, [] {
    for (int device = 0; device < kDevices; ++device) synchronize_device(device);
    work_failed = false;
  });
}

}  // namespace standin

using namespace standin;

CUresult cuCtxSynchronize() {
  SERVE(Context, {
    for (CUstream stream : streams) {
      if (stream->device == current_device()) forbid_captured(stream);
    }
    count("synchronizations");
    synchronize_device(current_device());
    await({});
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) { SERVE(Context, *stream = create_stream(flags)); }

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int /*priority*/) {
  SERVE(Context, *stream = create_stream(flags));
}

// Events may still point at the stream, so it is only forgotten.
CUresult cuStreamDestroy(CUstream stream) {
  SERVE(Driver, reach(end_of(resolve(stream))), std::erase(streams, stream));
}

CUresult cuStreamSynchronize(CUstream stream) { SERVE(Driver, synchronize(stream)); }

// Pending work is reported as such once, and is done for whoever asks again.
CUresult cuStreamQuery(CUstream given) {
  SERVE(Driver, {
    CUstream stream = resolve(given);
    forbid_captured(stream);
    forbid_during_capture();
    const bool asked = std::exchange(stream->last_asked, stream->submitted) == stream->submitted;
    expect(asked || stream->queue.empty(), CUDA_ERROR_NOT_READY);
    await(end_of(stream));
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  SERVE(Driver, count("stream_waits"), wait(resolve(stream), event));
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  SERVE(Context, *event = new CUevent_st{current_device(), (flags & CU_EVENT_DISABLE_TIMING) == 0});
}

CUresult cuEventDestroy(CUevent event) { SERVE(Driver, delete event); }
CUresult cuEventRecord(CUevent event, CUstream stream) { SERVE(Driver, record(event, resolve(stream))); }

CUresult cuEventSynchronize(CUevent event) {
  SERVE(Driver, forbid_captured(event), count("synchronizations"), await(event->mark));
}

CUresult cuEventQuery(CUevent event) {
  SERVE(Driver, {
    forbid_captured(event);
    expect(std::exchange(event->asked, true) || is_reached(event->mark), CUDA_ERROR_NOT_READY);
    await(event->mark);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  SERVE(Driver, {
    expect(start->timed && end->timed && start->time && end->time, CUDA_ERROR_INVALID_HANDLE);
    expect(is_reached(start->mark) && is_reached(end->mark), CUDA_ERROR_NOT_READY);
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  });
}

CUresult cuStreamBeginCapture(CUstream given, CUstreamCaptureMode mode) {
  SERVE(Driver, {
    CUstream stream = resolve(given);
    expect(!is_default(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the default stream cannot be captured");
    expect(!stream->capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is already capturing");
    stream->capture = std::make_shared<Capture>(Capture{stream, mode});
    count("captures");
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  SERVE(Driver, *graph = nullptr, *graph = end_capture(resolve(stream)));
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long /*flags*/) {
  SERVE(Context, *executable = new CUgraphExec_st{*graph});
}

CUresult cuGraphDestroy(CUgraph graph) { SERVE(Driver, delete graph); }
CUresult cuGraphExecDestroy(CUgraphExec executable) { SERVE(Driver, delete executable); }

CUresult cuGraphLaunch(CUgraphExec executable, CUstream given) {
  SERVE(Context, {
    CUstream stream = resolve(given);
    forbid_captured(stream);
    expect(executable->device == stream->device, CUDA_ERROR_INVALID_VALUE, "the graph is of another device");
    for (const Work& work : executable->works) push(stream, work);
    count("graph_launches");
  });
}
