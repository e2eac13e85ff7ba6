// Gives our own labels, which are the same for every vendor.

#include "labels/sets/gpu.h"

#include <fmt/core.h>

#include <algorithm>

#include "labels/legal.h"

namespace labeller {
namespace gpu_set {
namespace {

std::vector<KeySpec> keys() {
  std::vector<KeySpec> specs;
  const auto declare = [&](const char* tail, std::initializer_list<const char*> names, bool transient = false) {
    for (const char* name : names) specs.push_back({.pattern = ownKey(name), .tail = tail, .transient = transient});
  };
  declare("", {"present", "device-id", "family", "card-vram-gib", "compute-units", "simds", "shared-memory-gib",
               "virtual", "partition", "partitions", "ambiguous", "compute-capability", "dtype.bf16", "dtype.fp8",
               "dtype.fp4", "form-factor", "interconnect", "rdma"});
  declare("", {"decode.hevc", "decode.av1", "encode.h264", "encode.hevc", "encode.av1"});
  declare("", {"ready", "ready-count", "problem", "remedy", "rdma-ports"}, true);
  declare(R"((\..+)?)", {"count", "vendor", "model", "arch", "vram-gib"});
  declare(R"(\..+)", {"driver", "kind"});
  declare(R"(\..+)", {"driver-major", "driver-version"}, true);
  return specs;
}

Text vendorOf(const Device& gpu) {
  if (gpu.vendor == Vendor::Unknown)
    return Text::unknown("WSL2 shows the same adapter for every vendor", "set it by a rule");
  return {gpu.vendorName(), Origin::File, gpu.id.sysfsPath() + (gpu.pci ? "/vendor" : "/uevent")};
}

Text kindOf(const Device& gpu) {
  return gpu.identity.integrated.map(
      [](bool integrated) { return std::string(integrated ? "integrated" : "discrete"); });
}

void addFlags(LabelResult& out, const Inventory& inventory, std::string_view name, const TextOf& fact) {
  for (const Device& gpu : inventory.devices) {
    const Text value = fact(gpu);
    if (value.known()) out.add(ownKey(fmt::format("{}.{}", name, legalValue(*value))), "true", value.note());
    if (!value.known()) {
      out.omit(ownKey(name) + ".*", fmt::format("unknown for {}: {}", gpu.id.address, value.note()), value.remedy);
    }
  }
}

void addHealth(LabelResult& out, const Health& health) {
  if (!health.applies) {
    for (const char* name : {"ready", "ready-count", "problem", "remedy", "rdma-ports"})
      out.omit(ownKey(name), "this host neither has nor expects a GPU that counts");
    return;
  }
  const bool is_partial = health.ready && std::ranges::count(health.checks, Outcome::NotRun, &Finding::outcome) > 0;
  const std::string source =
      health.evidence + (is_partial ? ", but some checks did not run; see 'gpu-labeller check'" : "");
  const auto add = [&](const char* name, const std::string& value) {
    out.labels.emplace(ownKey(name), Label{.value = value, .source = source, .remedy = health.advice});
  };
  add("ready", health.ready ? "true" : "false");
  add("ready-count", std::to_string(health.ready_count));
  if (health.problem) add("problem", nameOf(*health.problem));
  if (health.remedy != Remedy::None) add("remedy", nameOf(health.remedy));
  out.omit(ownKey("problem"), health.evidence);
  out.omit(ownKey("remedy"), health.problem ? "the evidence asks for none: " + health.evidence : health.evidence,
           health.advice);
  out.add(ownKey("rdma-ports"), toText(health.rdma_ports));
}

void addNoGpu(LabelResult& out, const Inventory& inventory, const std::string& source) {
  const auto unread = std::ranges::find_if(inventory.skipped, &SkippedDevice::unidentified);
  if (unread == inventory.skipped.end()) {
    out.add(ownKey("present"), "false", source);
  } else {
    out.omit(ownKey("present"), unread->address + " may be a GPU, but " + unread->reason);
  }
  omitAll(out, keys(), "this host has no GPU");
}

LabelResult labelGpu(const LabelInput& input) {
  const auto is_ignored = [](const Device& gpu) { return gpu.identity.ignored.is(true); };
  const bool any_ignored = std::ranges::any_of(input.inventory.devices, is_ignored);
  Inventory narrowed = any_ignored ? input.inventory : Inventory();
  std::erase_if(narrowed.devices, is_ignored);
  const Inventory& inventory = any_ignored ? narrowed : input.inventory;
  LabelResult out;
  out.claimed.emplace(kOwnPrefix);
  addHealth(out, input.health);
  const Devices primary = primaryGpus(inventory);
  if (primary.empty()) {
    addNoGpu(out, inventory,
             any_ignored ? "every GPU is ignored" : "no GPU of a supported vendor in /sys/bus/pci/devices");
    return out;
  }
  const std::string found = whereFound(primary);
  out.add(ownKey("present"), "true", found);
  out.add(ownKey("count"), std::to_string(primary.size()), found);

  addFlags(out, inventory, "vendor", vendorOf);
  addFlags(out, inventory, "driver", [](const Device& gpu) { return gpu.driver.name; });
  addFlags(out, inventory, "model", modelOf);
  addFlags(out, inventory, "arch", archOf);
  addFlags(out, inventory, "kind", kindOf);

  const Text vendor = agreed(primary, vendorOf);
  out.add(ownKey("vendor"), vendor);
  out.add(ownKey("device-id"), vendor.known() ? agreed(primary, deviceIdOf) : vendor);
  out.add(ownKey("model"), agreed(primary, modelOf));
  out.add(ownKey("family"), agreed(primary, familyOf));
  out.add(ownKey("arch"), agreed(primary, archOf));

  out.add(ownKey("virtual"),
          allHave(primary, [](const Device& gpu) { return gpu.identity.is_virtual; }, "is not virtual"));
  addSizes(out, inventory, primary);
  addCapabilities(out, inventory, primary);
  return out;
}

}  // namespace
}  // namespace gpu_set

LabelSet gpuSet() { return {"gpu", gpu_set::keys(), gpu_set::labelGpu, kOwnPrefix}; }

}  // namespace labeller
