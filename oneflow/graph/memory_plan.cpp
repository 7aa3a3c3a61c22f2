#include "oneflow/graph/memory_plan.h"

#include <algorithm>

#include "oneflow/base/free_ranges.h"
#include "oneflow/graph/pointwise.h"

namespace oneflow::graph {
namespace {

// Best fit over a block that grows at its end.
class FreeList {
 public:
  int64_t size() const { return size_; }

  int64_t take(int64_t bytes) {
    if (const std::optional<int64_t> fit = gaps_.take(bytes)) return *fit;
    int64_t offset = size_;
    if (!gaps_.ranges().empty()) {
      if (const auto [start, length] = *gaps_.ranges().rbegin(); start + length == size_) {
        gaps_.remove(start, length);
        offset = start;
      }
    }
    size_ = offset + bytes;
    return offset;
  }

  void give_back(int64_t offset, int64_t bytes) {
    gaps_.give_back(offset, bytes, [](int64_t) { return false; });
  }

 private:
  FreeRanges<int64_t, int64_t> gaps_;
  int64_t size_ = 0;
};

// The fastest kernels of NVIDIA's libraries ask for more than a cache line.
int64_t padded_size(const Storage& storage) {
  return round_up(std::max<int64_t>(storage.size(), 1), storage.device().is_cuda() ? 256 : 64);
}

// Whether a pointwise part may write its output over a buffer that the node is the last to need.
bool may_overwrite(std::span<const Node> parts, size_t writer, const Storage& storage) {
  const Tensor& output = parts[writer].outputs[0];
  bool may = storage.size() == output.storage().size() && storage.device() == output.local_device();
  for (size_t i = 0; i < parts.size(); ++i) {
    for_each_access(parts[i], [&](const Tensor& operand, Access access) {
      if (&operand.storage() != &storage) return;
      const bool in_step = is_pointwise(parts[i]) ? is_in_step(operand, parts[i]) : access == Access::Define;
      may &= i <= writer && in_step && operand.dtype() == output.dtype();
    });
  }
  return may;
}

class Planner {
 public:
  Planner(const Program& program, std::span<const Transfer> transfers)
      : program_(program), last_use_(program.buffers.size(), 0), handed_on_(program.buffers.size()) {
    plan_.offsets.assign(program.buffers.size(), MemoryPlan::kElsewhere);
    const auto keep_until = [&](uint32_t node, uint32_t end) {
      for_each_access(program.nodes[node], [&](const Tensor& operand, Access) {
        uint32_t& last = last_use_[buffer_of(operand).id];
        last = std::max(last, end);
      });
    };
    for (uint32_t node = 0; node < program.nodes.size(); ++node) keep_until(node, node);
    for (const Transfer& transfer : transfers) keep_until(transfer.node, transfer.join);
    for (const Port& output : program.outputs) last_use_[buffer_of(output.operand).id] = kOutput;
  }

  MemoryPlan plan() && {
    std::vector<SmallVector<uint32_t, 2>> ending(program_.nodes.size() + 1);
    for (uint32_t position = 0; position < program_.nodes.size(); ++position) {
      const std::span<const Node> parts = parts_of(program_.nodes[position]);
      for (size_t part = 0; part < parts.size(); ++part) {
        for_each_access(parts[part], [&](const Tensor& operand, Access access) {
          const Buffer& buffer = buffer_of(operand);
          if (buffer.role != Role::Temporary || last_use_[buffer.id] == kOutput || is_placed(buffer.id)) return;
          const bool may_reuse = access == Access::Define && is_pointwise(parts[part]) && !is_copy(parts[part]);
          const std::optional<int64_t> reused = may_reuse ? reuse(position, parts, part) : std::nullopt;
          plan_.offsets[buffer.id] = reused ? *reused : free_in(operand.storage()).take(padded_size(operand.storage()));
          ending[last_use_[buffer.id]].push_back(buffer.id);
        });
      }
      for (const uint32_t id : ending[position]) {
        if (!handed_on_[id]) {
          free_in(*program_.buffers[id]).give_back(plan_.offsets[id], padded_size(*program_.buffers[id]));
        }
      }
    }
    for (const auto& [device, list] : free_) plan_.blocks.push_back({.device = device, .bytes = list.size()});
    return std::move(plan_);
  }

 private:
  static constexpr uint32_t kOutput = UINT32_MAX;

  bool is_placed(uint32_t id) const { return plan_.offsets[id] != MemoryPlan::kElsewhere; }

  FreeList& free_in(const Storage& storage) {
    for (auto& [device, list] : free_) {
      if (device == storage.device()) return list;
    }
    return free_.emplace_back(storage.device(), FreeList()).second;
  }

  std::optional<int64_t> reuse(uint32_t position, std::span<const Node> parts, size_t writer) {
    for (const Node& part : parts.first(writer + 1)) {
      for (const Value& arg : part.args) {
        for (const Tensor& operand : arg.tensors()) {
          const uint32_t id = buffer_of(operand).id;
          if (!is_placed(id) || last_use_[id] != position || handed_on_[id]) continue;
          if (!may_overwrite(parts, writer, operand.storage())) continue;
          handed_on_[id] = true;
          return plan_.offsets[id];
        }
      }
    }
    return std::nullopt;
  }

  const Program& program_;
  std::vector<uint32_t> last_use_;
  std::vector<bool> handed_on_;
  std::vector<std::pair<Device, FreeList>> free_;
  MemoryPlan plan_;
};

}  // namespace

std::vector<Transfer> find_transfers(const Program& program) {
  // Walking back: the next node that computes on each buffer, and the next that writes it.
  auto earliest = static_cast<uint32_t>(program.nodes.size());
  std::vector<uint32_t> next_use(program.buffers.size(), earliest);
  std::vector<uint32_t> next_write = next_use;
  std::vector<Transfer> transfers;
  for (uint32_t position = earliest; position-- > 0;) {
    const Node& node = program.nodes[position];
    for_each_access(node, [&](const Tensor& operand, Access access) {
      const uint32_t id = buffer_of(operand).id;
      if (node.op->communicates) {
        earliest = std::min(earliest, access == Access::Read ? next_write[id] : next_use[id]);
      } else {
        next_use[id] = position;
        if (access != Access::Read) next_write[id] = position;
      }
    });
    if (node.op->communicates) transfers.push_back({.node = position, .join = earliest});
  }
  std::ranges::reverse(transfers);
  return transfers;
}

int64_t MemoryPlan::bytes() const {
  int64_t total = 0;
  for (const Block& block : blocks) total += block.bytes;
  return total;
}

MemoryPlan plan_memory(const Program& program, std::span<const Transfer> transfers) {
  return Planner(program, transfers).plan();
}

}  // namespace oneflow::graph
