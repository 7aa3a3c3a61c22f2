#include "oneflow/data/record_reader.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <numeric>
#include <system_error>

#include "oneflow/base/philox.h"
#include "oneflow/device/host.h"
#include "oneflow/device/stream.h"

namespace oneflow {
namespace {

constexpr int64_t kBatchesAhead = 3;

// Records that are neighbours in the files.
struct Run {
  int64_t first;
  int64_t count;
};

// Its tensor has a value once it is done.
struct Batch {
  Tensor tensor;
  Event done;
};

// Maps a position in the endless stream to a record.
class Order {
 public:
  explicit Order(const RecordPlan& plan)
      : seed_(plan.seed),
        records_(std::reduce(plan.counts.begin(), plan.counts.end())),
        block_size_(seed_ ? std::min(plan.block_size, records_) : records_),
        blocks_(ceil_div(records_, block_size_)) {}

  // The record at the position, and those that follow it in both the stream and the files.
  Run run_at(int64_t position) {
    if (position / records_ != pass_) shuffle(position / records_);
    int64_t offset = position % records_;
    // Skip what the last block of the files lacks, so that all blocks count as full.
    const int64_t lacking = std::ssize(blocks_) * block_size_ - records_;
    if (offset >= (short_block_ + 1) * block_size_ - lacking) offset += lacking;
    const int64_t start = blocks_[offset / block_size_] * block_size_;
    const int64_t first = start + offset % block_size_;
    return {.first = first, .count = std::min(start + block_size_, records_) - first};
  }

 private:
  void shuffle(int64_t pass) {
    const Philox bits{.seed = seed_.value_or(0), .call = static_cast<uint64_t>(pass)};
    for (size_t i = 0; i < blocks_.size(); ++i) {
      const auto words = bits(i);
      const size_t other = ((uint64_t{words[0]} << 32) | words[1]) % (i + 1);
      blocks_[i] = blocks_[other];
      blocks_[other] = static_cast<int64_t>(i);
    }
    short_block_ = std::ranges::max_element(blocks_) - blocks_.begin();
    pass_ = pass;
  }

  std::optional<uint64_t> seed_;
  int64_t records_;
  int64_t block_size_;
  std::vector<int64_t> blocks_;
  int64_t short_block_ = 0;
  int64_t pass_ = -1;
};

class File {
 public:
  explicit File(const std::string& path) : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail_with_errno();
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor_); }

  void read(int64_t offset, int64_t size, std::byte* target) const {
    for (int64_t done = 0; done < size;) {
      const ssize_t count = pread(descriptor_, target + done, size - done, offset + done);
      if (count < 0 && errno != EINTR) fail_with_errno();
      require(count != 0, "RawReader: ", path_, " has been truncated to less than ", offset + size, " bytes");
      done += std::max<ssize_t>(count, 0);
    }
  }

 private:
  [[noreturn]] void fail_with_errno() const {
    fail("RawReader: cannot read ", path_, ": ", std::generic_category().message(errno));
  }

  std::string path_;
  int descriptor_;
};

// The files as one list of records.
class Records {
 public:
  explicit Records(const RecordPlan& plan)
      : paths_(plan.paths),
        ends_(plan.counts.size()),
        record_bytes_(product(plan.record_shape) * size_of(plan.dtype)),
        files_(std::min(paths_.size(), kMostOpen)) {
    std::partial_sum(plan.counts.begin(), plan.counts.end(), ends_.begin());
  }

  // Returns the end of what it wrote.
  std::byte* read(Run run, std::byte* target) {
    while (run.count > 0) {
      const size_t index = std::ranges::upper_bound(ends_, run.first) - ends_.begin();
      const int64_t count = std::min(run.count, ends_[index] - run.first);
      const int64_t within = run.first - (index == 0 ? 0 : ends_[index - 1]);
      file(index).read(within * record_bytes_, count * record_bytes_, target);
      target += count * record_bytes_;
      run = {.first = run.first + count, .count = run.count - count};
    }
    return target;
  }

 private:
  static constexpr size_t kMostOpen = 64;

  const File& file(size_t index) {
    auto& [held, file] = files_[index % files_.size()];
    if (file == nullptr || held != index) file = std::make_unique<File>(paths_[index]);
    held = index;
    return *file;
  }

  std::vector<std::string> paths_;
  std::vector<int64_t> ends_;
  int64_t record_bytes_;
  std::vector<std::pair<size_t, std::unique_ptr<File>>> files_;
};

}  // namespace

class RecordReader::Prefetcher {
 public:
  explicit Prefetcher(const RecordPlan& plan) : plan_(plan), order_(plan), records_(plan) {}

  Batch take(int64_t batch) {
    if (batch != first_queued_) queue_.clear();
    while (std::ssize(queue_) <= kBatchesAhead) queue_.push_back(start(batch + std::ssize(queue_)));
    Batch taken = std::move(queue_.front());
    queue_.pop_front();
    first_queued_ = batch + 1;
    return taken;
  }

 private:
  Batch start(int64_t batch) {
    Dims shape = {plan_.rows};
    for (const int64_t size : plan_.record_shape) shape.push_back(size);
    const Tensor tensor = Tensor::allocate(shape, plan_.dtype);
    const Event done = stream_.enqueue([this, batch, target = tensor.alias()] { fill(batch, target.data()); });
    return {.tensor = tensor, .done = done};
  }

  void fill(int64_t batch, std::byte* target) {
    const int64_t begin = batch * plan_.batch_size + plan_.first_row;
    for (int64_t done = 0; done < plan_.rows;) {
      Run run = order_.run_at(begin + done);
      run.count = std::min(run.count, plan_.rows - done);
      target = records_.read(run, target);
      done += run.count;
    }
  }

  const RecordPlan& plan_;
  Order order_;
  Records records_;
  std::deque<Batch> queue_;
  int64_t first_queued_ = 0;
  Stream stream_;  // last, so that it finishes while the rest is whole
};

RecordReader::RecordReader(RecordPlan plan) : plan_(std::move(plan)), owner_(getpid()) {
  require(plan_.paths.size() == plan_.counts.size() &&
              std::ranges::all_of(plan_.counts, [](int64_t n) { return n >= 0; }) &&
              std::reduce(plan_.counts.begin(), plan_.counts.end()) > 0,
          "RawReader: the files hold no records");
  require(plan_.batch_size > 0 && plan_.block_size > 0 && plan_.first_row >= 0 && plan_.rows >= 0,
          "RawReader: sizes cannot be negative");
}

RecordReader::~RecordReader() { forget_inherited_thread(); }

// A forked child has no thread to finish the work or to join, so it leaks what that thread was using.
void RecordReader::forget_inherited_thread() {
  if (owner_ != getpid()) std::ignore = prefetcher_.release();
  owner_ = getpid();
}

Tensor RecordReader::read(int64_t number) {
  require(0 <= number && number < INT64_MAX / plan_.batch_size - kBatchesAhead, "RawReader: there is no batch ",
          number);
  forget_inherited_thread();
  if (prefetcher_ == nullptr) prefetcher_ = std::make_unique<Prefetcher>(plan_);
  const Batch batch = prefetcher_->take(number);
  host::unlocked([&] { batch.done.get(); });
  return batch.tensor;
}

}  // namespace oneflow
