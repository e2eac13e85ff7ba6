#include "inventory/health.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "inventory/expectation.h"
#include "inventory/health_warnings.h"

namespace labeller {
namespace {

using Use = GpuHealth::Use;

void markSince(std::optional<WallTime>& since, bool seen, WallTime now) {
  since = seen ? std::optional(std::min(since.value_or(now), now)) : std::nullopt;
}

/// These drivers give a console, but nothing that a device plugin offers to a pod.
bool hasConsoleDriver(const Device& gpu) { return gpu.driver.name.is("nouveau") || gpu.driver.name.is("radeon"); }

bool lacksDriver(const Device& gpu) { return !gpu.driver.name.known() || hasConsoleDriver(gpu); }

class Assessor {
 public:
  Assessor(const HealthInput& input, HealthMemory& memory)
      : input_(input), memory_(memory), expected_(expectGpus(input, memory)) {}

  Health assess() {
    health_.expected = expected_.count;
    health_.applies = expected_.count > 0 || !expected_.present.empty();
    if (expected_.warning) health_.warnings.push_back(*expected_.warning);
    for (const Device& gpu : input_.enriched.devices) {
      if (const Device* seen = input_.scan.deviceAt(gpu.id)) health_.gpus.push_back(assessGpu(gpu, *seen));
    }
    std::erase_if(memory_.faults, [&](const auto& fault) { return !faulty_.contains(fault.first); });
    if (!health_.applies) {
      memory_.hardware_trouble_since = memory_.driver_trouble_since = std::nullopt;
      return health_;
    }
    findMissing();
    summarise();
    raiseAlarms();
    std::ranges::move(healthWarnings(input_.scan, health_.gpus), std::back_inserter(health_.warnings));
    return health_;
  }

 private:
  bool outlastsGrace(WallTime since) const { return input_.now - since >= input_.config.grace; }

  bool wasNamed(const std::string& address, Problem problem) const {
    const auto fault = memory_.faults.find(address);
    return fault != memory_.faults.end() && fault->second.problem == problem && outlastsGrace(fault->second.since);
  }

  /// A reset looks like Unreachable, and a driver's start like DriverFailed, so each must last before it is named.
  bool hasLasted(const std::string& address, Problem problem) {
    // A card that comes back dead, or whose failed driver goes on to lose the bus, has had its grace already.
    const bool came_back_dead = problem == Problem::Unreachable && memory_.announced == Problem::Missing;
    const WallTime first_sight = came_back_dead ? memory_.hardware_trouble_since.value_or(input_.now) : input_.now;
    HealthMemory::Fault& fault =
        memory_.faults.try_emplace(address, HealthMemory::Fault{problem, first_sight}).first->second;
    const bool continues = fault.problem == problem || (problem < fault.problem && wasNamed(address, fault.problem));
    fault = {problem, continues ? std::min(fault.since, input_.now) : input_.now};
    faulty_.insert(address);
    return outlastsGrace(fault.since);
  }

  bool needsDriver(const Device& gpu) const {
    bool any_has_one = false;
    for (const Device& other : input_.scan.devices) {
      if (lacksDriver(other) && !other.driver.name.unreadable()) continue;
      if (other.hardwareId() == gpu.hardwareId()) return true;
      any_has_one = any_has_one || expected_.present.contains(other.id.address);
    }
    return !any_has_one || memory_.had_driver.contains(gpu.hardwareId());
  }

  GpuHealth assessGpu(const Device& gpu, const Device& seen) {
    GpuHealth result{gpu.id.address, gpu.hardwareId()};
    if (const auto found = input_.scan.vitals.find(result.address); found != input_.scan.vitals.end())
      result.vitals = found->second;
    const bool primary = expected_.present.contains(result.address);
    // A link that cannot be read is no evidence, so the remembered driver stands in.
    const Device& bound = seen.driver.name.unreadable() ? gpu : seen;
    // A sleeping GPU's link is not read, so going to sleep is no sign of recovery.
    if (result.vitals.asleep && memory_.announced == Problem::Unreachable &&
        wasNamed(result.address, Problem::Unreachable))
      result.vitals.off_bus = "it did not answer before it went to sleep";
    if (!result.vitals.off_bus.empty()) {
      health_.hardware_suspect = health_.hardware_suspect || primary;
      if (hasLasted(result.address, Problem::Unreachable)) {
        result.problem = Problem::Unreachable;
        result.evidence = "is off the bus: " + result.vitals.off_bus;
        return result;
      }
    }
    if (lacksDriver(bound)) {
      if (primary && !seen.driver.name.unreadable() && needsDriver(gpu)) result.problem = Problem::NoDriver;
      result.evidence = hasConsoleDriver(bound) ? "has only the driver " + *bound.driver.name : "has no driver";
    } else if (!bound.hasVendorDriver()) {
      result.use = Use::OtherDriver;
    } else if (seen.driver.starting.is(true) || !result.vitals.disabled.empty()) {
      const bool failed = result.vitals.off_bus.empty() && hasLasted(result.address, Problem::DriverFailed);
      result.use = failed ? Use::Unused : Use::Starting;
      if (failed) result.problem = Problem::DriverFailed;
      result.evidence =
          fmt::format("is bound to {}, which has not made it usable: {}", *bound.driver.name,
                      result.vitals.disabled.empty() ? seen.driver.starting.source : result.vitals.disabled);
    } else {
      result.use = Use::Ready;
    }
    return result;
  }

  void findMissing() {
    const std::int64_t unidentified = std::ranges::count_if(input_.scan.skipped, &SkippedDevice::unidentified);
    if (std::ssize(expected_.present) + unidentified >= health_.expected) return;
    std::vector<std::string> titles;
    for (const auto& [address, id] : memory_.gpus) {
      if (std::ranges::count(health_.gpus, address, &GpuHealth::address) > 0) continue;
      health_.gpus.push_back({.address = address, .hardware_id = id, .problem = Problem::Missing});
      titles.push_back(health_.gpus.back().title());
    }
    health_.hardware_suspect = true;
    health_.problem = Problem::Missing;
    health_.evidence = fmt::format("the node has {} of {}, {}", expected_.present.size(),
                                   counted(health_.expected, "GPU"), expected_.reason);
    if (!titles.empty()) health_.evidence += fmt::format("; it has lost {}", fmt::join(titles, ", "));
    health_.remedy = fmt::format(
        "reseat or replace the card; or, if it was removed on purpose, run: kubectl annotate --overwrite node NODE "
        "{}={}",
        kExpectKey, expected_.present.size());
  }

  void summarise() {
    std::vector<const GpuHealth*> troubled;
    for (const GpuHealth& gpu : health_.gpus) {
      if (!expected_.present.contains(gpu.address)) continue;
      if (gpu.use == Use::Ready) ++health_.ready_count;
      if (gpu.problem || gpu.use == Use::Starting) troubled.push_back(&gpu);
      driver_suspect_ = driver_suspect_ || gpu.use == Use::Starting || (gpu.problem && !isHardware(*gpu.problem));
    }
    health_.ready = !health_.problem && troubled.empty();
    if (health_.problem) return;
    if (troubled.empty()) {
      health_.evidence = fmt::format("no problem is seen with {}", counted(expected_.present.size(), "GPU"));
      return;
    }
    const auto gravity = [](const GpuHealth* gpu) { return std::pair(!gpu->problem, gpu->problem); };
    const GpuHealth& worst = **std::ranges::min_element(troubled, {}, gravity);
    const auto others = std::ranges::count(troubled, worst.problem, &GpuHealth::problem) - 1;
    health_.problem = worst.problem;
    health_.evidence = fmt::format("{} {}{}", worst.title(), worst.evidence,
                                   others == 0 ? "" : fmt::format("; the same holds for {} more", others));
    health_.remedy = "read the kernel's log for the cause, and reload the driver";
    if (worst.problem == Problem::NoDriver)
      health_.remedy = "load the GPU's kernel driver; if it is loaded, the kernel's log says why it let go";
    if (worst.problem == Problem::Unreachable)
      health_.remedy = "drain the node and power-cycle it; if that does not last, reseat or replace the card";
  }

  void raiseAlarms() {
    // A condition that is already raised must not fall for a grace period just because the problem has grown worse.
    const auto& driver_since = memory_.driver_trouble_since;
    if (health_.problem && isHardware(*health_.problem) && driver_since &&
        input_.now - *driver_since >= std::max(input_.config.grace, input_.hold)) {
      memory_.hardware_trouble_since = driver_since;
    }
    markSince(memory_.hardware_trouble_since, health_.hardware_suspect, input_.now);
    markSince(memory_.driver_trouble_since, driver_suspect_, input_.now);
    if (!health_.problem) return;
    const bool hardware = isHardware(*health_.problem);
    const Duration lasted =
        input_.now - (hardware ? memory_.hardware_trouble_since : memory_.driver_trouble_since).value();
    if (lasted >= input_.config.grace) health_.alarm = health_.problem;
    if (hardware || lasted >= input_.hold) health_.condition = health_.alarm;
  }

  const HealthInput& input_;
  HealthMemory& memory_;
  Expectation expected_;
  Health health_;
  std::set<std::string> faulty_;
  bool driver_suspect_ = false;
};

}  // namespace

Health assessHealth(const HealthInput& input, HealthMemory& memory) { return Assessor(input, memory).assess(); }

std::optional<WallTime> nextHealthChange(const HealthMemory& memory, const HealthConfig& config, Duration hold,
                                         WallTime now) {
  std::optional<WallTime> next;
  const auto consider = [&](std::optional<WallTime> since, Duration wait) {
    if (since && *since + wait > now) next = std::min(next.value_or(WallTime::max()), *since + wait);
  };
  for (const auto& [address, fault] : memory.faults) consider(fault.since, config.grace);
  consider(memory.hardware_trouble_since, config.grace);
  consider(memory.driver_trouble_since, config.grace);
  consider(memory.driver_trouble_since, hold);
  return next;
}

HealthMemory withoutPassingFaults(HealthMemory memory, const Health& health) {
  for (const GpuHealth& gpu : health.gpus) {
    if (gpu.problem != Problem::Unreachable && !gpu.vitals.off_bus.empty()) memory.faults.erase(gpu.address);
  }
  if (!health.problem || !isHardware(*health.problem)) memory.hardware_trouble_since.reset();
  return memory;
}

void shiftTimes(HealthMemory& memory, Duration step) {
  for (auto& [address, fault] : memory.faults) fault.since += step;
  for (auto* since : {&memory.hardware_trouble_since, &memory.driver_trouble_since}) {
    if (*since) **since += step;
  }
}

}  // namespace labeller
