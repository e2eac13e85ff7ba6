// Gives the labels on which HAMi's device plugins select. NVIDIA's fails on a node without that driver.

#include "labels/selection.h"
#include "labels/sets.h"

namespace labeller {
namespace hami_set {
namespace {

constexpr const char* kKey = "gpu";

std::vector<KeySpec> keys() {
  std::vector<KeySpec> specs{{kKey}};
  for (const DeviceFamily& family : families().all()) {
    if (!family.hami_key.empty()) specs.push_back({.pattern = std::string(family.hami_key), .of_accelerators = true});
  }
  return specs;
}

LabelResult labelHami(const LabelInput& input) {
  LabelResult out;
  const Devices cards = ofVendor(input.inventory, Vendor::Nvidia);
  for (const Device* gpu : cards) {
    if (gpu->driver.name.is("nvidia")) out.add(kKey, "on", gpu->driver.name.source);
  }
  if (cards.empty()) {
    out.omit(kKey, "this host has no NVIDIA GPU");
  } else {
    out.omit(kKey, "no GPU is bound to the nvidia driver", "load NVIDIA's kernel driver");
  }
  for (const AcceleratorGroup& group : input.accelerators) {
    const Devices devices =
        group.family->hami_key.empty() ? Devices() : select(group.inventory, [](const Device&) { return true; });
    if (!devices.empty()) out.add(std::string(group.family->hami_key), "on", whereFound(devices));
  }
  omitAll(out, keys(), "it needs the set accelerator, and a device of that family");
  return out;
}

}  // namespace
}  // namespace hami_set

LabelSet hamiSet() { return {"hami", hami_set::keys(), hami_set::labelHami}; }

}  // namespace labeller
