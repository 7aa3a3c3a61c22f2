#include <algorithm>
#include <bit>

#include "oneflow/comm/cuda/watched_comm.h"
#include "oneflow/device/cuda/context.h"
#include "oneflow/device/cuda/events.h"
#include "oneflow/device/cuda/libraries.h"
#include "oneflow/device/cuda_plugin.h"

// Within a group, a call on a communicator that does not block may answer that it is in progress.
#define ONEFLOW_NCCL_QUEUE(function, ...) check_queued(#function, ONEFLOW_CUDA_TRY(nccl, function, __VA_ARGS__))

namespace oneflow::cuda {
namespace {

using comm::Reduction;
using kernels::View;

void check_queued(const char* call, ncclResult_t status) {
  if (status != ncclInProgress) check_status(Library::nccl, call, status);
}

ncclDataType_t nccl_type(DType dtype) {
  switch (dtype) {
    case DType::Bool:
    case DType::UInt8: return ncclUint8;
    case DType::Int8: return ncclInt8;
    case DType::Int32: return ncclInt32;
    case DType::Int64: return ncclInt64;
    case DType::Float16: return ncclFloat16;
    case DType::BFloat16: return ncclBfloat16;
    case DType::Float32: return ncclFloat32;
    case DType::Float64: return ncclFloat64;
    default: fail("NCCL cannot reduce ", dtype);
  }
}

ncclRedOp_t nccl_operation(Reduction reduction, DType dtype) {
  switch (reduction) {
    case Reduction::Sum: return dtype == DType::Bool ? ncclMax : ncclSum;  // a sum of truths would pass 1
    case Reduction::Mean: return ncclAvg;
    case Reduction::Product: return ncclProd;
    case Reduction::Min: return ncclMin;
    case Reduction::Max: return ncclMax;
    default: fail("NCCL has no bitwise reductions");
  }
}

size_t byte_count(const View& tensor) { return tensor.numel() * size_of(tensor.dtype); }

bool are_equal(Ints counts) { return std::ranges::min(counts) == std::ranges::max(counts); }

// What needs no arithmetic travels as bytes. Parts of unequal size take one call each, all in one group.
class NcclCommunicator final : public comm::Communicator {
 public:
  explicit NcclCommunicator(comm::Nccl::Membership membership)
      : comm_(std::move(membership)), stream_(stream_handle(device(), kCommunicationStream)) {}
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;

  ~NcclCommunicator() override {
    if (aside_ != nullptr) quietly([&] { ONEFLOW_CUDA_CALL(driver, cuStreamDestroy, aside_); });
  }

  void all_reduce(const View& tensor, Reduction reduction) override {
    if (tensor.numel() == 0) return;
    comm_.queue(stream_, [&](ncclComm_t comm) {
      ONEFLOW_NCCL_QUEUE(ncclAllReduce, tensor.bytes, tensor.bytes, tensor.numel(), nccl_type(tensor.dtype),
                         nccl_operation(reduction, tensor.dtype), comm, stream_);
    });
  }

  void reduce_scatter(const View& out, const View& input, Ints counts, Reduction reduction) override {
    if (input.numel() == 0) return;
    const ncclDataType_t type = nccl_type(input.dtype);
    const ncclRedOp_t operation = nccl_operation(reduction, input.dtype);
    comm_.queue(stream_, [&](ncclComm_t comm) {
      if (are_equal(counts)) {
        return ONEFLOW_NCCL_QUEUE(ncclReduceScatter, input.bytes, out.bytes, counts[0], type, operation, comm, stream_);
      }
      for_each_part(input, counts, [&](int member, std::byte* part, size_t count) {
        std::byte* total = is_self(member) ? out.bytes : nullptr;
        ONEFLOW_NCCL_QUEUE(ncclReduce, part, total, count, type, operation, member, comm, stream_);
      });
    });
  }

  void all_gather(const View& out, const View& input, Ints counts) override {
    if (out.numel() == 0) return;
    comm_.queue(stream_, [&](ncclComm_t comm) {
      if (are_equal(counts)) {
        return ONEFLOW_NCCL_QUEUE(ncclAllGather, input.bytes, out.bytes, byte_count(input), ncclUint8, comm, stream_);
      }
      for_each_part(out, counts, [&](int member, std::byte* part, size_t count) {
        const std::byte* source = is_self(member) ? input.bytes : part;
        ONEFLOW_NCCL_QUEUE(ncclBroadcast, source, part, count * size_of(out.dtype), ncclUint8, member, comm, stream_);
      });
    });
  }

  void broadcast(const View& tensor, int64_t root) override {
    if (tensor.numel() == 0) return;
    comm_.queue(stream_, [&](ncclComm_t comm) {
      ONEFLOW_NCCL_QUEUE(ncclBroadcast, tensor.bytes, tensor.bytes, byte_count(tensor), ncclUint8,
                         static_cast<int>(root), comm, stream_);
    });
  }

  void exchange(std::span<const Message> messages) override { pass(messages, stream_); }

  void pass_aside(const Message& message) override {
    if (aside_ == nullptr) aside_ = make_stream(device(), /*urgent=*/true);
    // The communication stream has been made to wait for the tensor.
    order_streams(device(), stream_, device(), aside_);
    pass({&message, 1}, aside_);
    comm_.finish();
  }

  void finish() override { comm_.finish(); }

 private:
  int device() const { return comm_.membership().device; }
  bool is_self(int member) const { return member == comm_.membership().position; }

  template <class Visit>
  static void for_each_part(const View& whole, Ints counts, const Visit& visit) {
    std::byte* part = whole.bytes;
    for (int member = 0; member < std::ssize(counts); part += counts[member++] * size_of(whole.dtype)) {
      if (counts[member] > 0) visit(member, part, counts[member]);
    }
  }

  void pass(std::span<const Message> messages, cudaStream_t stream) {
    comm_.queue(stream, [&](ncclComm_t comm) {
      for (const auto& [tensor, member, sends] : messages) {
        const auto peer = static_cast<int>(member);
        if (sends) {
          ONEFLOW_NCCL_QUEUE(ncclSend, tensor.bytes, byte_count(tensor), ncclUint8, peer, comm, stream);
        } else {
          ONEFLOW_NCCL_QUEUE(ncclRecv, tensor.bytes, byte_count(tensor), ncclUint8, peer, comm, stream);
        }
      }
    });
  }

  WatchedComm comm_;
  cudaStream_t stream_;
  cudaStream_t aside_ = nullptr;
};

class PluginNccl final : public comm::Nccl {
 public:
  Id make_id() override {
    ncclUniqueId id;
    ONEFLOW_CUDA_CALL(nccl, ncclGetUniqueId, &id);
    return std::bit_cast<Id>(id);
  }

  std::unique_ptr<comm::Communicator> connect(Membership membership) override {
    return std::make_unique<NcclCommunicator>(std::move(membership));
  }
};

}  // namespace

ONEFLOW_PLUGIN_EXPORT void* oneflow_cuda_nccl() { return static_cast<comm::Nccl*>(new PluginNccl); }

}  // namespace oneflow::cuda
