#pragma once

#include "oneflow/kernels/cuda/frame.cuh"

namespace oneflow::cuda {

// Lays several dense arrays side by side in the rows of another. Each row of blocks takes one of them.
struct Join {
  static constexpr const char* kHeader = __FILE__;
  static constexpr int kMostPieces = 32;

  struct Piece {
    const void* source;
    void* target;
    Level<uint32_t> row;  // in words, with the target's stride
    uint32_t words;
    uint32_t word_bytes;
  };

  Piece pieces[kMostPieces];

  void operator()() const {
    const Piece piece = pieces[blockIdx.y];
    if (piece.word_bytes == kWidestAccess) return move<Pack<uint32_t, 4>>(piece);
    if (piece.word_bytes == 4) return move<uint32_t>(piece);
    piece.word_bytes == 2 ? move<uint16_t>(piece) : move<uint8_t>(piece);
  }

  template <class T>
  static void move(const Piece& piece) {
    for (uint32_t word = blockIdx.x * blockDim.x + threadIdx.x; word < piece.words; word += gridDim.x * blockDim.x) {
      const uint32_t row = piece.row.divide(word);
      static_cast<T*>(piece.target)[uint64_t{row} * piece.row.stride + (word - row * piece.row.size)] =
          static_cast<const T*>(piece.source)[word];
    }
  }
};

}  // namespace oneflow::cuda
