#pragma once

#include "base/file.h"

namespace labeller::kube {

/// cpprestsdk collects a reply's headers, and each chunk of its body, whole and without a limit. A read fails with
/// EMSGSIZE once it has collected this much.
constexpr std::size_t kMaxReadAhead = 5 * kMiB;

/// Starts the count again. Call it when a request begins, and whenever the library hands over what it has read.
void resetReadAhead();

}  // namespace labeller::kube
