#pragma once

#include "model/health.h"
#include "model/inventory.h"

namespace labeller {

/// Describes error counts and narrow links. Healthy cards show these too, so they are never problems.
std::vector<std::string> healthWarnings(const Inventory& scan, const std::vector<GpuHealth>& gpus);

}  // namespace labeller
