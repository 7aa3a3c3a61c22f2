#include "oneflow/tensor/storage.h"

#include "oneflow/base/let_go.h"
#include "oneflow/device/cpu_allocator.h"
#include "oneflow/device/cuda_runtime.h"

namespace oneflow {

Storage::Storage(size_t size, Device device) : data_(inline_bytes_), size_(size), device_(device) {
  if (device.is_cuda()) {
    const cuda::StreamId stream = cuda::runtime().current_stream(device.index);
    stream_use_ = {.users = cuda::only(stream), .writer = stream};
    data_ = static_cast<std::byte*>(cuda::runtime().allocate(device.index, size));
  } else if (size > kInlineBytes) {
    data_ = static_cast<std::byte*>(cpu_allocator::allocate(size));
  }
}

Storage::Storage(size_t size, Pinned /*unused*/)
    : data_(static_cast<std::byte*>(cuda::runtime().allocate_pinned(size))), size_(size), pinned_(true) {}

Storage::Storage(std::byte* data, size_t size, bool writable, std::shared_ptr<void> owner, Device device)
    : data_(size == 0 ? inline_bytes_ : data),
      size_(size),
      device_(device),
      writable_(writable),
      owner_(std::move(owner)) {}

Storage::~Storage() {
  if (is_borrowed()) {
    let_go(std::move(owner_));  // which may have the memory from another tensor, and so on
    return;
  }
  if (data_ == inline_bytes_ || tag_) return;
  if (device_.is_cuda()) {
    cuda::runtime().deallocate(device_.index, data_, stream_use_.users);
  } else if (pinned_) {
    cuda::runtime().deallocate_pinned(data_);
  } else {
    cpu_allocator::deallocate(data_, size_);
  }
}

}  // namespace oneflow
