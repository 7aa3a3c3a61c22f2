#pragma once

#include <memory>

namespace oneflow {

// Drops a reference. What the object's destructor lets go of in turn is freed afterwards, in a loop, since recursion
// would overflow the stack on a long chain of owners.
void let_go(std::shared_ptr<const void> object) noexcept;

}  // namespace oneflow
