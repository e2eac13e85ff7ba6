// Gives the keys of Node Feature Discovery that GPU plugins and operators select on.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "labels/selection.h"
#include "labels/sets.h"

namespace labeller {
namespace nfd_set {
namespace {

std::string key(std::string_view name) { return fmt::format("feature.node.kubernetes.io/{}", name); }

std::vector<KeySpec> keys() {
  std::vector<std::string> vendors;
  for (const VendorInfo& info : kVendors) {
    if (info.vendor != Vendor::Unknown) vendors.push_back(hexId(info.pci_id));
  }
  return {{key("pci-*"), fmt::format(R"(((03[0-9a-f]{{2}}|1200)_)?({})\.present)", fmt::join(vendors, "|"))},
          {.pattern = key("pci-*"),
           .tail = fmt::format(R"(([0-9a-f]{{4}}_)?({})\.present)", fmt::join(families().acceleratorVendors(), "|")),
           .of_accelerators = true},
          {key("amd-gpu")},
          {key("amd-vgpu")}};
}

void addPciKeys(LabelResult& out, const Device& device) {
  if (!device.pci) return;
  const std::string vendor = hexId(device.pci->vendor);
  for (const std::string& ids : {hexId(device.pci->device_class) + "_" + vendor, vendor})
    out.add(key(fmt::format("pci-{}.present", ids)), "true", device.id.sysfsPath());
}

LabelResult labelNfd(const LabelInput& input) {
  const Inventory& inventory = input.inventory;
  LabelResult out;
  for (const Device& gpu : inventory.devices) {
    if (gpu.vendor != Vendor::Unknown) addPciKeys(out, gpu);
  }
  for (const AcceleratorGroup& group : input.accelerators) {
    for (const Device& device : group.inventory.devices) addPciKeys(out, device);
  }
  out.omit(key("pci-*"),
           "it is given for GPUs, and with the set accelerator for accelerators; none here has that class and vendor");

  // Not for the iGPU beside another vendor's card: AMD's operator would install its driver on that node.
  for (const Device* gpu : primaryGpus(inventory)) {
    if (gpu->vendor != Vendor::Amd) continue;
    out.add(key(gpu->identity.is_virtual.is(true) ? "amd-vgpu" : "amd-gpu"), "true", gpu->id.sysfsPath());
  }
  out.omit(key("amd-gpu"), "no primary GPU is a physical AMD one");
  out.omit(key("amd-vgpu"), "no primary GPU is an AMD virtual function");
  return out;
}

}  // namespace
}  // namespace nfd_set

LabelSet nfdSet() { return {"nfd", nfd_set::keys(), nfd_set::labelNfd}; }

}  // namespace labeller
