#include "inventory/stabilize.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/fields.h"

namespace labeller {
namespace {

template <class T>
void recall(Fact<T>& fact, const Fact<T>& last) {
  if (fact.known() || !last.known() || fact.gap == Gap::NotApplicable) return;
  fact = {last.value, Origin::Remembered,
          "the last measured value" + (fact.reason.empty() ? "" : fmt::format(" (now {})", fact.reason))};
}

bool isSameDevice(const Device& one, const Device& other) {
  return one.hardwareId() == other.hardwareId() && !one.identity.revision.differsFrom(other.identity.revision) &&
         !one.identity.subsystem_vendor.differsFrom(other.identity.subsystem_vendor) &&
         !one.identity.subsystem_device.differsFrom(other.identity.subsystem_device);
}

/// All MIG instances are removed whenever they are laid out anew. Only NVML can tell that from MIG being turned off.
bool hasLostMigInstances(const Device& gpu, const Device& last) {
  const auto& devices = gpu.nvidia.mig_devices;
  const auto& last_devices = last.nvidia.mig_devices;
  const bool had_some = last.partitioning.isMig() || (last_devices.known() && !last_devices->empty());
  if (!had_some || gpu.nvidia.mig_enabled.is(false)) return false;
  if (devices.known()) return devices->empty();
  return gpu.partitioning.mode.is(PartitionMode::mig(false)) && (last.partitioning.isMig() || last.held);
}

/// An answer of NVML stays through a failure, but not once procfs shows that it is stale.
void forgetStaleNvml(const Device& gpu, Device& last) {
  if (gpu.nvidia.mig_enabled.known()) return;
  if (gpu.nvidia.mig_enabled.gap == Gap::NotAsked && gpu.driver.version.differsFrom(last.driver.version))
    last.nvidia.cuda_version = {};
  if (gpu.nvidia.mig_layout.value != last.nvidia.mig_layout.value && gpu.partitioning.mode.known()) {
    if (gpu.nvidia.mig_enabled.gap == Gap::NotAsked || !gpu.partitioning.isMig()) last.nvidia.mig_enabled = {};
    last.nvidia.mig_devices = {};
  }
}

void holdSightings(HostFacts& host, const HostFacts& last, WallTime now, Duration hold) {
  for (const auto& [name, sighting] : last.sightings) {
    const WallTime since = std::min(sighting.missing_since.value_or(now), now);
    if (now - since < hold)
      host.sightings.try_emplace(name, Sighting{"an earlier scan (missing since " + formatTime(since) + ")", since});
  }
}

/// Names what `last` had and `gpu` lacks. Another driver or another mode is a change, not a loss.
std::optional<Loss> lossOf(const Device& gpu, const Device& last) {
  if (last.driver.name.known() && !gpu.driver.name.known()) return Loss::Driver;
  if (gpu.driver.name.value != last.driver.name.value) return std::nullopt;
  const bool lost = gpu.vendor == Vendor::Nvidia ? hasLostMigInstances(gpu, last) : hasLostPartitions(gpu, last);
  return lost ? std::optional(Loss::Partition) : std::nullopt;
}

/// Returns `last` with a hold on it, or nothing once that hold has run out.
std::optional<Device> holdDevice(Device last, Loss loss, WallTime now, Duration hold) {
  // A worse loss takes more labels with it. Those have not been missing until now, so the timer restarts.
  const bool continues = last.held && loss <= last.held->loss;
  const WallTime since = continues ? std::min(last.held->since, now) : now;
  if (now - since >= hold) return std::nullopt;
  last.held = {loss, since};
  const std::string source =
      fmt::format("the last measured value ({} missing since {})", nameOf(loss), formatTime(since));
  const auto remember = [&](const Field&, auto& fact) {
    if (fact.known()) fact = {fact.value, Origin::Remembered, source};
  };
  forEachFact(remember, last);
  return last;
}

void recallFacts(Device& gpu, Device last) {
  if (gpu.amd.firmware_versions.differsFrom(last.amd.firmware_versions)) last.amd.firmware_features = {};
  forgetStaleNvml(gpu, last);
  if (gpu.nvidia.mig_enabled.differsFrom(last.nvidia.mig_enabled)) last.nvidia.mig_devices = {};
  const bool same_binding = gpu.driver.name.value == last.driver.name.value;
  const bool same_mode = same_binding && gpu.partitioning.hasSameModes(last.partitioning) &&
                         !gpu.partitioning.slots.differsFrom(last.partitioning.slots);
  const auto recall_if_valid = [&](const Field& field, auto& fact, const auto& last_fact) {
    if (field.lifetime == Lifetime::Scan) return;
    if (field.lifetime == Lifetime::Device || (field.lifetime == Lifetime::Binding ? same_binding : same_mode)) {
      recall(fact, last_fact);
    }
  };
  forEachFact(recall_if_valid, gpu, last);
}

/// A driver's files come one by one as it starts on a GPU, and go one by one as it stops. Half of them would give
/// labels that are true neither before nor after, so until the driver is ready, the GPU counts as having none.
Device withoutDriver(const Device& gpu) {
  Device bare{.id = gpu.id, .vendor = gpu.vendor, .pci = gpu.pci, .chip = gpu.chip, .intel = gpu.intel};
  bare.identity.revision = gpu.identity.revision;
  bare.identity.subsystem_vendor = gpu.identity.subsystem_vendor;
  bare.identity.subsystem_device = gpu.identity.subsystem_device;
  bare.driver.name =
      Text::unknown(fmt::format("{} is bound but not ready: {}", *gpu.driver.name, gpu.driver.starting.source),
                    "if this lasts, see the kernel's log");
  return bare;
}

void stabilizeDevice(Device& gpu, const Device& last, WallTime now, Duration hold, bool mig_is_changing) {
  if (gpu.driver.starting.is(true) && !last.driver.starting.is(true)) gpu = withoutDriver(gpu);
  if (gpu.driver.name.unreadable() && !last.held) {
    // A link that cannot be read is no news, whether or not there was a driver.
    recall(gpu.driver.name, last.driver.name);
    if (!gpu.driver.name.known() && !last.driver.name.unreadable()) gpu.driver.name.gap = Gap::Absent;
  }
  auto loss = lossOf(gpu, last);
  // Instances go and come one by one, so no layout that shows during the change is meant to last.
  const bool has_new_layout = gpu.partitioning.mode.known() && last.partitioning.mode.known() &&
                              gpu.nvidia.mig_layout.value != last.nvidia.mig_layout.value;
  if (!loss && mig_is_changing && has_new_layout) loss = Loss::Partition;
  if (auto kept = loss ? holdDevice(last, *loss, now, hold) : std::nullopt) {
    kept->id = gpu.id;
    gpu = std::move(*kept);
  } else {
    recallFacts(gpu, last);
  }
}

}  // namespace

bool hasLostPartitions(const Device& gpu, const Device& last) {
  const Partitioning& parts = gpu.partitioning;
  return parts.usable.known() && parts.usable.value < last.partitioning.usable.value &&
         parts.hasSameModes(last.partitioning) && !parts.isMig();
}

std::vector<const Device*> matchDevices(const Inventory& before, const Inventory& after) {
  const auto stayed = [](const Device& gpu, const Inventory& other) {
    const Device* same = other.deviceAt(gpu.id);
    return same != nullptr && isSameDevice(gpu, *same) ? same : nullptr;
  };
  std::vector<const Device*> arrivals;
  for (const Device& gpu : after.devices) {
    if (stayed(gpu, before) == nullptr) arrivals.push_back(&gpu);
  }
  std::vector<const Device*> found;
  for (const Device& last : before.devices) {
    found.push_back(stayed(last, after));
    const auto moved = std::ranges::find_if(arrivals, [&](const Device* gpu) { return isSameDevice(*gpu, last); });
    if (found.back() != nullptr || moved == arrivals.end()) continue;
    found.back() = *moved;
    arrivals.erase(moved);
  }
  return found;
}

Inventory stabilize(Inventory measured, const Inventory& previous, WallTime now, Duration hold, bool mig_is_changing) {
  const std::vector<const Device*> matches = matchDevices(previous, measured);
  std::vector<Device> missing;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const Device& last = previous.devices[i];
    if (matches[i] != nullptr) {
      stabilizeDevice(measured.devices[matches[i] - measured.devices.data()], last, now, hold, mig_is_changing);
    } else if (measured.deviceAt(last.id) == nullptr && !measured.isSkipped(last)) {
      if (auto kept = holdDevice(last, Loss::Device, now, hold)) missing.push_back(std::move(*kept));
    }
  }
  for (Device& gpu : measured.devices) {
    const auto is_ready_twin = [&](const Device& other) {
      return other.vendor == gpu.vendor && other.hasVendorDriver() && !other.driver.starting.is(true);
    };
    // A card that is new to us must not cost its ready twins their labels either.
    if (gpu.driver.starting.is(true) && std::ranges::any_of(measured.devices, is_ready_twin)) gpu = withoutDriver(gpu);
  }
  measured.devices.insert(measured.devices.end(), missing.begin(), missing.end());
  measured.sortDevices();
  forEachHostFact([](const Field&, auto& fact, const auto& last) { recall(fact, last); }, measured.host, previous.host);
  holdSightings(measured.host, previous.host, now, hold);
  return measured;
}

}  // namespace labeller
