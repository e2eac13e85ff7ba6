#pragma once

#include "model/health.h"
#include "model/inventory.h"

namespace labeller {

struct HealthInput {
  const Inventory& scan;      ///< What the host shows now, with its vitals.
  const Inventory& enriched;  ///< The stable inventory, which tells what each GPU is.
  const HealthConfig& config;
  std::optional<std::string> expect;  ///< The Node's annotation.
  Duration hold;
  WallTime now;
};

/// Judges a node from one scan, and brings the memory up to date. It does no I/O.
Health assessHealth(const HealthInput& input, HealthMemory& memory);

/// Gives the next time at which the verdict may change although the host does not.
std::optional<WallTime> nextHealthChange(const HealthMemory& memory, const HealthConfig& config, Duration hold,
                                         WallTime now);

/// Gives the memory without the GPUs that may only be resetting, so that a reset writes nothing to the Node.
HealthMemory withoutPassingFaults(HealthMemory memory, const Health& health);

/// Moves every remembered time along with a step of the wall clock.
void shiftTimes(HealthMemory& memory, Duration step);

}  // namespace labeller
