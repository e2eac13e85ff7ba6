// Gives the keys of Intel's NFD rules, github.com/intel/intel-device-plugins-for-kubernetes at 94a91bc.

#include <fmt/core.h>

#include <algorithm>

#include "labels/selection.h"
#include "labels/sets.h"

namespace labeller {
namespace intel_set {
namespace {

constexpr const char* kReady = "intel.feature.node.kubernetes.io/gpu";

std::string key(std::string_view name) { return fmt::format("gpu.intel.com/{}", name); }

std::vector<KeySpec> keys() {
  return {{kReady}, {key("device-id"), R"(\..*)"}, {key("product")}, {key("device.count")}, {key("family")}};
}

Text productOf(const Device& gpu) {
  static const Labels kProducts{{"0bda", "Max_1100"}, {"0bd5", "Max_1550"}, {"56c0", "Flex_170"}, {"56c1", "Flex_140"}};
  const auto found = kProducts.find(gpu.deviceCode());
  if (found == kProducts.end()) return Text::unknown("Intel's rules name only the Max 1100 and 1550, Flex 140 and 170");
  return deviceIdOf(gpu).map([&](const std::string&) { return found->second; });
}

Text seriesOf(const Device& gpu) {
  if (gpu.identity.family.is("ponte-vecchio"))
    return {"Max_Series", gpu.identity.family.origin, gpu.identity.family.note()};
  if (!gpu.identity.family.is("alchemist"))
    return Text::unknown("Intel's rules name only the Max, Flex and Arc A series");
  return {gpu.deviceCode().starts_with("56c") ? "Flex_Series" : "A_Series", gpu.identity.family.origin,
          gpu.identity.family.note()};
}

/// Gives the GPUs that have the fact, so that an iGPU does not cost a card its label. If none has it, gives all.
Devices having(const Devices& gpus, const TextOf& fact) {
  Devices named = gpus;
  std::erase_if(named, [&](const Device* gpu) { return !fact(*gpu).known(); });
  return named.empty() ? gpus : named;
}

LabelResult labelIntel(const LabelInput& input) {
  const Inventory& inventory = input.inventory;
  LabelResult out;
  const Devices gpus = ofVendor(inventory, Vendor::Intel);
  if (gpus.empty()) {
    omitAll(out, keys(), "this host has no Intel GPU");
    return out;
  }
  const auto loaded = std::ranges::find_if(gpus, [](const Device* gpu) { return gpu->intel.module_loaded.is(true); });
  if (loaded != gpus.end()) {
    out.add(kReady, "true", (*loaded)->intel.module_loaded.source);
  } else {
    out.omit(kReady, "no driver: " + gpus.front()->intel.module_loaded.note(), "load i915 or xe");
  }

  std::map<std::string, Devices> by_id;
  for (const Device* gpu : gpus)
    by_id[key(fmt::format("device-id.{}-{}", hexId(gpu->pci->device_class), gpu->deviceCode()))].push_back(gpu);
  for (const auto& [pattern, alike] : by_id) {
    const std::string source = whereFound(alike);
    out.add(pattern + ".present", "true", source);
    out.add(pattern + ".count", std::to_string(alike.size()), source);
  }

  const Devices products = having(gpus, productOf);
  const Text product = agreed(products, productOf);
  out.add(key("product"), product);
  out.add(key("device.count"), product.map([&](const std::string&) { return std::to_string(products.size()); }));
  out.add(key("family"), agreed(having(gpus, seriesOf), seriesOf));
  return out;
}

}  // namespace
}  // namespace intel_set

LabelSet intelSet() { return {"intel", intel_set::keys(), intel_set::labelIntel}; }

}  // namespace labeller
