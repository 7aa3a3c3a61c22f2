#pragma once

#include <cstddef>
#include <cstdint>

namespace oneflow {

// Small sets, such as of dimensions, mesh axes or parameters, are words with one bit for each member.
constexpr bool has_bit(uint64_t bits, size_t position) { return ((bits >> position) & 1U) != 0; }

}  // namespace oneflow
