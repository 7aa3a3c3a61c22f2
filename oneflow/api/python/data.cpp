#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <thread>

#include "oneflow/api/python/module.h"
#include "oneflow/data/record_reader.h"

// What loaders and checkpoints need from the system.
namespace oneflow::python {
namespace {

// Python's own mmap keeps a descriptor open for as long as the mapping lives.
Tensor map_file(int descriptor, size_t size, bool shared) {
  const int flags = shared ? MAP_SHARED : MAP_PRIVATE | MAP_NORESERVE;  // the file may be larger than memory
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (start == MAP_FAILED) checked(PyErr_SetFromErrno(PyExc_OSError));
  const std::shared_ptr<void> owner(start, [size](void* mapping) { munmap(mapping, size); });
  return {Ref<Storage>::make(static_cast<std::byte*>(start), size, /*writable=*/true, owner),
          {.shape = {static_cast<int64_t>(size)}, .strides = {1}},
          DType::UInt8};
}

// Ends this process when the other end of the socket closes, even while the interpreter is busy in a C call.
void exit_on_hangup(int socket) {
  std::thread([socket] {
    pollfd watched = {.fd = socket, .events = POLLHUP, .revents = 0};
    while (poll(&watched, 1, -1) < 0) {
    }
    if ((watched.revents & POLLHUP) != 0) _exit(0);
  }).detach();
}

void bind_record_reader(py::module_& module) {
  py::class_<RecordReader>(module, "_RecordReader")
      .def(py::init([](std::vector<std::string> paths, std::vector<int64_t> counts, const std::vector<int64_t>& shape,
                       DType dtype, int64_t batch_size, int64_t first_row, int64_t rows, std::optional<uint64_t> seed,
                       int64_t block_size) {
        return std::make_unique<RecordReader>(
            RecordPlan{.paths = std::move(paths),
                       .counts = std::move(counts),
                       .record_shape = Dims(shape.data(), shape.data() + shape.size()),
                       .dtype = dtype,
                       .batch_size = batch_size,
                       .first_row = first_row,
                       .rows = rows,
                       .seed = seed,
                       .block_size = block_size});
      }))
      .def("read", &RecordReader::read);
}

}  // namespace

void bind_data(py::module_& module) {
  module.def("_map_file", map_file);
  module.def("_exit_on_hangup", exit_on_hangup);
  bind_record_reader(module);
}

}  // namespace oneflow::python
