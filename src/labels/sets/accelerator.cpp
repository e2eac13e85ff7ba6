// Gives our own labels for compute devices that are not GPUs of AMD, NVIDIA or Intel.

#include <fmt/core.h>

#include "labels/selection.h"
#include "labels/sets.h"

namespace labeller {
namespace accelerator_set {
namespace {

std::string familyKey(const DeviceFamily& family, const char* tail = "") {
  return ownKey(fmt::format("accelerator.{}{}", family.name, tail));
}

std::vector<KeySpec> keys() {
  std::vector<KeySpec> specs;
  for (const DeviceFamily& family : families().all()) {
    if (family.isGpu()) continue;
    const ProbeOptions needs{.accelerators = true};
    if (!family.drivers.empty())
      specs.push_back({.pattern = familyKey(family, ".ready"), .needs = needs, .transient = true});
    specs.push_back({.pattern = familyKey(family), .tail = R"((\..+)?)", .needs = needs});
  }
  return specs;
}

void addReady(LabelResult& out, const AcceleratorGroup& group) {
  const std::string key = familyKey(*group.family, ".ready");
  if (group.family->drivers.empty()) return out.omit(key, "the name of this family's driver is not known");
  if (!group.health.applies) return out.omit(key, "no device of this family counts");
  Label label{group.isReady() ? "true" : "false", group.health.evidence};
  if (!group.health.ready) label.remedy = group.health.advice;
  for (const GpuHealth& device : group.health.gpus) {
    if (group.health.ready && device.use != GpuHealth::Use::Ready && device.use != GpuHealth::Use::Ignored)
      label = {.value = "false",
               .source = device.title() + " is not bound to its family's driver",
               .remedy = "load that driver"};
  }
  out.labels.emplace(key, std::move(label));
}

void addGroup(LabelResult& out, const AcceleratorGroup& group) {
  const DeviceFamily& family = *group.family;
  addReady(out, group);
  const Devices devices = countedDevices(group);
  if (devices.empty()) return out.omit(familyKey(family), "this host no longer has such a device that counts");
  const std::string found = whereFound(devices);
  out.add(familyKey(family), "true", found);
  out.add(familyKey(family, ".count"), std::to_string(family.cores_are_one ? 1 : devices.size()), found);
  out.add(familyKey(family, ".model"), agreed(devices, modelOf));
  out.add(familyKey(family, ".memory-gib"),
          smallest(devices, [](const Device& one) { return toGiB(one.capacity.vram_mib); }));
}

LabelResult labelAccelerators(const LabelInput& input) {
  LabelResult out;
  out.claimed.insert(ownKey("accelerator"));
  for (const AcceleratorGroup& group : input.accelerators) addGroup(out, group);
  out.omit(ownKey("accelerator"), "no device of that family is seen on PCI or on the platform bus");
  return out;
}

}  // namespace
}  // namespace accelerator_set

LabelSet acceleratorSet() {
  static const std::string kPrefix = ownKey("accelerator.");
  return {"accelerator", accelerator_set::keys(), accelerator_set::labelAccelerators, kPrefix};
}

}  // namespace labeller
