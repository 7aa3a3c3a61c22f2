#pragma once

#include <cstddef>
#include <memory>

#include "oneflow/base/ref.h"
#include "oneflow/device/cuda_streams.h"
#include "oneflow/device/device.h"

namespace oneflow {

// A slot that a higher layer fills with its own subclass.
struct Attachment {
  Attachment() = default;
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  virtual ~Attachment() = default;
};

// The memory behind a tensor and its views.
class Storage : public RefCounted {
 public:
  struct Pinned {};

  explicit Storage(size_t size, Device device = {});
  // Page-locked host memory, which a GPU copies while the host goes on.
  Storage(size_t size, Pinned);
  // Borrows memory that `owner` keeps alive.
  Storage(std::byte* data, size_t size, bool writable, std::shared_ptr<void> owner, Device device = {});
  // Has no memory until point_at() lends it some. The tag is the lender's, and lives as long as the storage.
  Storage(size_t size, std::unique_ptr<Attachment> tag, Device device = {})
      : data_(nullptr), size_(size), device_(device), tag_(std::move(tag)) {}
  ~Storage();

  // Null only for a tagged storage that has been lent nothing; never because it is empty.
  std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  Device device() const { return device_; }
  bool is_pinned() const { return pinned_; }
  bool is_writable() const { return writable_; }
  bool is_borrowed() const { return owner_ != nullptr; }

  Attachment* tag() const { return tag_.get(); }
  void point_at(std::byte* data) { data_ = data; }

  // Each trace begins an era, by which it tells the storages made since from older ones.
  static uint32_t begin_era() { return ++current_era_; }
  uint32_t era() const { return era_; }

  // The part of Tensor::version() that all tensors in this memory share.
  uint64_t version() const { return version_; }
  void bump_version() { ++version_; }

  // The VM's record of unfinished work on this memory; null when there is none.
  std::unique_ptr<Attachment>& pending() { return pending_; }
  cuda::StreamUse& stream_use() { return stream_use_; }

  // Once its address has been given out, the host may use the memory without the VM's knowledge.
  bool is_exposed() const { return exposed_; }
  void expose() { exposed_ = true; }

 private:
  static constexpr size_t kInlineBytes = 32;
  static inline std::atomic<uint32_t> current_era_{0};

  std::byte* data_;
  size_t size_;
  Device device_;
  cuda::StreamUse stream_use_;
  uint64_t version_ = 0;
  bool writable_ = true;
  bool pinned_ = false;
  bool exposed_ = false;
  uint32_t era_ = current_era_.load(std::memory_order_relaxed);
  std::shared_ptr<void> owner_;
  std::unique_ptr<Attachment> tag_;
  std::unique_ptr<Attachment> pending_;
  alignas(8) std::byte inline_bytes_[kInlineBytes];  // spares scalars a second allocation
};

}  // namespace oneflow
