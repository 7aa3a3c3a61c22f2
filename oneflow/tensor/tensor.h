#pragma once

#include <memory>
#include <vector>

#include "oneflow/base/dtype.h"
#include "oneflow/base/ref.h"
#include "oneflow/base/shape.h"
#include "oneflow/device/device.h"
#include "oneflow/tensor/layout.h"
#include "oneflow/tensor/storage.h"

namespace oneflow {

// Where a tensor's elements lie in its storage, counted in elements.
struct Geometry {
  Dims shape;
  Dims strides;
  int64_t offset = 0;

  bool operator==(const Geometry&) const = default;
};

struct Mirror;
struct TensorImpl;

// A shared handle: copies are the same tensor. A default-made one is absent, and converts to false.
class Tensor {
 public:
  Tensor() = default;
  // Throws if the geometry reaches outside the storage.
  Tensor(Ref<Storage> storage, Geometry geometry, DType dtype);

  // Uninitialised.
  static Tensor allocate(Ints shape, DType dtype, Device device = {});
  static Tensor allocate(Ints shape, Ints strides, DType dtype, Device device = {});

  // A Python number, as a 0-d tensor that is weak: it yields to other tensors in dtype promotion.
  static Tensor number(bool value);
  static Tensor number(int64_t value);
  static Tensor number(double value);

  explicit operator bool() const { return static_cast<bool>(impl_); }
  bool is(const Tensor& other) const { return impl_.get() == other.impl_.get(); }
  TensorImpl& impl() const { return *impl_; }

  const Geometry& geometry() const;
  const Dims& shape() const { return geometry().shape; }
  const Dims& strides() const { return geometry().strides; }
  int64_t offset() const { return geometry().offset; }
  int64_t ndim() const { return std::ssize(shape()); }
  int64_t numel() const;
  DType dtype() const;
  // Where a new tensor that is to meet this one belongs. It is never partial.
  Device device() const { return is_global() ? Device{.layout = layout()->settled} : local_device(); }
  // Where its memory is, or its shard's.
  Device local_device() const;
  bool is_weak() const;
  bool is_contiguous() const;
  bool is_contiguous(MemoryFormat format) const;
  Storage& storage() const;
  std::byte* data() const { return storage().data() + (numel() == 0 ? 0 : offset() * size_of(dtype())); }

  // A global tensor has the shape and strides of the whole, but its elements are only reached through its shard.
  bool is_global() const { return layout() != nullptr; }
  const Layout* layout() const;
  const Tensor& shard() const;

  bool requires_grad() const;
  // Whether an in-place op has changed the history of this view's base since the view last looked.
  bool is_stale_view() const;

  // Counts in-place writes, so that autograd notices when a value that it saved has changed.
  uint64_t version() const;
  void note_write() const;

  // A new tensor over the same memory, with no history.
  Tensor alias() const;
  Tensor alias(Geometry geometry, DType dtype) const;

  // Geometry and dtype without the memory. Its elements may never be read.
  Tensor metadata() const;

  // Makes every holder of this tensor see the other's memory.
  void set_data(const Tensor& other) const;

 private:
  Ref<TensorImpl> impl_;
};

using TensorList = std::vector<Tensor>;

struct TensorImpl : RefCounted {
  TensorImpl(Ref<Storage> storage, Geometry geometry, int64_t numel, DType dtype, bool contiguous, Device device)
      : storage(std::move(storage)),
        geometry(std::move(geometry)),
        numel(numel),
        device(device),
        dtype(dtype),
        contiguous(contiguous) {}

  Ref<Storage> storage;
  Geometry geometry;
  int64_t numel;
  Device device;  // the storage's, which metadata keeps
  DType dtype;
  bool contiguous;
  bool weak = false;
  // Set in `tensor.data` and its aliases. It counts their writes, which the storage's other tensors are not to notice.
  std::shared_ptr<uint64_t> own_writes;

  // These are set in a global tensor: see global_memory.h.
  const Layout* layout = nullptr;
  Tensor shard;
  std::shared_ptr<Mirror> mirror;

  // These belong to autograd.
  bool requires_grad = false;
  bool is_untracked_view = false;  // made with gradients off, so it has no link to its base
  uint32_t history = 0;            // of a base, how often it was rewritten; of a view, the count that it last saw
  Tensor base;                     // of a view, the tensor that owns the history of their memory
  std::shared_ptr<Attachment> autograd;

  void* python_object = nullptr;  // borrowed; gives a tensor one identity in Python
};

inline const Geometry& Tensor::geometry() const { return impl_->geometry; }
inline int64_t Tensor::numel() const { return impl_->numel; }
inline DType Tensor::dtype() const { return impl_->dtype; }
inline Device Tensor::local_device() const { return impl_->device; }
inline bool Tensor::is_weak() const { return impl_->weak; }
inline bool Tensor::is_contiguous() const { return impl_->contiguous; }
inline Storage& Tensor::storage() const { return *impl_->storage; }
inline const Layout* Tensor::layout() const { return impl_->layout; }
inline const Tensor& Tensor::shard() const { return impl_->shard; }
inline uint64_t Tensor::version() const { return storage().version() + (impl_->own_writes ? *impl_->own_writes : 0); }
inline void Tensor::note_write() const { impl_->own_writes ? void(++*impl_->own_writes) : storage().bump_version(); }
inline bool Tensor::is_stale_view() const { return impl_->base && impl_->base.impl_->history != impl_->history; }
inline bool Tensor::requires_grad() const { return (is_stale_view() ? impl_->base.impl_ : impl_)->requires_grad; }

// From its first element to the end of its last.
size_t bytes_spanned(const Tensor& tensor);
// Whether writing to one may change the other. Judged by address, so it sees through NumPy too.
bool may_overlap(const Tensor& a, const Tensor& b);

// Whether the tensor has these strides, in the dimensions where they matter.
bool has_strides(const Tensor& tensor, Ints strides);

// Channels-last if the strides are in that order and not plainly contiguous; gaps are allowed.
MemoryFormat nearest_memory_format(const Tensor& tensor);

// The strides for a new tensor of the same shape.
Dims strides_for(const Tensor& tensor, MemoryFormat format);

}  // namespace oneflow
