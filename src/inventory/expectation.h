#pragma once

#include "inventory/health.h"

namespace labeller {

/// The annotation by which the cluster's admin says how many GPUs a Node should have.
constexpr const char* kExpectKey = "gpu-labeller.feature.node.kubernetes.io/expect";

/// Reads the value of that annotation.
Result<std::int64_t> parseExpect(std::string_view text);

/// How many GPUs a node should have, and which of them it has.
struct Expectation {
  std::int64_t count = 0;
  std::string reason;                          ///< Says where the count comes from.
  std::map<std::string, std::string> present;  ///< The primary GPUs that the scan shows: hardware IDs by address.
  std::optional<std::string> warning;          ///< Says why the Node's annotation is ignored.
};

/// Also brings up to date which GPUs the memory holds, and which of them have had a driver.
Expectation expectGpus(const HealthInput& input, HealthMemory& memory);

}  // namespace labeller
