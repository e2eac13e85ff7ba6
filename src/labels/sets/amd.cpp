// Gives the keys and values of AMD's labeller, github.com/ROCm/k8s-device-plugin at ed76468.

#include "labels/sets/amd.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "labels/legal.h"
#include "labels/selection.h"
#include "labels/sets.h"

namespace labeller {
namespace amd_set {
namespace {

std::string stable(std::string_view kind) { return fmt::format("amd.com/gpu.{}", kind); }
std::string beta(std::string_view kind) { return fmt::format("beta.amd.com/gpu.{}", kind); }

std::vector<KeySpec> keys() {
  std::vector<KeySpec> specs;
  for (const std::string_view kind : kAmdKinds) {
    const ProbeOptions needs{.firmware = kind == "firmware", .product = kind == "product-name"};
    for (const KeyPattern& pattern : {stable(kind), beta(kind)})
      specs.push_back(
          {pattern, R"((\..*)?)", std::string(kind), needs, false, kind.starts_with("driver-") || kind == "firmware"});
  }
  for (const KeyPattern& pattern : {stable(kAmdModeKind), beta(kAmdModeKind)}) {
    specs.push_back({.pattern = pattern, .flag = std::string(kAmdModeKind), .needs_flag = true});
  }
  return specs;
}

Text decimal(const Number& number, std::string_view unit = "") {
  return number.map([&](std::int64_t value) { return fmt::format("{}{}", value, unit); });
}

Text legal(const Text& text) {
  return text.map([](const std::string& value) { return legalValue(value, "()"); });
}

/// This many of kAmdKinds, from the first on, are counted and have `beta.` keys.
constexpr std::size_t kCountedKinds = 6;

enum class Per : std::uint8_t { Card, Partition, VirtualFunction };

struct Tally {
  struct Count {
    std::int64_t devices = 0;
    std::string source;
  };
  std::map<std::string, Count> counts;
  std::optional<Text> gap;  ///< Why some card is not counted.
  bool one_value = false;   ///< The whole node has one value, as far as can be told.
};

Tally tally(const Devices& gpus, Per per, const TextOf& fact) {
  Tally result;
  std::set<std::string> counted_ids;
  std::set<std::string> missed_ids;
  for (const Device* gpu : gpus) {
    Text value = fact(*gpu);
    if (value.is("")) value = Text::unknown("no legal character is left of the value in " + value.note());
    if (value.known() && per == Per::Partition && !gpu->partitioning.usable.known())
      value = decimal(gpu->partitioning.usable);
    (value.known() ? counted_ids : missed_ids).insert(gpu->deviceCode());
    if (!value.known()) {
      result.gap = unknownFor(*gpu, value);
      continue;
    }
    auto& count = result.counts.try_emplace(*value, Tally::Count{0, value.note()}).first->second;
    count.devices += per == Per::Partition ? *gpu->partitioning.usable : 1;
    if (per == Per::VirtualFunction) count.devices += gpu->amd.virtual_functions.value.value_or(1) - 1;
  }
  // One garbled file among eight like cards should not cost the key that pods select on.
  result.one_value = result.counts.size() == 1 && std::ranges::includes(counted_ids, missed_ids);
  return result;
}

/// Takes over a pattern's keys only when all of them can be worked out here.
void claim(LabelResult& out, const std::string& pattern, bool determined) {
  (determined ? out.claimed : out.undetermined).insert(pattern);
}

void addCounters(LabelResult& out, const std::string& pattern, const Tally& tally) {
  for (const auto& [value, count] : tally.counts) {
    if (count.devices > 0) out.add(fmt::format("{}.{}", pattern, value), std::to_string(count.devices), count.source);
  }
}

void addCounted(LabelResult& out, const Devices& gpus, std::string_view kind, Per per, const TextOf& fact) {
  const Tally found = tally(gpus, per, fact);
  addCounters(out, beta(kind), found);
  if (!found.one_value) addCounters(out, stable(kind), found);
  for (const std::string& pattern : {stable(kind), beta(kind)}) {
    claim(out, pattern, !found.gap);
    if (found.one_value) {
      out.add(pattern, found.counts.begin()->first, found.counts.begin()->second.source);
    } else if (found.gap) {
      out.add(pattern, *found.gap);
    } else {
      out.omit(pattern, "the GPUs disagree", fmt::format("select on {}.VALUE, which counts each value", pattern));
    }
  }
}

void addPlain(LabelResult& out, std::string_view kind, const Text& fact, bool determined) {
  out.add(stable(kind), fact);
  claim(out, stable(kind), determined);
  out.claimed.insert(beta(kind));
}

void addOfFirstCard(LabelResult& out, std::string_view kind, const Text& fact) {
  addPlain(out, kind, fact, fact.known());
}

Text modeOf(const Device& gpu) {
  const Partitioning& parts = gpu.partitioning;
  const auto name = [&](const auto&) { return parts.modeName('_'); };
  return parts.mode.known() ? parts.memory_mode.map(name) : parts.mode.map(name);
}

void addPartitionMode(LabelResult& out, const Devices& gpus) {
  const bool unreadable = std::ranges::any_of(gpus, [](const Device* gpu) {
    return !modeOf(*gpu).known() && (!gpu->partitioning.slots.is(1) || gpu->partitioning.mode.known());
  });
  Devices with_modes = gpus;
  std::erase_if(with_modes, [](const Device* gpu) { return !modeOf(*gpu).known(); });
  addPlain(out, "compute-memory-partition", agreed(unreadable || with_modes.empty() ? gpus : with_modes, modeOf),
           !unreadable);
}

Text firmwareNumber(const Fact<Firmware>& numbers, const char* block) {
  if (numbers.known() && !numbers->contains(block)) return Text::unknown("the driver did not answer for this block");
  return numbers.map([&](const Firmware& known) { return std::to_string(known.at(block)); });
}

void addFirmware(LabelResult& out, const Devices& gpus) {
  const auto add = [&](const std::string& pattern, const TextOf& fact) {
    const Tally found = tally(gpus, Per::Card, fact);
    addCounters(out, pattern, found);
    claim(out, pattern, !found.gap);
    if (found.counts.empty()) out.add(pattern, *found.gap);
  };
  for (const FirmwareBlock& block : kFirmwareBlocks) {
    const std::string pattern = fmt::format("{}.{}", beta("firmware"), block.name);
    add(pattern + ".fw", [&](const Device& gpu) { return firmwareNumber(gpu.amd.firmware_versions, block.name); });
    add(pattern + ".feat", [&](const Device& gpu) {
      if (block.has_features || !gpu.amd.firmware_versions.known()) {
        return firmwareNumber(gpu.amd.firmware_features, block.name);
      }
      return Text{"0", Origin::Inferred, "the kernel always reports 0 for this block"};
    });
  }
}

void addMode(LabelResult& out, const Text& mode) {
  for (const KeyPattern& pattern : {stable(kAmdModeKind), beta(kAmdModeKind)}) {
    out.add(pattern, mode);
    claim(out, pattern, mode.known());
  }
}

/// Gives what AMD's operator reads on a host whose GPUs, or their virtual functions, go to virtual machines.
void addPassthrough(LabelResult& out, const Inventory& inventory) {
  const auto bound_to = [&](const char* driver) {
    return select(inventory,
                  [&](const Device& gpu) { return gpu.vendor == Vendor::Amd && gpu.driver.name.is(driver); });
  };
  if (const Devices hosts = bound_to("gim"); !hosts.empty()) {
    addMode(out, {"vf-passthrough", Origin::File, hosts.front()->driver.name.source});
    addCounted(out, hosts, "device-id", Per::VirtualFunction,
               [](const Device& gpu) { return gpu.amd.vf_device_id.known() ? gpu.amd.vf_device_id : deviceIdOf(gpu); });
    out.add(stable("driver-version"), legal(hosts.front()->driver.version));
  } else if (const Devices cards = bound_to("vfio-pci"); !cards.empty()) {
    addMode(out, {"pf-passthrough", Origin::File, cards.front()->driver.name.source});
    addCounted(out, cards, "device-id", Per::Card, deviceIdOf);
  } else {
    addMode(out, Text::unknown("no AMD GPU is bound to amdgpu, gim or vfio-pci"));
  }
}

/// A card with no driver yet may be about to get amdgpu, so what another labeller wrote for it is left.
LabelResult withoutAmdgpu(const Inventory& inventory) {
  const Devices cards = ofVendor(inventory, Vendor::Amd);
  const bool determined = std::ranges::all_of(cards, [](const Device* gpu) { return gpu->driver.name.known(); });
  LabelResult out;
  addPassthrough(out, inventory);
  for (const std::string_view kind : kAmdKinds) {
    for (const std::string& pattern : {stable(kind), beta(kind)}) claim(out, pattern, determined);
    out.omit(kind == "firmware" ? beta(kind) : stable(kind),
             cards.empty() ? "this host has no AMD GPU" : "no AMD GPU is bound to the amdgpu driver",
             cards.empty() ? "" : "load amdgpu");
  }
  for (const std::string_view kind : std::span(kAmdKinds).first(kCountedKinds)) {
    out.absences.emplace(beta(kind), out.absences.at(stable(kind)));
  }
  return out;
}

LabelResult labelAmd(const LabelInput& input) {
  const Inventory& inventory = input.inventory;
  LabelResult out;
  const Devices gpus =
      select(inventory, [](const Device& gpu) { return gpu.vendor == Vendor::Amd && gpu.driver.name.is("amdgpu"); });
  if (gpus.empty()) return withoutAmdgpu(inventory);
  addMode(out, {"container", Origin::File, gpus.front()->driver.name.source});
  addCounted(out, gpus, "device-id", Per::Card, deviceIdOf);
  addCounted(out, gpus, "product-name", Per::Card, [](const Device& gpu) { return legal(gpu.identity.product); });
  addCounted(out, gpus, "family", Per::Card, [](const Device& gpu) { return legal(gpu.identity.family); });
  addCounted(out, gpus, "vram", Per::Partition,
             [](const Device& gpu) { return decimal(toGiB(gpu.partitioning.vram_mib), "G"); });
  addCounted(out, gpus, "cu-count", Per::Partition,
             [](const Device& gpu) { return decimal(gpu.partitioning.perPartition(gpu.capacity.compute_units)); });
  addCounted(out, gpus, "simd-count", Per::Partition,
             [](const Device& gpu) { return decimal(gpu.partitioning.perPartition(gpu.amd.simds)); });
  const Device& first = *gpus.front();
  addOfFirstCard(out, "driver-version", legal(first.driver.version));
  addOfFirstCard(out, "driver-src-version", legal(first.driver.source_version));
  addOfFirstCard(out, "compute-partitioning-supported", toText(first.amd.compute_partitioning));
  addOfFirstCard(out, "memory-partitioning-supported", toText(first.amd.memory_partitioning));
  addPartitionMode(out, gpus);
  addFirmware(out, gpus);
  return out;
}

}  // namespace
}  // namespace amd_set

LabelSet amdSet() { return {"amd", amd_set::keys(), amd_set::labelAmd}; }

}  // namespace labeller
