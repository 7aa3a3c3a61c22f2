#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "oneflow/tensor/tensor.h"

namespace oneflow {

// Which records make up each batch. The files are one long list of records, which is read again and again, each time
// in an order that depends only on the seed and the number of the pass.
struct RecordPlan {
  std::vector<std::string> paths;
  std::vector<int64_t> counts;  // of the records in each file
  Dims record_shape;
  DType dtype = DType::UInt8;
  int64_t batch_size = 1;
  int64_t first_row = 0;  // this reader's share of each batch
  int64_t rows = 1;
  std::optional<uint64_t> seed;  // absent for the order of the files
  int64_t block_size = 1;        // how many neighbouring records are shuffled as one
};

// Reads batches of fixed-size records ahead of their use, on a thread of its own.
class RecordReader {
 public:
  explicit RecordReader(RecordPlan plan);
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  ~RecordReader();

  // Any batch can be asked for, but only the one after the last has been read ahead. It blocks without the
  // host's lock.
  Tensor read(int64_t number);

 private:
  class Prefetcher;

  void forget_inherited_thread();

  RecordPlan plan_;
  std::unique_ptr<Prefetcher> prefetcher_;
  pid_t owner_;
};

}  // namespace oneflow
